//! Registering the plugin with Grok, which only Grok's own commands can do.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::InstallError;

pub(super) fn manifest() -> String {
    let manifest = serde_json::json!({
        "name": "longrein",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Checks each tool call before it runs",
    });
    format!("{manifest:#}\n")
}

/// The plugin's source folder, and the Grok that is to have it.
#[derive(Debug)]
pub(super) struct Plugin {
    pub grok: PathBuf,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    source: Option<PathBuf>,
}

impl Plugin {
    /// Returns the name that Grok gives it. Grok keeps a copy, so a changed source is installed anew.
    pub(super) fn install(&self, changed: bool) -> Result<String, InstallError> {
        if changed {
            self.uninstall()?;
        }
        if self.name()?.is_none() {
            self.run(&["install", &self.folder.to_string_lossy(), "--trust"])?;
        }
        let unlisted = || self.failed("list", "the plugin is not listed after its install");
        let name = self.name()?.ok_or_else(unlisted)?;
        self.run(&["enable", &name])?;
        Ok(name)
    }

    pub(super) fn uninstall(&self) -> Result<(), InstallError> {
        self.name()?.map_or(Ok(()), |name| self.run(&["uninstall", &name]).map(drop))
    }

    fn name(&self) -> Result<Option<String>, InstallError> {
        let listed: Vec<Listed> = serde_json::from_slice(&self.run(&["list", "--json"])?)
            .map_err(|cause| self.failed("list --json", cause))?;
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let ours = |plugin: &Listed| plugin.source.as_deref().map(real) == Some(real(&self.folder));
        Ok(listed.into_iter().find(ours).map(|plugin| plugin.name))
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, InstallError> {
        let mut grok = Command::new(&self.grok);
        grok.arg("plugin")
            .args(arguments)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null());
        let output = grok.output().map_err(|cause| self.failed(arguments[0], cause))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(self.failed(arguments[0], format!("{} ({})", said.trim(), output.status)));
        }
        Ok(output.stdout)
    }

    fn failed(&self, step: &str, problem: impl ToString) -> InstallError {
        let command = format!("{} plugin {step}", self.grok.display());
        InstallError::Grok { command, problem: problem.to_string() }
    }
}
