//! The file system as a worker sees it: a mount for each path, the deepest one deciding.
//!
//! Mounts are kept by real path, since bubblewrap cannot mount on a link. The links that led to a
//! path are made again wherever the folder that held them is hidden.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use longrein_core::{Access, Mount, Problem};

use super::placeholder::Reservation;
use super::setup::unavailable;

/// What is mounted at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Layer {
    /// The machine's own, devices included.
    Machine,
    Writable,
    ReadOnly,
    /// An empty folder that takes writes and forgets them.
    Private,
    /// An empty folder that stays empty.
    EmptyFolder,
    EmptyFile,
    /// Another file, read-only.
    StandIn(PathBuf),
    Devices,
    Processes,
}

pub(super) struct View {
    /// Paths sort parents first, which is the order to mount them in.
    layers: BTreeMap<PathBuf, Layer>,
    links: BTreeMap<PathBuf, PathBuf>,
    /// The run cannot do without these, so hiding a folder above them spares them.
    essential: Vec<PathBuf>,
    reservations: Vec<Reservation>,
}

impl View {
    /// Everything as `root` says, with a `/proc` of its own.
    pub(super) fn new(root: Layer) -> Self {
        let layers = [("/".into(), root), ("/proc".into(), Layer::Processes)].into();
        Self { layers, links: BTreeMap::new(), essential: Vec::new(), reservations: Vec::new() }
    }

    pub(super) fn of_machine(workspace: &Path) -> Self {
        let mut view = Self::new(Layer::Machine);
        view.essential.push(workspace.to_owned());
        view
    }

    /// The mount that decides about a real path, and where it is.
    pub(super) fn covering<'a>(&self, real: &'a Path) -> (&'a Path, &Layer) {
        let found = real.ancestors().find_map(|above| Some((above, self.layers.get(above)?)));
        found.unwrap_or((real, &Layer::EmptyFolder))
    }

    pub(super) fn is_writable(&self, real: &Path) -> bool {
        matches!(self.covering(real).1, Layer::Machine | Layer::Writable)
    }

    pub(super) fn is_visible(&self, real: &Path) -> bool {
        self.is_writable(real) || self.covering(real).1 == &Layer::ReadOnly
    }

    /// Whether showing this real path would lay open a whole hidden folder, such as home.
    pub(super) fn holds_private(&self, real: &Path) -> bool {
        self.layers.iter().any(|(path, layer)| *layer == Layer::Private && path.starts_with(real))
    }

    /// Mounts `layer` at `path`, if that exists.
    pub(super) fn put(&mut self, path: &Path, layer: Layer) {
        if path.exists() {
            let real = self.resolve(path);
            self.layers.insert(real, layer);
        }
    }

    /// Mounts `layer` at a path that the run cannot do without. It may not exist yet.
    pub(super) fn put_essential(&mut self, path: &Path, layer: Layer) {
        let real = self.resolve(path);
        self.essential.push(real.clone());
        self.layers.insert(real, layer);
    }

    /// Makes `path` readable if it is hidden, unless that would show a whole hidden folder.
    pub(super) fn reveal(&mut self, path: &Path) {
        if path.exists() {
            let real = self.resolve(path);
            if !self.is_visible(&real) && !self.holds_private(&real) {
                self.layers.insert(real, Layer::ReadOnly);
            }
        }
    }

    /// Makes `path`, and all that was mounted below it, look empty.
    pub(super) fn hide(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let spared: Vec<_> = (self.essential.iter())
            .filter(|path| path.starts_with(&real) && **path != real)
            .map(|path| (path.clone(), self.covering(path).1.clone()))
            .collect();
        let visible = self.is_visible(&real);
        self.layers.retain(|path, _| {
            !path.starts_with(&real) || spared.iter().any(|(kept, _)| path.starts_with(kept))
        });
        if visible {
            let layer = if real.is_dir() { Layer::EmptyFolder } else { Layer::EmptyFile };
            self.layers.insert(real, layer);
        }
        self.layers.extend(spared);
    }

    /// Stops writes to a real path. Each folder on the way to it becomes a mount as well: a mount
    /// cannot be renamed, so the path cannot be moved aside and made anew.
    pub(super) fn freeze(&mut self, real: &Path) {
        if self.is_writable(real) {
            let (mount, layer) = self.covering(real);
            if *layer == Layer::Writable {
                let between = real.ancestors().take_while(|above| *above != mount);
                self.layers.extend(between.map(|above| (above.to_owned(), Layer::Writable)));
            }
            self.layers.insert(real.to_owned(), Layer::ReadOnly);
        }
    }

    /// Stops `path` from being written, replaced or created. Until it exists, a placeholder holds
    /// its place: a file with `contents`, or else a folder.
    pub(super) fn protect(
        &mut self,
        path: &Path,
        contents: Option<&'static str>,
    ) -> Result<(), Problem> {
        let mut links = BTreeMap::new();
        let real = resolve(path, &mut links);
        if let Some(link) = links.keys().find(|link| self.is_writable(link)) {
            return Err(unavailable(format!(
                "{} is a link, which the sandbox cannot stop the worker from replacing. Make it a \
                 real file or folder (core.hooksPath can name a shared hooks folder), or use \
                 --read-only-workspace",
                link.display()
            )));
        }
        if self.is_writable(&real) {
            let first_missing = real.ancestors().take_while(|above| !above.exists()).last();
            let held = first_missing.unwrap_or(&real);
            self.freeze(held);
            let contents = contents.filter(|_| held == real);
            self.reservations.push(Reservation { path: held.to_owned(), contents });
        }
        Ok(())
    }

    /// Applies one of a plan's restrictions over everything mounted so far.
    pub(super) fn restrict(&mut self, mount: &Mount) -> Result<(), Problem> {
        let real = mount.path.canonicalize();
        match (&mount.stand_in, mount.access, real) {
            (Some(_), _, Err(error)) => {
                let path = mount.path.display();
                return Err(unavailable(format!("cannot replace {path} for this run: {error}")));
            }
            (Some(file), ..) => self.put(&mount.path, Layer::StandIn(file.clone())),
            (None, _, Err(_)) => {}
            (None, Access::Writable, _) => self.put(&mount.path, Layer::Writable),
            (None, Access::ReadOnly, Ok(real)) => {
                let kept =
                    |path: &Path| self.essential.iter().any(|kept| *kept != real && kept == path);
                for (path, layer) in &mut self.layers {
                    if path.starts_with(&real) && *layer == Layer::Writable && !kept(path) {
                        *layer = Layer::ReadOnly;
                    }
                }
                if self.layers.get(&real) == Some(&Layer::Machine) {
                    // A read-only mount forbids devices, `/dev/null` among them.
                    self.layers.insert("/dev".into(), Layer::Devices);
                }
                self.freeze(&real);
            }
            (None, _, Ok(real)) => self.hide(&real),
        }
        Ok(())
    }

    pub(super) fn reservations(&self) -> &[Reservation] {
        &self.reservations
    }

    /// The view as arguments of bubblewrap.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = Vec::new();
        let mut push = |option: &str, source: Option<&Path>, path: &Path| {
            arguments.push(option.into());
            arguments.extend(source.into_iter().chain([path]).map(OsString::from));
        };
        for (path, layer) in &self.layers {
            match layer {
                Layer::Machine => push("--dev-bind", Some(path), path),
                // The scratch folder is gone by the time that some commands run.
                Layer::Writable => push("--bind-try", Some(path), path),
                Layer::ReadOnly => push("--ro-bind", Some(path), path),
                Layer::Private | Layer::EmptyFolder => push("--tmpfs", None, path),
                // Other binds forbid devices, and reading would fail.
                Layer::EmptyFile => push("--dev-bind", Some("/dev/null".as_ref()), path),
                Layer::StandIn(file) => push("--ro-bind", Some(file), path),
                Layer::Devices => push("--dev", None, path),
                Layer::Processes => push("--proc", None, path),
            }
        }
        for (link, target) in &self.links {
            if self.covering(link).1 == &Layer::Private {
                push("--symlink", Some(target), link);
            }
        }
        for (path, _) in self.layers.iter().filter(|(_, layer)| **layer == Layer::EmptyFolder) {
            push("--remount-ro", None, path);
        }
        arguments
    }

    fn resolve(&mut self, path: &Path) -> PathBuf {
        resolve(path, &mut self.links)
    }
}

/// The real path of `path`, whose end need not exist. Notes each link on the way in `links`.
fn resolve(path: &Path, links: &mut BTreeMap<PathBuf, PathBuf>) -> PathBuf {
    fn walk(
        real: &mut PathBuf,
        path: &Path,
        links: &mut BTreeMap<PathBuf, PathBuf>,
        hops: &mut u8,
    ) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                part => real.push(part),
            }
            if *hops > 0
                && let Ok(target) = real.read_link()
            {
                *hops -= 1;
                links.insert(real.clone(), target.clone());
                real.pop();
                walk(real, &target, links, hops);
            }
        }
    }
    let mut real = PathBuf::new();
    // The kernel gives up after as many.
    let mut hops = 40;
    walk(&mut real, &std::path::absolute(path).unwrap_or_default(), links, &mut hops);
    real
}
