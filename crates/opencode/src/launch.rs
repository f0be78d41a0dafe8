//! From a request to OpenCode's launch. No rule is translated: the plugin asks the gate.

use std::path::PathBuf;

use longrein_acp::Opening;
use longrein_core::{
    Access, Capability, ConversationFiles, HostFacts, LaunchPlan, Mount, Probe, Problem, Request,
    Sandbox, Staged,
};
use longrein_hooks::Dialect;
use serde_json::{Map, Value, json};

use crate::{rehearsal, repository};

const PLUGIN: &str = include_str!("plugin.js");
const PROJECT: &str = ".opencode";
const DATABASE: &str = "opencode.db";
const SKILLS: [&str; 3] = [".opencode/skills", ".claude/skills", ".agents/skills"];

/// A pattern for every tool. It is denied until the plugin lifts that, since OpenCode goes on
/// without a plugin that does not load. It differs from `*` so that no rule of the user's is lost.
const LOCK: &str = "?*";

/// With a plugin to load, OpenCode first installs a package, and offline waits a minute for it.
const INSTALLED: &str = r#"{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#;

pub(crate) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut probes = repository::probes(request, host);
    probes.push(Probe::Exists(login(host)));
    if request.as_installed() {
        probes.push(Probe::Exists(request.workspace.join(PROJECT)));
    }
    probes
}

fn login(host: &HostFacts) -> PathBuf {
    host.folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}

pub(crate) fn plan(request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
    if !request.as_installed() {
        repository::refuse_plugins(request, host)?;
    }
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.push(["acp"]);
    plan.set("OPENCODE_DISABLE_AUTOUPDATE", 1);
    plan.set("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", 1);
    // A long command is the run's deadline's affair.
    plan.set("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", i32::MAX / 2);
    stage_folders(request, host, &mut plan);

    let project = request.workspace.join(PROJECT);
    if request.as_installed() && host.file(&project).is_some() {
        // OpenCode dies where it cannot create a `.gitignore` there. A staged file brings one along.
        let path = project.join(format!("longrein-{}", host.id));
        plan.files.push(Staged::File { path, contents: String::new() });
    }

    let mut config = config(request, host, &mut plan);
    let mut opening = Opening::new(request, host);
    opening.model = Some(match &host.rehearsal {
        Some(stage) => {
            plan.set("OPENCODE_DISABLE_MODELS_FETCH", 1);
            rehearsal::point_at(&stage.url, request.model.as_str(), &mut config)
        }
        None => request.model.to_string(),
    });
    opening.add_to(&mut plan);
    stage_plugin(request, host, &mut plan, config);
    Ok(plan)
}

/// The run's own folders, which hold the user's settings and login and nothing else of theirs.
fn stage_folders(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    let own = host.scratch.join("opencode");
    let users_config = Dialect::OpenCode.users_folder(host);
    let config = own.join("config/opencode");
    let except = ["node_modules", "package.json", "package-lock.json", ".gitignore"];
    plan.files.extend([
        Staged::Mirror {
            path: config.clone(),
            of: users_config.clone(),
            except: except.map(Into::into).into(),
        },
        Staged::Folder { path: config.join("node_modules") },
        Staged::File { path: config.join("package-lock.json"), contents: INSTALLED.into() },
        Staged::Folder { path: own.join("data/opencode") },
    ]);
    plan.needs.push(Mount::new(users_config, Access::ReadOnly));
    let data = own.join("data/opencode");
    plan.set("OPENCODE_DB", data.join(DATABASE).display());
    plan.conversation = Some(ConversationFiles::new(data, [DATABASE]));
    // The whole of a long output.
    plan.tool_paths.push(Mount::new(own.join("data/opencode/tool-output/**"), Access::ReadOnly));
    plan.set("XDG_CONFIG_HOME", own.join("config").display());
    plan.set("XDG_DATA_HOME", own.join("data").display());
    plan.set("XDG_STATE_HOME", own.join("state").display());
    plan.set("XDG_CACHE_HOME", own.join("cache").display());

    let login = login(host);
    if host.rehearsal.is_none() {
        let path = own.join("data/opencode/auth.json");
        plan.files.push(Staged::Link { path, target: login.clone() });
        plan.needs.push(Mount::new(&login, Access::Writable));
        for name in ["models.json", "bin/rg"] {
            let (path, from) = (
                own.join("cache/opencode").join(name),
                host.home.join(".cache/opencode").join(name),
            );
            plan.files.push(Staged::Copy { path, from });
        }
    }
    // OpenCode has no sandbox of its own.
    if request.runs_commands() && request.sandbox != Sandbox::External {
        plan.confine_writes(request, host);
        let renewed = host.rehearsal.is_none() && host.file(&login).is_some();
        plan.restrictions.extend(renewed.then(|| Mount::new(login, Access::Writable)));
    }
}

fn config(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) -> Value {
    let has = |capability| request.enable.contains(&capability);
    let mut permission =
        json!({ LOCK: "deny", "task": "deny", "question": "deny", "doom_loop": "allow" });
    if !has(Capability::Web) {
        permission["webfetch"] = "deny".into();
        permission["websearch"] = "deny".into();
    }
    if !has(Capability::Skills) {
        permission["skill"] = "deny".into();
    }
    let mut config = json!({
        "default_agent": "build",
        "agent": { "title": { "disable": true }, "build": { "permission": permission } },
        "experimental": { "continue_loop_on_deny": true },
        "share": "disabled",
        "snapshot": false,
        // Both run programs that the repository chooses, which the gate would not see.
        "formatter": false,
        "lsp": false,
    });
    if request.as_installed() {
        return config;
    }
    plan.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
    let (path, contents) =
        (host.scratch.join("instructions.md"), repository::instructions(request, host));
    if !contents.is_empty() {
        config["instructions"] = json!([path]);
        plan.files.push(Staged::File { path, contents });
    }
    if has(Capability::Skills) {
        let paths = repository::folders(request, host)
            .into_iter()
            .flat_map(|folder| SKILLS.map(|name| folder.join(name)));
        config["skills"] = json!({ "paths": paths.collect::<Vec<_>>() });
    }
    config
}

fn stage_plugin(request: &Request, host: &HostFacts, plan: &mut LaunchPlan, mut config: Value) {
    // Commands get the caller's variables back, and none of the run's own.
    let mut env: Map<_, _> =
        plan.env.keys().map(|name| (name.clone(), json!(host.env.get(name)))).collect();
    env.extend(host.withheld().map(|name| (name.to_owned(), Value::Null)));
    env.insert("OPENCODE_CONFIG_CONTENT".into(), Value::Null);
    let settings = json!({ "env": env, "lock": LOCK, "keepServers": request.as_installed(), "servers": plan.mcp_servers });
    let path = host.scratch.join("plugin.js");
    config["plugin"] = json!([path]);
    plan.set("OPENCODE_CONFIG_CONTENT", config);
    let contents = format!("const SETTINGS = {settings};\n{PLUGIN}");
    plan.files.push(Staged::File { path, contents });
}
