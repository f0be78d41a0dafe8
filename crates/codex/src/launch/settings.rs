//! Shuts out the user's `config.toml`, and with it the trust that loads a project's `.codex`.
//!
//! The login stays in the real `CODEX_HOME`, so that one in a file or a keyring works and a
//! refreshed one is not lost. What the login needs from the file goes back in as arguments.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use longrein_core::{Access, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, Staged};
use toml::{Table, Value};

use super::{databases, set};
use crate::profile::PROFILE;
use crate::{DIALECT, FOLDER, FOLDER_VARIABLE, LOGIN_FILE, rehearsal};

/// Keys that say how and where the user signs in.
const LOGIN: [&str; 6] = [
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "chatgpt_base_url",
    "openai_base_url",
    "model_provider",
];

/// Keys that grant nothing, and that a user would miss.
const HARMLESS: [&str; 3] =
    ["analytics", "project_doc_fallback_filenames", "project_doc_max_bytes"];

/// Keys that name services and may hold their secrets, so no rehearsal gets them.
const SERVICES: [&str; 4] = ["model_providers", "otel", "sqlite_home", "log_dir"];

/// What a rehearsal copies from the user's `CODEX_HOME`, besides settings.
const REHEARSED: [&str; 4] = ["hooks.json", "rules", "AGENTS.md", "AGENTS.override.md"];

pub(super) struct Settings<'a> {
    request: &'a Request,
    host: &'a HostFacts,
    config: Table,
    /// The worker's `CODEX_HOME`.
    pub(super) home: PathBuf,
}

fn users_home(host: &HostFacts) -> PathBuf {
    DIALECT.users_folder(host)
}

/// The worker's `CODEX_HOME`, if it gets a new one.
pub(super) fn own_home(host: &HostFacts) -> Option<PathBuf> {
    // A keyring names its entry after the folder.
    let moves = host.boundary_stands_alone() && !host.service.keyring;
    match &host.rehearsal {
        Some(stage) => Some(stage.home.join(FOLDER)),
        None => moves.then(|| host.scratch.join("codex")),
    }
}

fn project_config(folder: &Path) -> PathBuf {
    folder.join(FOLDER).join("config.toml")
}

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut files = ["config.toml", "rules"].map(|name| users_home(host).join(name)).to_vec();
    if request.as_installed() {
        files.extend(request.workspace.ancestors().map(project_config));
    }
    files.into_iter().map(Probe::File).collect()
}

impl<'a> Settings<'a> {
    pub(super) fn read(request: &'a Request, host: &'a HostFacts) -> Result<Self, Problem> {
        let path = users_home(host).join("config.toml");
        let text = host.file(&path).unwrap_or_default();
        // The message leaves out the line itself, which may hold a key.
        let config = text.parse().map_err(|cause: toml::de::Error| {
            let before = &text[..cause.span().map_or(0, |span| span.start)];
            let (path, line) = (path.display(), before.matches('\n').count() + 1);
            Problem::bad_request(format!("{path}, line {line}: {}; mend the file", cause.message()))
        })?;
        let home = own_home(host).unwrap_or_else(|| users_home(host));
        Ok(Self { request, host, config, home })
    }

    /// The user's trust in each hook, under the path at which the worker finds its file.
    pub(super) fn hook_trust(&self) -> Table {
        let folder = |home: &Path| home.components().as_path().display().to_string() + "/";
        let (users, workers) = (folder(&users_home(self.host)), folder(&self.home));
        let state = self.config.get("hooks").and_then(|hooks| hooks.get("state")?.as_table());
        let moved = state.into_iter().flatten().map(|(key, trust)| {
            let key = key.strip_prefix(&users).map_or(key.clone(), |rest| workers.clone() + rest);
            (key, trust.clone())
        });
        moved.collect()
    }

    pub(super) fn confine(&self, plan: &mut LaunchPlan) -> Result<(), Problem> {
        let mut carried = self.keys(&HARMLESS);
        match &self.host.rehearsal {
            Some(stage) => {
                self.stage_home(plan);
                carried.extend(rehearsal::service(&stage.url));
            }
            None => {
                carried.extend(self.login()?);
                self.open_home(plan);
                plan.needs.push(Mount::new(self.host.home.join(".agents"), Access::ReadOnly));
                let state = self.host.env.get(databases::VARIABLE);
                plan.needs.extend(state.map(|folder| Mount::new(folder, Access::Writable)));
            }
        }
        carried.into_iter().for_each(|(key, value)| set(plan, &key, value));

        if self.request.as_installed() {
            plan.mcp_servers = self.mcp_servers();
            // Nobody can be asked, and the hook has already held each call to the rules.
            let approved = toml::toml! { default_tools_approval_mode = "approve" };
            let servers =
                plan.mcp_servers.iter().map(|name| (name.clone(), approved.clone().into()));
            let servers: Table = servers.collect();
            set(plan, "mcp_servers", servers);
            return Ok(());
        }
        plan.push(["--ignore-user-config", "--ignore-rules"]);
        let service = &self.host.service;
        let own = service.keys.iter().chain(&service.variables).map(String::as_str);
        let mut keys: Vec<_> = PROFILE.keys.iter().copied().chain(own).collect();
        if self.host.machine.is_some() {
            keys = self.host.withheld().chain([FOLDER_VARIABLE]).collect();
        }
        set(plan, "shell_environment_policy.exclude", keys);
        self.remark(plan);
        Ok(())
    }

    /// Where only longrein's boundary confines commands, they must not reach the user's settings.
    fn open_home(&self, plan: &mut LaunchPlan) {
        let users = users_home(self.host);
        let login = users.join(LOGIN_FILE);
        if self.home == users {
            plan.needs.push(Mount::new(&users, Access::Writable));
        } else {
            plan.set(FOLDER_VARIABLE, self.home.display());
            let copy = |name| Staged::Copy { path: self.home.join(name), from: users.join(name) };
            plan.files.extend(REHEARSED.map(copy));
            // Codex follows the link, and takes its lock beside the real file.
            for name in [LOGIN_FILE, ".env", "skills"] {
                plan.files
                    .push(Staged::Link { path: self.home.join(name), target: users.join(name) });
            }
            plan.needs.extend(
                [".env", "skills"].map(|name| Mount::new(users.join(name), Access::ReadOnly)),
            );
        }
        if self.host.boundary_stands_alone() {
            plan.keep_login(&login, &[&REHEARSED[..], &["config.toml", ".env", "skills"]].concat());
        }
    }

    fn keys(&self, names: &[&str]) -> Table {
        self.config.clone().into_iter().filter(|(key, _)| names.contains(&key.as_str())).collect()
    }

    /// The user's own entry for the service that they chose.
    fn provider(&self) -> Option<(&str, &Value)> {
        let name = self.config.get("model_provider")?.as_str()?;
        Some((name, self.config.get("model_providers")?.get(name)?))
    }

    fn login(&self) -> Result<Table, Problem> {
        let mut login = self.keys(&LOGIN);
        if let Some((name, entry)) = self.provider() {
            let providers = Table::from_iter([(name.into(), entry.clone())]);
            login.insert("model_providers".into(), providers.into());
        }
        match secret_in(&login) {
            None => Ok(login),
            Some(key) => Err(Problem::unsupported(format!(
                "`{key}` in {}/config.toml may hold a secret, and would show on the command line; \
                 use `env_key` or `env_http_headers` there, and export the variable",
                users_home(self.host).display()
            ))),
        }
    }

    /// Copies the user's settings even when they are to be ignored, so that a rehearsal shows
    /// that they are.
    fn stage_home(&self, plan: &mut LaunchPlan) {
        let mut config = self.config.clone();
        config.retain(|key, _| !LOGIN.contains(&key) && !SERVICES.contains(&key));
        if let Some(state) = config.get_mut("hooks").and_then(|hooks| hooks.get_mut("state")) {
            *state = self.hook_trust().into();
        }
        let contents = config.to_string();
        plan.files.push(Staged::File { path: self.home.join("config.toml"), contents });
        plan.files.extend(REHEARSED.map(|name| Staged::Copy {
            path: self.home.join(name),
            from: users_home(self.host).join(name),
        }));
    }

    /// The servers of the user's settings and of a trusted project's.
    fn mcp_servers(&self) -> Vec<String> {
        let trusted = |folder: &Path| {
            let project = self.config.get("projects")?.get(folder.to_str()?)?;
            Some(project.get("trust_level")?.as_str()? == "trusted")
        };
        let folders = self.request.workspace.ancestors();
        let projects: Vec<Table> = folders
            .filter(|folder| folder.ancestors().find_map(trusted) == Some(true))
            .filter_map(|folder| self.host.file(&project_config(folder))?.parse().ok())
            .collect();
        let servers = projects.iter().chain([&self.config]);
        let servers = servers.filter_map(|config| config.get("mcp_servers")?.as_table()).flatten();
        let enabled = servers.filter(|(_, server)| server.get("enabled") != Some(&false.into()));
        enabled.map(|(name, _)| name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Says which of the user's restrictions do not hold in this run.
    fn remark(&self, plan: &mut LaunchPlan) {
        let home = users_home(self.host);
        let hooks = self.config.get("hooks").and_then(Value::as_table);
        if hooks.is_some_and(|hooks| hooks.values().any(Value::is_array)) {
            let home = home.display();
            plan.notes
                .push(format!("hooks in {home}/config.toml do not run; those in hooks.json do"));
        }
        if self.host.file(&home.join("rules")).is_some_and(|names| !names.is_empty()) {
            let home = home.display();
            plan.notes.push(format!("{home}/rules does not apply; use --deny to forbid a command"));
        }
    }
}

/// The first key whose value looks like a credential.
fn secret_in(table: &Table) -> Option<&str> {
    table.iter().find_map(|(key, value)| match value {
        _ if ["experimental_bearer_token", "http_headers"].contains(&key.as_str()) => Some(&**key),
        Value::String(url) if key.ends_with("base_url") && url.contains(['@', '?']) => Some(key),
        Value::Table(query) if key == "query_params" => {
            query.keys().any(|name| name != "api-version").then_some(key)
        }
        Value::Table(inner) => secret_in(inner),
        _ => None,
    })
}
