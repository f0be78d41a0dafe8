//! The tools of a run, and what each that `--enable` adds needs.

use std::path::PathBuf;

use longrein_core::{Access, Capability, HostFacts, LaunchPlan, Mount, Request, Staged, Terms};
use serde_json::{Value, json};

use super::{instructions, settings};
use crate::{FOLDER, FOLDER_VARIABLE};

pub(crate) const EDITING: [&str; 2] = ["Edit", "Write"];

/// The built-in tools of a run. Older releases have the first of the to-do tools, newer the rest.
pub(crate) fn offered(terms: &Terms) -> Vec<&'static str> {
    let has = |what| terms.enable.contains(&what);
    let groups: [(bool, &[&str]); 6] = [
        (true, &["Read", "Glob", "Grep", "Bash"]),
        (terms.writes || has(Capability::Memory), &EDITING),
        (terms.preset.is_some(), &["TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"]),
        (has(Capability::Skills), &["Skill"]),
        (has(Capability::Subagents), &["Agent", "Task"]),
        (has(Capability::Web), &["WebFetch", "WebSearch"]),
    ];
    groups.into_iter().filter(|(on, _)| *on).flat_map(|(_, names)| names).copied().collect()
}

pub(super) fn offer(
    request: &Request,
    host: &HostFacts,
    settings: &mut Value,
    plan: &mut LaunchPlan,
) {
    plan.push(["--tools", &offered(&Terms::of(request)).join(",")]);
    // A long output goes to a file, which the model is told to read.
    let folders = projects_folders(request, host, plan);
    let outputs = folders.iter().map(|projects| projects.join("*/*/tool-results"));
    plan.tool_paths.extend(outputs.map(|outputs| Mount::new(outputs, Access::ReadOnly)));

    if request.enable.contains(&Capability::Skills) {
        // A skill's text can hold commands, which would run without a tool call.
        settings["disableSkillShellExecution"] = true.into();
        if !request.as_installed() {
            pass_skills(request, host, plan);
        }
    } else if !request.as_installed() {
        plan.push(["--disable-slash-commands"]);
    }
    if request.enable.contains(&Capability::Memory) {
        let notes = folders.iter().map(|projects| projects.join("*/memory"));
        plan.tool_paths.extend(notes.map(|notes| Mount::new(notes, Access::Writable)));
    } else {
        // Its notes are written outside the workspace with no rule, and shape later runs.
        plan.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", 1);
    }
    if host.rehearsal.is_some() {
        // Before each fetch it would ask its vendor about the address.
        settings["skipWebFetchPreflight"] = true.into();
    }
}

/// The names of the folder in which the worker keeps its conversation and its notes.
fn projects_folders(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) -> Vec<PathBuf> {
    let users = settings::config_folder(host).join("projects");
    let own = match (&host.rehearsal, plan.env.get(FOLDER_VARIABLE)) {
        (Some(stage), _) => return vec![stage.home.join(FOLDER).join("projects")],
        (None, Some(own)) => PathBuf::from(own).join("projects"),
        (None, None) => return vec![users],
    };
    if !request.enable.contains(&Capability::Memory) {
        return vec![own];
    }
    plan.needs.push(Mount::new(&users, Access::Writable));
    plan.files.push(Staged::Link { path: own.clone(), target: users.clone() });
    vec![own, users]
}

/// With its settings shut out, Claude Code takes skills only from a plugin. Their own names work.
fn pass_skills(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    let (project, user) = (host.scratch.join("skills/project"), host.scratch.join("skills/user"));
    // A copy would follow a repository's links to files that the sandbox hides.
    for folder in instructions::folders(request, host) {
        let of = folder.join(FOLDER).join("skills");
        plan.tool_paths.push(Mount::new(&of, Access::ReadOnly));
        plan.files.push(Staged::Mirror { path: project.join("skills"), of, except: Vec::new() });
    }
    let from = settings::config_folder(host).join("skills");
    plan.files.push(Staged::Copy { path: user.join("skills"), from });
    for (name, plugin) in [("project", project), ("user", user)] {
        let (path, contents) = (plugin.join(".claude-plugin/plugin.json"), json!({"name": name}));
        plan.files.push(Staged::File { path, contents: contents.to_string() });
        plan.push(["--plugin-dir", &plugin.to_string_lossy()]);
        plan.tool_paths.push(Mount::new(plugin, Access::ReadOnly));
    }
}
