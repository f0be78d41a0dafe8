//! Gemini calls `process.exit` with output still queued for a full pipe, which cuts its stream in
//! mid-line. A script that Node loads first makes those writes wait.

use longrein_core::{HostFacts, LaunchPlan};

/// It then takes itself out of the variable, so that the worker's commands get the user's.
const SCRIPT: &str = "process.stdout._handle?.setBlocking?.(true);\
    const rest=process.env.NODE_OPTIONS.replace(/^\\S+ ?/,'');\
    if(rest)process.env.NODE_OPTIONS=rest;else delete process.env.NODE_OPTIONS";

pub(super) fn wait_for_the_pipe(host: &HostFacts, plan: &mut LaunchPlan) {
    // Not a file to `--require`, for which Node reads the workspace's `package.json`, and stops if
    // a worker has broken that.
    let mut option = String::from("--import=data:text/javascript,");
    for byte in SCRIPT.bytes() {
        if byte.is_ascii_alphanumeric() || b"._();=,".contains(&byte) {
            option.push(byte.into());
        } else {
            option += &format!("%{byte:02X}");
        }
    }
    let users = host.env.get("NODE_OPTIONS").map_or("", String::as_str);
    plan.set("NODE_OPTIONS", format!("{option} {users}").trim_end());
}
