//! What no scenario can reach: the plan of a live run, and rate limits.

mod launch;
mod stream;

use std::path::Path;

use longrein_codex::core::{HostFacts, Request, Sandbox};

fn request(allow: &[&str], deny: &[&str]) -> Request {
    let mut request = Request::new("gpt-5.5".parse().unwrap(), "Go.".parse().unwrap(), "/w.s");
    request.sandbox = Sandbox::WorkspaceWrite;
    request.allow = allow.iter().map(|rule| rule.parse().unwrap()).collect();
    request.deny = deny.iter().map(|rule| rule.parse().unwrap()).collect();
    request
}

fn host(scratch: &Path) -> HostFacts {
    HostFacts::new("run".parse().unwrap(), "/bin/codex".into(), "/home".into(), scratch.into())
}
