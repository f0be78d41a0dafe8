//! Paths as the shell and the kernel would read them. The only module that looks at the disk.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::path::Path;

use longrein_hooks::Dialect;

use crate::arg::{Arg, UNKNOWN};
use crate::{Context, clis, glob};

/// Lookups for one call. Past this, paths are judged as they are written.
const MAX_LOOKUPS: usize = 4096;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The kernel refuses a longer path.
pub(crate) const MAX_PATH_BYTES: usize = 4096;

/// Names that a pattern such as `.env*` is taken to aim at, whether or not they exist.
const NOTABLE: &str =
    ".env .env.local id_rsa id_ed25519 credentials longrein longrein.toml .git .ssh .aws";

/// A file that a call names.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    /// Absolute and without `.` or `..`; it starts with [`UNKNOWN`] if its folder is not known.
    pub(crate) path: String,
    /// The same after symbolic links.
    pub(crate) real: String,
    pub(crate) glob: bool,
    /// It would be the root folder if a variable turned out to be empty.
    pub(crate) root_if_unset: bool,
    /// What is read from it may never be shown. If it is, the file is reported again without this.
    pub(crate) withheld: bool,
}

impl Place {
    pub(crate) fn either(&self, test: impl Fn(&str) -> bool) -> bool {
        test(&self.path) || (self.real != self.path && test(&self.real))
    }
}

/// The context's folders after symbolic links.
pub(crate) struct Folders {
    pub(crate) home: String,
    pub(crate) workspace: String,
    pub(crate) temp: Vec<String>,
    pub(crate) protected: Vec<String>,
}

/// Where a call happens.
pub(crate) struct Site<'a> {
    pub(crate) context: &'a Context,
    folders: OnceCell<Folders>,
    lookups: Cell<usize>,
}

impl<'a> Site<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self { context, folders: OnceCell::new(), lookups: Cell::new(0) }
    }

    /// Worked out on first use: most commands name no file.
    pub(crate) fn folders(&self) -> &Folders {
        self.folders.get_or_init(|| {
            let written = |path: &Path| join("/", &path.to_string_lossy());
            let real = |path: &Path| resolve(&written(path));
            let both = |paths: &[std::path::PathBuf]| {
                paths.iter().flat_map(|path| [written(path), real(path)]).collect()
            };
            Folders {
                home: real(&self.context.home),
                workspace: real(&self.context.workspace),
                temp: both(&self.context.temp),
                protected: both(&self.context.protected),
            }
        })
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.context.variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Whether a real path lies in a temporary folder, apart from the home and the workspace.
    pub(crate) fn is_scratch(&self, path: &str) -> bool {
        let Folders { home, workspace, temp, .. } = self.folders();
        let nearer = |own: &str, temp: &str| within(path, own) && within(own, temp);
        temp.iter().any(|temp| {
            path != temp && within(path, temp) && !nearer(home, temp) && !nearer(workspace, temp)
        })
    }

    /// Whether a real path is known to lie in neither the workspace nor a temporary folder.
    pub(crate) fn is_outside(&self, path: &str) -> bool {
        let Folders { home, workspace, .. } = self.folders();
        // An agent that was started in the home folder has not been given all of it.
        let at_work =
            within(path, workspace) && !(within(home, workspace) && name(path).starts_with('.'));
        path.starts_with('/') && !at_work && !self.is_scratch(path)
    }

    /// A path given to a tool rather than to a shell. Most tools expand `~` themselves.
    pub(crate) fn path_arg(&self, path: &str) -> Arg {
        let path = path.strip_prefix("file://").unwrap_or(path);
        let below_home =
            ["~", "$HOME"].iter().find(|home| within(path, home)).map(|home| &path[home.len()..]);
        Arg::new(
            below_home.map_or(path.into(), |rest| format!("{}{rest}", self.context.home.display())),
        )
    }

    /// Every file that `arg` may name: as written, then what its wildcards match.
    /// `follow` is false for an action on a link itself, such as removing it.
    pub(crate) fn places(&self, cwd: &str, arg: &Arg, follow: bool) -> Vec<Place> {
        let path = join(cwd, &arg.text);
        let follow = follow || arg.text.ends_with('/') || arg.text.ends_with('.');
        let place = |path: String, glob: bool| {
            let real = match path.starts_with('/') && self.may_look(&path) {
                true if follow => resolve(&path),
                true => child(&resolve(parent(&path)), name(&path)),
                false => path.clone(),
            };
            Place { path, real, glob, root_if_unset: false, withheld: false }
        };
        let matches = if arg.glob { self.expand(&path) } else { Vec::new() };
        let mut places = vec![place(path, arg.glob)];
        places[0].root_if_unset = arg.unset && matches!(arg.text.as_str(), "\0/" | "\0/*");
        places.extend(matches.into_iter().map(|path| place(path, false)));
        places
    }

    fn expand(&self, pattern: &str) -> Vec<String> {
        if pattern.len() > MAX_PATH_BYTES || !pattern.starts_with('/') {
            return Vec::new();
        }
        let mut found = vec!["/".to_owned()];
        for part in pattern.split('/').skip(1) {
            let stem = part.find(['*', '?', '[']);
            let mut next = Vec::new();
            for folder in &found {
                let Some(stem) = stem else {
                    next.push(child(folder, part));
                    continue;
                };
                let listing = self.may_look(folder).then(|| fs::read_dir(folder).ok()).flatten();
                let present = listing.into_iter().flatten().flatten();
                let notable = (stem >= 3).then(|| NOTABLE.split(' ').chain(clis::names()));
                let names = present
                    .take_while(|_| self.may_look(""))
                    .map(|entry| entry.file_name().to_string_lossy().into_owned())
                    .chain(
                        notable
                            .into_iter()
                            .flatten()
                            .filter(|name| glob::fits_name(part, name))
                            .map(str::to_owned),
                    );
                next.extend(
                    names
                        .filter(|n| n == part || glob::fits_name(part, n))
                        .map(|n| join(folder, &n)),
                );
            }
            // A name may be both there and notable, and repeats would multiply with each part.
            next.sort();
            next.dedup();
            next.truncate(MAX_LOOKUPS);
            found = next;
        }
        found
    }

    pub(crate) fn metadata(&self, path: &str) -> Option<fs::Metadata> {
        self.may_look(path).then(|| fs::metadata(path).ok()).flatten()
    }

    /// The text of a file: `Some("")` if there is none, `None` if it cannot be told.
    pub(crate) fn text(&self, path: &str) -> Option<String> {
        if !path.starts_with('/') || !self.may_look(path) {
            return None;
        }
        let Ok(found) = fs::metadata(path) else { return Some(String::new()) };
        self.lookups.set(self.lookups.get().saturating_add(found.len() as usize / 4096));
        // Opening a named pipe would wait for ever.
        let readable = found.is_file() && found.len() <= MAX_FILE_BYTES;
        let bytes = readable.then(|| fs::read(path).ok()).flatten()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn may_look(&self, path: &str) -> bool {
        self.lookups.set(self.lookups.get().saturating_add(1 + path.len() / 256));
        self.lookups.get() <= MAX_LOOKUPS && path.len() <= MAX_PATH_BYTES
    }

    /// Where a variable has moved this CLI's own folder to.
    pub(crate) fn moved_folder(&self, dialect: Dialect) -> Option<String> {
        let (variable, below) = dialect.folder_variable()?;
        let start = self.variable(variable).filter(|path| path.starts_with('/'))?;
        Some(join(start, below))
    }
}

/// Follows the links in the part of `path` that exists.
fn resolve(path: &str) -> String {
    // These name the descriptors of whoever looks, and that is not the guard.
    if ["/proc", "/dev/fd"].iter().any(|own| within(path, own)) || path.starts_with("/dev/std") {
        return path.to_owned();
    }
    let mut existing = path;
    while existing != "/" {
        if let Ok(real) = fs::canonicalize(existing) {
            return child(&real.to_string_lossy(), &path[existing.len()..]);
        }
        existing = parent(existing);
    }
    path.to_owned()
}

/// Unlike [`join`], stays in `folder` even when `name` is unknown.
fn child(folder: &str, name: &str) -> String {
    join(folder, &format!("./{name}"))
}

/// `path` as seen from `folder`, with `.` and `..` worked out.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let folder = if path.starts_with(['/', UNKNOWN]) { "" } else { folder };
    let unknown = path.starts_with(UNKNOWN) || folder.starts_with(UNKNOWN);
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().saturating_sub(1).max(usize::from(unknown))),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if unknown { "" } else { "/" }, parts.join("/"))
}

/// Whether `path` is `folder` or lies below it.
pub(crate) fn within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map(|(parent, _)| parent).filter(|p| !p.is_empty()).unwrap_or("/")
}

/// Whether the last names of `path` are `tail`.
pub(crate) fn ends_with(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|rest| rest.ends_with('/'))
}

/// Whether `path` is, or lies below, a folder whose last names are `folder`.
pub(crate) fn under(path: &str, folder: &str) -> bool {
    path.contains(folder)
        && path
            .match_indices(folder)
            .any(|(at, _)| path[..at].ends_with('/') && within(&path[at..], folder))
}
