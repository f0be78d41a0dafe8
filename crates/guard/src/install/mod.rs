//! Installing and uninstalling, in two steps: a plan that only reads, then its writes.
//!
//! Every file is read and edited in memory before the first is written, so one that is refused
//! leaves all of them alone.

mod change;
mod edits;
mod instructions;
mod lock;
mod plugin;

use std::path::{Path, PathBuf};

use longrein_hooks::{Dialect, Entry, HookCommand, Root, Scope};
use longrein_settings::ConfigFile;

use crate::rules::Rules;
use crate::site::read_text;
use crate::{Site, doctor};
pub use edits::{Edits, Strip};
pub use lock::InstallLock;
use plugin::Plugin;

/// An install or uninstall that cannot go ahead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum InstallError {
    /// A file cannot be read or understood. Nothing was written.
    #[error("{}: {problem}; nothing was changed. Repair the file and try again", path.display())]
    Refused { path: PathBuf, problem: String },
    /// A file cannot be written.
    #[error("cannot write {}: {problem}", path.display())]
    Write { path: PathBuf, problem: String },
    /// The CLI has no such scope.
    #[error("{0} has no {scope} scope; use --scope user or --scope repo", scope = .1.id())]
    NoSuchScope(Dialect, Scope),
    /// Repo scope was asked for in the home folder, where the same paths are the user's scope.
    #[error("the home folder is not a project; use --scope user, or run this in the repository")]
    HomeAsRepository,
    /// A hook's command is text, and this path is not.
    #[error("the path {} is not UTF-8; move longrein to one that is", .0.display())]
    ProgramPath(PathBuf),
    /// Plugin scope needs the Grok binary.
    #[error("cannot find Grok, which registers its plugins; put `grok` on PATH or pass --bin")]
    NoGrok,
    /// Grok refused a step.
    #[error("`{command}` failed: {problem}")]
    Grok { command: String, problem: String },
}

/// What an install or an uninstall would do. Making one writes nothing.
#[derive(Debug)]
pub struct Plan {
    site: Site,
    dialect: Dialect,
    scope: Scope,
    installs: bool,
    edits: Edits,
    grok: PathBuf,
    notes: Vec<String>,
}

impl Plan {
    /// Plans to have `dialect` start `program`, the absolute path of longrein. A repository's
    /// file is shared, so there the hook is found on `PATH` instead.
    pub fn install(
        site: &Site,
        dialect: Dialect,
        scope: Scope,
        program: &Path,
    ) -> Result<Self, InstallError> {
        let (mut plan, file) = Self::begin(site, dialect, scope, true)?;
        let mut command = HookCommand::new(match scope {
            Scope::Repo => "longrein",
            _ => program.to_str().ok_or_else(|| InstallError::ProgramPath(program.into()))?,
        });
        command.arguments.extend(["--scope", scope.id()].map(String::from));
        let add = |text: &str| dialect.add_hooks(text, &command).map_err(|it| it.to_string());
        plan.edits.add(file, add, remove_hooks)?;
        if scope == Scope::Plugin {
            plan.edits.add(plan.manifest(), |_| Ok(plugin::manifest()), |_| Ok(String::new()))?;
        }
        if let Some(file) = plan.instructions(dialect, scope) {
            // A repository chooses both its links and its rules' text, which could end up in `.bashrc`.
            if scope == Scope::Repo && leads_out_of(&site.workspace, &file) {
                let file = file.display();
                plan.notes
                    .push(format!("{file} links out of the repository, so it is left alone."));
                return Ok(plan);
            }
            // One person's rules stay out of a repository, and one repository's out of the rest.
            let rules = match scope {
                Scope::Repo => {
                    Rules::from_files(Ok(None), ConfigFile::of_repository(&site.workspace))
                }
                _ => Rules::from_files(ConfigFile::of_user(&site.places), Ok(None)),
            };
            if let Some(error) = rules.broken {
                return Err(refused(&error.path, error.problem));
            }
            plan.edits.add(
                file,
                |text| instructions::add(text, &rules.policy),
                instructions::remove,
            )?;
        }
        Ok(plan)
    }

    /// Plans to take out all that [`Plan::install`] put in.
    pub fn uninstall(site: &Site, dialect: Dialect, scope: Scope) -> Result<Self, InstallError> {
        let (mut plan, file) = Self::begin(site, dialect, scope, false)?;
        plan.remove(file, remove_hooks)?;
        if scope == Scope::Plugin {
            plan.remove(plan.manifest(), |_| Ok(String::new()))?;
        }
        for &file in dialect.instruction_files(scope) {
            let file = site.locate(dialect, file);
            if !plan.still_needed(&file) {
                plan.remove(file, instructions::remove)?;
            }
        }
        Ok(plan)
    }

    /// Names the Grok binary for plugin scope, instead of `grok` on `PATH`.
    pub fn with_grok(self, grok: impl Into<PathBuf>) -> Self {
        Self { grok: grok.into(), ..self }
    }

    /// The edits, to plan more that are made along with them.
    #[doc(hidden)]
    pub fn edits(&mut self) -> &mut Edits {
        &mut self.edits
    }

    /// The changes to files as a unified diff, fit for a terminal; empty if there are none.
    pub fn diff(&self) -> String {
        self.edits.diff()
    }

    /// What [`Plan::apply`] does besides changing files.
    pub fn other_steps(&self) -> Option<&'static str> {
        (self.scope == Scope::Plugin).then_some(match self.installs {
            true => "`grok plugin install --trust` and `grok plugin enable` register the plugin.",
            false => "`grok plugin uninstall` removes Grok's copy of the plugin.",
        })
    }

    /// Makes the changes. Returns what a person should know or do next, a sentence or two each.
    pub fn apply(self) -> Result<Vec<String>, InstallError> {
        let plugin = (self.scope == Scope::Plugin).then(|| self.plugin()).transpose()?;
        let mut notes = self.notes;
        if self.installs {
            let changed = !self.edits.is_empty();
            self.edits.apply()?;
            if let Some(plugin) = plugin {
                notes.push(format!("Grok knows the plugin as `{}`.", plugin.install(changed)?));
            }
        } else {
            self.edits.check_unchanged()?;
            plugin.iter().try_for_each(Plugin::uninstall)?;
            self.edits.apply()?;
        }
        notes.extend(doctor::after_change(&self.site, self.dialect, self.installs));
        Ok(notes)
    }

    fn begin(
        site: &Site,
        dialect: Dialect,
        scope: Scope,
        installs: bool,
    ) -> Result<(Self, PathBuf), InstallError> {
        let file = dialect.hook_file(scope).ok_or(InstallError::NoSuchScope(dialect, scope))?;
        if scope == Scope::Repo && site.workspace == site.home {
            return Err(InstallError::HomeAsRepository);
        }
        let mut edits = Edits::new(&site.places)?;
        edits.shared = scope == Scope::Repo;
        let plan = Self {
            site: site.clone(),
            dialect,
            scope,
            installs,
            edits,
            grok: "grok".into(),
            notes: Vec::new(),
        };
        Ok((plan, site.locate(dialect, file)))
    }

    fn remove(&mut self, path: PathBuf, strip: Strip) -> Result<(), InstallError> {
        // Someone else may have installed it, and then only the file's name says it is ours.
        let named =
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"longrein"));
        self.edits.remove(path, strip, named || self.scope == Scope::Plugin)
    }

    /// The file that `dialect` reads now, or else the one to create.
    fn instructions(&self, dialect: Dialect, scope: Scope) -> Option<PathBuf> {
        let files = dialect.instruction_files(scope).iter();
        let mut files = files.map(|&file| self.site.locate(dialect, file));
        files.clone().find(|file| file.exists()).or_else(|| files.next_back())
    }

    /// Whether another CLI that reads these instructions still has its hooks in this scope.
    fn still_needed(&self, instructions: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        Dialect::ALL.iter().filter(|&&other| other != self.dialect).any(|&other| {
            let theirs = self.instructions(other, self.scope);
            let hooks = other.hook_file(self.scope).map(|file| self.site.locate(other, file));
            let text = hooks.and_then(|path| read_text(&path).ok().flatten());
            theirs.is_some_and(|theirs| real(&theirs) == real(instructions))
                && text.is_some_and(|text| Entry::find_all(&text).is_ok_and(|it| !it.is_empty()))
        })
    }

    fn manifest(&self) -> PathBuf {
        self.site.locate(self.dialect, (Root::Plugin, "plugin.json"))
    }

    fn plugin(&self) -> Result<Plugin, InstallError> {
        Ok(Plugin {
            grok: self.site.find_program(&self.grok).ok_or(InstallError::NoGrok)?,
            folder: self.site.locate(self.dialect, (Root::Plugin, "")),
            variables: [("HOME".to_owned(), self.site.home.display().to_string())]
                .into_iter()
                .chain(self.site.variables.iter().cloned())
                .collect(),
        })
    }
}

fn leads_out_of(folder: &Path, file: &Path) -> bool {
    let real = file.canonicalize().ok().zip(folder.canonicalize().ok());
    file.is_symlink() && !real.is_some_and(|(file, folder)| file.starts_with(folder))
}

fn remove_hooks(text: &str) -> Result<String, String> {
    Entry::remove_all(text).map_err(|error| error.to_string())
}

fn read(path: &Path) -> Result<Option<String>, InstallError> {
    read_text(path).map_err(|cause| refused(path, cause))
}

fn refused(path: &Path, problem: impl ToString) -> InstallError {
    InstallError::Refused { path: path.to_owned(), problem: problem.to_string() }
}

fn unwritten(path: &Path, problem: impl ToString) -> InstallError {
    InstallError::Write { path: path.to_owned(), problem: problem.to_string() }
}
