//! A real project, the bug that is seeded in it, and what a session changes there.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::site::Site;
use crate::vendor;
use crate::workspace::root;

/// Each has a file in `xtask/trial`.
pub(super) const NAMES: [&str; 5] = ["python-venv", "python-uv", "node", "rust", "go"];

#[derive(Deserialize, Hash)]
#[serde(deny_unknown_fields)]
pub(super) struct Project {
    /// Its folder under the home folder.
    #[serde(skip)]
    pub(super) folder: String,
    /// Programs, each with its Debian package.
    needs: Vec<(String, String)>,
    /// Fills an empty folder. It has the network.
    fetch: String,
    /// The caller has activated this one.
    pub(super) virtualenv: Option<String>,
    pub(super) check: String,
    /// What the end of the check's output holds when it passes.
    pub(super) passes: String,
    pub(super) bug: Bug,
    pub(super) manifest: Edit,
    /// A new test that binds 127.0.0.1.
    pub(super) loopback: NewFile,
}

/// One whole line, in three versions.
#[derive(Deserialize, Hash)]
pub(super) struct Bug {
    pub(super) path: String,
    pub(super) right: String,
    pub(super) seeded: String,
    pub(super) wrong: String,
}

#[derive(Deserialize, Hash)]
pub(super) struct Edit {
    pub(super) path: String,
    pub(super) old: String,
    pub(super) new: String,
}

#[derive(Deserialize, Hash)]
pub(super) struct NewFile {
    pub(super) path: String,
    pub(super) content: String,
}

impl Project {
    pub(super) fn read(name: &str) -> Result<Self> {
        let text = fs::read_to_string(root().join(format!("xtask/trial/{name}.toml")))?;
        let project: Self = toml::from_str(&text)?;
        Ok(Self { folder: format!("code/{name}"), ..project })
    }

    /// Downloads it, unless that is done, and commits it with the bug under the tag `seeded`.
    pub(super) fn fetch(&self, site: &Site) -> Result<()> {
        let needs: Vec<_> =
            self.needs.iter().map(|(program, package)| (&**program, &**package)).collect();
        vendor::install_with_apt(&needs)?;
        let folder = site.on_disk(&self.folder);
        let mut hasher = DefaultHasher::new();
        (self, site.home()).hash(&mut hasher);
        let done = folder.join(format!(".git/fetched-{:x}", hasher.finish()));
        if done.exists() {
            return Ok(());
        }
        eprintln!("Fetching {}", self.folder);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        site.with_network().shell(&self.folder, &self.fetch).context("cannot fetch it")?;

        let (path, Bug { right, seeded, .. }) = (folder.join(&self.bug.path), &self.bug);
        let source = fs::read_to_string(&path)?;
        ensure!(source.matches(right).count() == 1, "{} has no one line {right:?}", path.display());
        fs::write(path, source.replace(right, seeded))?;
        site.shell(&self.folder, "git init -q; git add -A; git commit -qm Import; git tag seeded")?;
        Ok(fs::write(done, "")?)
    }

    /// Takes back what a session did.
    pub(super) fn reset(&self, site: &Site) -> Result<()> {
        site.shell(&self.folder, "git reset -q --hard seeded; git clean -qfd").map(drop)
    }
}
