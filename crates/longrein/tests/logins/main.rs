//! Ordinary runs of the real CLIs, in a made-up home, against stand-ins for the user's service.
//! A rehearsal replaces the login and the service, so it cannot show these.
#![cfg(all(
    target_os = "linux",
    feature = "cli",
    feature = "claude-code",
    feature = "codex",
    feature = "copilot",
    feature = "gemini",
    feature = "grok",
    feature = "opencode"
))]

mod account;
mod follow_ups;
mod http_server;
mod leftovers;
mod machine;
mod services;
#[path = "../dispatch/site.rs"]
#[allow(dead_code, reason = "shared with the tests of dispatch")]
mod site;
mod stand_in;
mod user;
mod web;
