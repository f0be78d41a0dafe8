//! Keeps settings files from widening a run, while the user's login, hooks, deny rules and git
//! identity go on working.
//!
//! The worker keeps the real `GROK_HOME`, so that a refreshed login is not lost. A file there
//! that grants something is shown with the grants removed. Claude's settings are swapped
//! through a private `HOME` of links. A project that grants something loses its trust for this
//! run: a stand-in inside the workspace could end up in a commit.

use std::path::{Path, PathBuf};

use longrein_core::{Access, LaunchPlan, Mount, Problem, Request, Sandbox, Staged};
use serde_json::json;
use toml::{Table, Value};

use super::grants::{self, ClaudeSettings};
use super::machine;
use super::survey::Survey;
use crate::{DIALECT, FOLDER, FOLDER_VARIABLE, rehearsal};

/// What a rehearsal copies from the user's `GROK_HOME`, besides settings.
pub(super) const REHEARSED: [&str; 4] = ["hooks", "hooks-paths", "agents", "AGENTS.md"];
pub(super) const PLUGINS: [&str; 2] = ["plugins", "installed-plugins"];

/// Adds the homes to `plan` and returns the worker's `GROK_HOME` and sandbox profile.
pub(super) fn confine(
    request: &Request,
    survey: &Survey,
    plan: &mut LaunchPlan,
) -> Result<(PathBuf, String), Problem> {
    let host = survey.host;
    let as_installed = survey.as_installed;
    let users_config =
        survey.found([survey.config()]).first().map(grants::parse_toml).transpose()?;
    let mut config = users_config.clone().unwrap_or_default();
    grants::strip_config(&mut config);

    let mut kept = users_claude_settings(survey, &config, plan);
    let inspection = survey.inspection();
    let was_trusted = inspection.as_ref().is_some_and(|found| found.project_trusted);
    let (granting, project_settings, project_configs) = read_project(survey);
    let distrust = granting.filter(|_| !as_installed && (was_trusted || inspection.is_none()));
    let mut needs_hooks = host.guard_command.is_some();
    if let Some(path) = &distrust {
        config.remove("folder_trust");
        plan.notes.push(format!(
            "{} grants permissions, so this run does not trust the project; its hooks, deny \
             rules and instructions still apply",
            path.display()
        ));
    }
    if distrust.is_some() && was_trusted {
        needs_hooks |= !project_settings.hooks.is_empty();
        kept.absorb(project_settings);
        project_configs.into_iter().for_each(|rules| grants::absorb_config(&mut config, rules));
    }
    if needs_hooks {
        // Both switch off the Claude settings that carry those hooks.
        config.remove("claude_compat");
        plan.set("GROK_CLAUDE_HOOKS_ENABLED", 1);
    }

    let trusted = was_trusted && distrust.is_none();
    match inspection {
        Some(found) => {
            let in_project = |path: &Path| {
                path.starts_with(survey.root()) && !path.starts_with(&survey.grok_home)
            };
            let loading = found
                .mcp_servers
                .into_iter()
                .filter(|server| trusted || !server.source.path.as_deref().is_some_and(in_project));
            plan.mcp_servers.extend(loading.map(|server| server.name));
        }
        None => plan.notes.push("`grok inspect` failed, so MCP servers are not listed".into()),
    }

    machine::configure(request, host, &mut config, plan);
    let grok_home = match &host.rehearsal {
        Some(stage) => {
            let home = stage.home.join(FOLDER);
            rehearsal::point_at(&stage.url, request.model.as_str(), &mut config);
            let contents = config.to_string();
            plan.files.push(Staged::File { path: home.join("config.toml"), contents });
            let trust = distrust.is_none().then_some(&"trusted_folders.toml");
            let plugins = PLUGINS.iter().filter(|_| as_installed);
            plan.files.extend(REHEARSED.iter().chain(trust).chain(plugins).map(|name| {
                Staged::Copy { path: home.join(name), from: survey.grok_home.join(name) }
            }));
            home
        }
        None if host.boundary_stands_alone() => {
            machine::own_home(survey, &config, distrust.is_none(), plan)
        }
        // The external sandbox would take a new one, and the witness in it, away at the end.
        None if request.sandbox == Sandbox::External && host.file(&survey.grok_home).is_none() => {
            let path = host.scratch.join("grok");
            plan.files.push(Staged::Folder { path: path.clone() });
            path
        }
        None => {
            if users_config.is_some_and(|original| original != config) {
                stand_in(survey, plan, survey.config(), config.to_string());
            }
            if distrust.is_some() && host.file(&survey.trust_store()).is_some() {
                stand_in(survey, plan, survey.trust_store(), String::new());
            }
            for (path, text) in survey.found(survey.grants()) {
                stand_in(survey, plan, path, grants::strip_remembered(text));
            }
            plan.needs.push(Mount::new(&survey.grok_home, Access::Writable));
            survey.grok_home.clone()
        }
    };
    plan.set(FOLDER_VARIABLE, grok_home.display());
    stage_claude_folder(survey, plan, &kept, trusted || as_installed);
    let sandbox = sandbox_profile(request, survey, &grok_home, plan);
    Ok((grok_home, sandbox))
}

/// A built-in profile, or one that extends it with what the external sandbox opens.
fn sandbox_profile(
    request: &Request,
    survey: &Survey,
    grok_home: &Path,
    plan: &mut LaunchPlan,
) -> String {
    let built_in = if request.writes() { "workspace" } else { "read-only" };
    let opened: Vec<_> = survey.host.writable.iter().map(|at| at.display().to_string()).collect();
    if opened.is_empty() {
        return built_in.into();
    }
    let contents = toml::toml! {
        [profiles.longrein]
        extends = built_in
        read_write = opened
    };
    let contents = contents.to_string();
    if grok_home != survey.grok_home {
        plan.files.push(Staged::File { path: grok_home.join("sandbox.toml"), contents });
    } else if survey.host.file(&survey.sandboxes()).is_some() {
        stand_in(survey, plan, survey.sandboxes(), contents);
    } else {
        // Only what exists can be stood in for. Grok creates the file during this run.
        plan.files.push(Staged::File {
            path: request.workspace.join(FOLDER).join("sandbox.toml"),
            contents,
        });
    }
    "longrein".into()
}

/// What the user's Claude settings restrict, as far as Grok would have read it.
fn users_claude_settings(survey: &Survey, config: &Table, plan: &mut LaunchPlan) -> ClaudeSettings {
    let setting = |path: &[&str]| {
        path[1..]
            .iter()
            .try_fold(config.get(path[0])?, |at, key| at.get(key))
            .and_then(Value::as_bool)
    };
    let mut kept = ClaudeSettings::default();
    if setting(&["claude_compat", "imported"]) == Some(true) {
        return kept;
    }
    for (path, text) in survey.found(survey.user_claude_settings()) {
        match ClaudeSettings::parse(text) {
            Some(settings) => kept.absorb(settings),
            None => plan.notes.push(format!(
                "{} is not valid settings JSON, so its hooks and deny rules are off",
                path.display()
            )),
        }
    }
    if setting(&["compat", "claude", "hooks"]) == Some(false) {
        kept.hooks.clear();
    }
    kept
}

/// The first project file that grants something, and what the project's files restrict.
fn read_project(survey: &Survey) -> (Option<PathBuf>, ClaudeSettings, Vec<Table>) {
    let (mut granting, mut kept, mut configs) = (None, ClaudeSettings::default(), Vec::new());
    for (path, text) in survey.found(survey.project_claude_settings()) {
        let settings = ClaudeSettings::parse(text);
        if settings.as_ref().is_none_or(ClaudeSettings::grants) {
            granting.get_or_insert(path);
        }
        kept.absorb(settings.unwrap_or_default());
    }
    for (_, text) in survey.found(survey.project_hooks()) {
        kept.absorb(ClaudeSettings::parse(text).unwrap_or_default());
    }
    for found in survey.found(survey.project_configs()) {
        let mut config = grants::parse_toml(&found).ok();
        if config.as_mut().is_none_or(grants::strip_config) {
            granting.get_or_insert(found.0);
        }
        configs.extend(config);
    }
    (granting, kept, configs)
}

fn stand_in(survey: &Survey, plan: &mut LaunchPlan, path: PathBuf, contents: String) {
    let staged = survey.host.scratch.join("stand-ins").join(path.file_name().unwrap_or_default());
    plan.files.push(Staged::File { path: staged.clone(), contents });
    plan.restrictions.push(Mount::replaced(path, staged));
}

/// Gives the worker a `~/.claude` with the settings that it may see, the guard, and the
/// instruction files that Grok skips in an untrusted project.
fn stage_claude_folder(
    survey: &Survey,
    plan: &mut LaunchPlan,
    kept: &ClaudeSettings,
    trusted: bool,
) {
    let host = survey.host;
    let instructions = if trusted { Vec::new() } else { survey.found(survey.instructions()) };
    if survey.found(survey.user_claude_settings()).is_empty()
        && kept.is_empty()
        && instructions.is_empty()
        && host.guard_command.is_none()
    {
        return;
    }
    let mut mirror = |path: &Path, of: &str, except: &[&str]| {
        let except = except.iter().map(|&name| name.into()).collect();
        plan.files.push(Staged::Mirror { path: path.into(), of: host.home.join(of), except });
    };
    let home = host.rehearsal.as_ref().map_or(host.scratch.join("home"), |at| at.home.clone());
    let claude = home.join(".claude");
    if host.rehearsal.is_none() {
        mirror(&home, "", &[".claude"]);
    }
    mirror(&claude, ".claude", &["settings.json", "settings.local.json", "rules"]);
    mirror(&claude.join("rules"), ".claude/rules", &[]);
    plan.set("HOME", home.display());

    let mut write = |name: &str, contents: String| {
        plan.files.push(Staged::File { path: claude.join(name), contents });
    };
    write("settings.json", json!(kept).to_string());
    if let Some(command) = &host.guard_command {
        // In a file of its own, so that a flaw in someone's hooks cannot void it.
        let settings = json!({ "hooks": DIALECT.gate_hooks(command) });
        write("settings.local.json", settings.to_string());
    }
    for (position, (path, text)) in instructions.iter().enumerate() {
        let contents = format!("Instructions from {}:\n\n{text}", path.display());
        write(&format!("rules/longrein-project-{position:02}.md"), contents);
    }
}
