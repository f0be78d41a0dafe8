//! Gemini calls `process.exit` with output still queued for a full pipe, which cuts its stream in
//! mid-line. A script that Node loads first makes those writes wait.

use longrein_core::{HostFacts, LaunchPlan, Staged};
use serde_json::json;

pub(super) fn wait_for_the_pipe(host: &HostFacts, plan: &mut LaunchPlan) {
    let path = host.scratch.join("drain.cjs");
    let users = host.env.get("NODE_OPTIONS");
    // The worker's commands get the variable as the user had it.
    let restore = match users {
        Some(options) => format!("process.env.NODE_OPTIONS = {}", json!(options)),
        None => "delete process.env.NODE_OPTIONS".into(),
    };
    let contents = format!("process.stdout._handle?.setBlocking?.(true);\n{restore};\n");
    let users = users.map_or("", String::as_str);
    plan.set("NODE_OPTIONS", format!("--require {} {users}", json!(path)).trim_end());
    plan.files.push(Staged::File { path, contents });
}
