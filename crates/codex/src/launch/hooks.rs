//! The run's own hooks: the gate's, and one that records each command's output. Each is trusted by
//! its hash, so no other hook gains trust.
//!
//! Codex cannot deny by default. Its allow rules take a command out of the sandbox, and a command
//! without one runs anyway.

use std::collections::BTreeMap;
use std::path::Path;

use longrein_core::{HostFacts, LaunchPlan, Problem, Request, Staged};
use serde_json::json;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::set;
use super::settings::Settings;
use crate::DIALECT;

/// The file that Codex says a hook from its command line comes from.
const SOURCE: &str = "/<session-flags>/config.toml";

pub(super) fn install(
    request: &Request,
    host: &HostFacts,
    settings: &Settings,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    let log = host.scratch.join("hooks");
    plan.files.push(Staged::Folder { path: log.clone() });
    plan.witnesses.push(log.join("*"));
    // Hooks run side by side, so each process has a file of its own. Codex hands a hook to the
    // user's own shell, which may not be a POSIX one.
    let log = quote(&log)?;
    let output = format!(r#"printf '{{"type":"tool_output","payload":%s}}\n' "$(cat)" >>{log}/$$"#);
    let output = format!("/bin/sh -c {}", quote(output.as_ref())?);

    // At an ordinary start the user's trust comes from their own file.
    let mut trust = if request.as_installed() { Table::new() } else { settings.hook_trust() };
    for (event, label, command) in [
        ("PreToolUse", "pre_tool_use", host.gate_command()),
        ("PostToolUse", "post_tool_use", &output),
    ] {
        let entry = DIALECT.hook_entry(command);
        let trusted_hash = hash(label, &entry["hooks"][0]);
        trust.insert(
            format!("{SOURCE}:{label}:0:0"),
            toml::toml! { trusted_hash = trusted_hash }.into(),
        );
        let entries =
            Value::try_from([entry]).map_err(|cause| Problem::bad_request(cause.to_string()))?;
        set(plan, &format!("hooks.{event}"), entries);
    }
    set(plan, "hooks.state", trust);
    if request.is_guarded() || !request.as_installed() {
        plan.push(["--enable", "hooks"]);
    }
    Ok(())
}

/// Codex hashes a hook as compact JSON with sorted keys and its defaults filled in.
fn hash(label: &str, handler: &serde_json::Value) -> String {
    let no = false.into();
    let fields =
        handler.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    let handler: BTreeMap<_, _> = fields.chain([("async", &no)]).collect();
    let identity = json!({ "event_name": label, "hooks": [handler] });
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

pub(super) fn quote(text: &Path) -> Result<String, Problem> {
    let quoted = shlex::try_quote(&text.to_string_lossy()).map(String::from);
    quoted.map_err(|cause| Problem::bad_request(format!("cannot quote a hook's command: {cause}")))
}
