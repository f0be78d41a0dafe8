//! Where Grok looks for settings, and what it would find there for one run.

use std::path::{Path, PathBuf};

use longrein_core::{HostFacts, Probe, Request};
use serde::Deserialize;

use crate::DIALECT;

const INSPECT: [&str; 2] = ["inspect", "--json"];
const CLAUDE_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const INSTRUCTIONS: [&str; 4] = ["AGENTS.md", "AGENT.md", "CLAUDE.md", "CLAUDE.local.md"];

/// A file that exists, with its text.
pub(super) type Found<'a> = (PathBuf, &'a str);

pub(super) struct Survey<'a> {
    pub(super) host: &'a HostFacts,
    /// The user's own `GROK_HOME`.
    pub(super) grok_home: PathBuf,
    /// The run is to load what an ordinary start of Grok would.
    pub(super) as_installed: bool,
    workspace: &'a Path,
}

/// The part of `grok inspect --json` that a plan uses.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Inspection {
    pub(super) project_trusted: bool,
    pub(super) mcp_servers: Vec<Server>,
}

#[derive(Deserialize)]
pub(super) struct Server {
    pub(super) name: String,
    #[serde(default)]
    pub(super) source: ServerSource,
}

#[derive(Default, Deserialize)]
pub(super) struct ServerSource {
    pub(super) path: Option<PathBuf>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(request: &'a Request, host: &'a HostFacts) -> Self {
        let grok_home = request.workspace.join(DIALECT.users_folder(host));
        let as_installed = request.as_installed();
        Self { host, grok_home, as_installed, workspace: &request.workspace }
    }

    pub(super) fn probes(&self) -> Vec<Probe> {
        let home = &self.host.home;
        let mut files =
            vec![self.config(), self.trust_store(), self.sandboxes(), self.grants_folder()];
        files.extend(self.in_project(&[".grok/hooks"]));
        files.extend(self.user_claude_settings());
        files.extend(self.project_claude_settings());
        files.extend(self.project_configs());
        files.extend(self.project_hooks());
        files.extend(self.grants());
        let mut signs = vec![home.join(".claude.json"), home.join(".cursor/mcp.json")];
        signs.extend([self.grok_home.clone(), "/etc/grok".into()]);

        // Asking Grok takes some 40 ms, and with none of these it has nothing to tell.
        let worth_asking =
            !self.as_installed && signs.iter().any(|path| self.host.file(path).is_some());
        let inspect = worth_asking.then(|| Probe::Command(INSPECT.map(Into::into).into()));
        signs.extend(self.workspace.ancestors().map(|folder| folder.join(".git")));
        let instructions = self.instructions().into_iter().map(Probe::Instructions);
        let files = files.into_iter().map(Probe::File).chain(instructions);
        files.chain(signs.into_iter().map(Probe::Exists)).chain(inspect).collect()
    }

    /// What Grok says that it would load; `None` if it was asked and did not say.
    pub(super) fn inspection(&self) -> Option<Inspection> {
        match self.host.output(&INSPECT) {
            Some(output) => serde_json::from_str(&output.stdout).ok(),
            None => Some(Inspection::default()),
        }
    }

    pub(super) fn found(&self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<Found<'a>> {
        paths
            .into_iter()
            .filter_map(|path| self.host.file(&path).map(|text| (path, text)))
            .collect()
    }

    pub(super) fn config(&self) -> PathBuf {
        self.grok_home.join("config.toml")
    }

    pub(super) fn trust_store(&self) -> PathBuf {
        self.grok_home.join("trusted_folders.toml")
    }

    pub(super) fn sandboxes(&self) -> PathBuf {
        self.grok_home.join("sandbox.toml")
    }

    pub(super) fn user_claude_settings(&self) -> [PathBuf; 2] {
        CLAUDE_SETTINGS.map(|name| self.host.home.join(name))
    }

    pub(super) fn project_claude_settings(&self) -> Vec<PathBuf> {
        self.in_project(&CLAUDE_SETTINGS)
    }

    pub(super) fn project_configs(&self) -> Vec<PathBuf> {
        self.in_project(&[".grok/config.toml"])
    }

    pub(super) fn project_hooks(&self) -> Vec<PathBuf> {
        let folders = self.in_project(&[".grok/hooks"]);
        folders.iter().flat_map(|at| self.entries(at, |name| name.ends_with(".json"))).collect()
    }

    /// The project's instruction files, from the repository's root down.
    pub(super) fn instructions(&self) -> Vec<PathBuf> {
        self.in_project(&INSTRUCTIONS)
    }

    /// The files in which Grok remembers each "always allow" for this project.
    pub(super) fn grants(&self) -> Vec<PathBuf> {
        let is_grants = |name: &str| name.starts_with("permission") && name.ends_with(".toml");
        self.entries(&self.grants_folder(), is_grants)
    }

    pub(super) fn root(&self) -> &'a Path {
        let is_root = |folder: &&Path| self.host.file(&folder.join(".git")).is_some();
        self.workspace.ancestors().find(is_root).unwrap_or(self.workspace)
    }

    fn grants_folder(&self) -> PathBuf {
        let encode = |byte: &u8| match byte {
            b'-' | b'_' | b'.' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                char::from(*byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        };
        let name: String = self.root().as_os_str().as_encoded_bytes().iter().map(encode).collect();
        self.grok_home.join("sessions").join(name)
    }

    fn in_project(&self, names: &[&str]) -> Vec<PathBuf> {
        let root = self.root();
        let folders: Vec<_> =
            self.workspace.ancestors().filter(|at| at.starts_with(root)).collect();
        folders.iter().rev().flat_map(|at| names.iter().map(|name| at.join(name))).collect()
    }

    fn entries(&self, folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let names = self.host.file(folder).unwrap_or_default().lines();
        names.filter(|name| wanted(name)).map(|name| folder.join(name)).collect()
    }
}
