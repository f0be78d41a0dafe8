//! The folders that hold longrein's configuration and state.

use std::env;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

/// Neither `LONGREIN_HOME` nor a home folder is known.
#[derive(Debug, thiserror::Error)]
#[error("cannot find the home folder; set HOME or LONGREIN_HOME")]
#[non_exhaustive]
pub struct NoHome;

/// The folders that longrein reads and writes. Naming them creates nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Places {
    config: PathBuf,
    state: PathBuf,
    cache: PathBuf,
    approvals: PathBuf,
}

impl Places {
    /// `LONGREIN_HOME` if set, else the XDG folders. `LONGREIN_APPROVALS` moves the approvals.
    pub fn from_env() -> Result<Self, NoHome> {
        let mut places = match folder_named_by("LONGREIN_HOME") {
            Some(root) => Self::under(root),
            None => {
                let xdg = etcetera::base_strategy::Xdg::new().map_err(|_| NoHome)?;
                let config = xdg.config_dir().join("longrein");
                Self {
                    approvals: config.join("approvals"),
                    config,
                    state: xdg.state_dir().ok_or(NoHome)?.join("longrein"),
                    cache: xdg.cache_dir().join("longrein"),
                }
            }
        };
        if let Some(folder) = folder_named_by("LONGREIN_APPROVALS") {
            places.approvals = folder;
        }
        Ok(places)
    }

    /// Everything below one absolute folder, as `LONGREIN_HOME` arranges it.
    pub fn under(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self {
            cache: root.join("cache"),
            approvals: root.join("approvals"),
            config: root.clone(),
            state: root,
        }
    }

    /// What the user writes: `longrein.toml` and its neighbours.
    pub fn config(&self) -> &Path {
        &self.config
    }

    /// What longrein writes and keeps: run records, evidence, logs, memory.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// What longrein can work out again.
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// Approvals of live evidence.
    pub fn approvals(&self) -> &Path {
        &self.approvals
    }
}

fn folder_named_by(variable: &str) -> Option<PathBuf> {
    // An empty value is no path, so it counts as unset.
    std::path::absolute(env::var_os(variable)?).ok()
}
