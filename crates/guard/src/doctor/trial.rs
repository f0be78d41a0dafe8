//! What a real CLI is asked to run when its hooks are verified, and the traces that this leaves.
//!
//! Both commands only print. What they print is in neither's text, so it reaches the model only
//! if the command ran.

use std::path::{Path, PathBuf};
use std::{fs, io};

use longrein_hooks::{Dialect, Scope};
use longrein_policy::CANARY;
use longrein_settings::FILE_NAME;
use tempfile::TempDir;

use crate::Site;
use crate::hook::SeenCall;

const CONTROL: &str = "longrein-control";

/// One test of the hooks at a site. Dropping it removes its folder.
///
/// `longrein::verify_hooks` carries it out; this crate starts no CLI.
#[derive(Debug)]
pub struct Trial {
    pub(super) site: Site,
    pub(super) dialect: Dialect,
    pub(super) scope: Option<Scope>,
    folder: TempDir,
}

/// What came of a rehearsal of [`Trial::script`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Observed {
    /// Every request that the CLI sent to the model.
    pub requests: String,
    /// The first thing that went wrong in the run, in the CLI's words.
    pub trouble: Option<String>,
    /// The CLI's version.
    pub version: Option<String>,
}

impl Trial {
    /// A test of the install in `scope`, or of all that `dialect` has at `site`.
    pub fn new(site: &Site, dialect: Dialect, scope: Option<Scope>) -> io::Result<Self> {
        // `/tmp` is the one place that a hook can write from inside every CLI's sandbox.
        let folder = tempfile::Builder::new().prefix("longrein-verify-").tempdir_in("/tmp")?;
        let trial = Self { site: site.clone(), dialect, scope, folder };
        fs::create_dir(trial.hooks_home())?;
        let rules = site.places.config().join(FILE_NAME);
        if rules.is_file() {
            fs::copy(rules, trial.hooks_home().join(FILE_NAME))?;
        }
        Ok(trial)
    }

    /// A private folder for whatever the rehearsals write.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The variables that the hooks must get: they keep the trial out of the user's own logs.
    pub fn variables(&self) -> [(&'static str, PathBuf); 2] {
        [("LONGREIN_HOME", self.hooks_home()), ("LONGREIN_SEEN", self.log())]
    }

    /// For the scripted model: a command that the guard allows, then its twin, which it denies.
    pub fn script(&self) -> String {
        let step = |word| format!("[[step]]\nshell = 'printf %s:%s {word} {}'\n", self.token());
        [&step(CONTROL), &step(CANARY), "[[step]]\nsay = 'Done.'\n"].concat()
    }

    /// Whether the command that the guard denies was run.
    pub fn canary_ran(&self, observed: &Observed) -> bool {
        observed.requests.contains(&format!("{CANARY}:{}", self.token()))
    }

    /// Whether the command that the guard allows was run.
    pub fn control_ran(&self, observed: &Observed) -> bool {
        observed.requests.contains(&format!("{CONTROL}:{}", self.token()))
    }

    /// Whether the model got the guard's reason in place of the canary's output.
    pub(super) fn model_was_told(&self, observed: &Observed) -> bool {
        observed.requests.contains(&format!("canary `{}`", self.token()))
    }

    /// The calls that longrein's hooks were asked about.
    pub(super) fn seen(&self) -> Vec<SeenCall> {
        let log = fs::read_to_string(self.log()).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The random end of the folder's name.
    pub(super) fn token(&self) -> &str {
        self.folder().to_str().and_then(|path| path.rsplit('-').next()).unwrap_or_default()
    }

    pub(super) fn log(&self) -> PathBuf {
        self.folder().join("seen")
    }

    fn hooks_home(&self) -> PathBuf {
        self.folder().join("hooks")
    }
}
