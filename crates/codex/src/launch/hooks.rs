//! The run's own hooks: one that holds tools to the rules, one that records each command's
//! output, and the guard. Each is trusted by its hash, so no other hook gains trust.

use std::path::Path;

use longrein_core::{HostFacts, LaunchPlan, Problem, Request, Staged};
use serde_json::json;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::settings::Settings;
use super::{rules, set};

/// The file that Codex says a hook from its command line comes from.
const SOURCE: &str = "/<session-flags>/config.toml";

/// Codex lets a call through when its hook times out, so this allows for a loaded machine.
const TIMEOUT_SECONDS: i64 = 120;

pub(super) fn install(
    request: &Request,
    host: &HostFacts,
    settings: &Settings,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    let [program, list, log] = ["rules.awk", "rules", "hooks"].map(|name| host.scratch.join(name));
    plan.files.extend([
        Staged::File { path: program.clone(), contents: include_str!("rules.awk").into() },
        Staged::File { path: list.clone(), contents: rules::translate(request)? },
        Staged::Folder { path: log.clone() },
    ]);
    plan.witnesses.push(log.join("*"));

    // Hooks run side by side, so each process has a file of its own.
    let (program, list, log) = (quote(&program)?, quote(&list)?, quote(&log)?);
    let ruling = format!("LC_ALL=C awk -f {program} {list} - >>{log}/$$ || exit 2");
    let output = format!(r#"printf '{{"type":"tool_output","payload":%s}}\n' "$(cat)" >>{log}/$$"#);
    let before = [Some(ruling), host.guard_command.clone()].into_iter().flatten().collect();

    // At an ordinary start the user's trust comes from their own file.
    let mut trust = if request.as_installed() { Table::new() } else { settings.hook_trust() };
    for (event, label, scripts) in
        [("PreToolUse", "pre_tool_use", before), ("PostToolUse", "post_tool_use", vec![output])]
    {
        let mut handlers = Vec::new();
        for (position, script) in scripts.iter().enumerate() {
            // Codex hands a hook to the user's own shell, which may not be a POSIX one.
            let command = format!("/bin/sh -c {}", quote(script.as_ref())?);
            let trusted_hash = hash(label, &command);
            let state = toml::toml! { trusted_hash = trusted_hash };
            trust.insert(format!("{SOURCE}:{label}:0:{position}"), state.into());
            handlers.push(Value::from(toml::toml! {
                type = "command"
                command = command
                timeout = TIMEOUT_SECONDS
            }));
        }
        set(plan, &format!("hooks.{event}"), vec![toml::toml! { hooks = handlers }]);
    }
    set(plan, "hooks.state", trust);
    if !request.as_installed() || host.guard_command.is_some() {
        plan.push(["--enable", "hooks"]);
    }
    Ok(())
}

/// Codex hashes a hook as compact JSON with sorted keys and its defaults filled in.
fn hash(label: &str, command: &str) -> String {
    let handler = json!({ "async": false, "command": command, "timeout": TIMEOUT_SECONDS, "type": "command" });
    let identity = json!({ "event_name": label, "hooks": [handler] });
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

fn quote(text: &Path) -> Result<String, Problem> {
    let quoted = shlex::try_quote(&text.to_string_lossy()).map(String::from);
    quoted.map_err(|cause| Problem::bad_request(format!("cannot quote a hook's command: {cause}")))
}
