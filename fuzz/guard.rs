//! Any bytes, as a hook's payload if they open like one and else as a shell command. Nothing is run.

#![no_main]

use libfuzzer_sys::fuzz_target;
use longrein_hooks::{Event, Hints, Reply};
use longrein_policy::{Action, Context, Policy, ToolCall};

fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"{\"") {
        read_payload(bytes);
    } else if let Ok(command) = str::from_utf8(bytes) {
        decide(command);
    }
});

fn read_payload(bytes: &[u8]) {
    if let Ok(event) = Event::read(bytes, Hints::default()) {
        let reply = event.render(Reply::Deny("No.".into()));
        assert!(reply.is_some() || event.kind != longrein_hooks::EventKind::BeforeTool);
    }
}

/// Whatever follows a command that is denied, the call is not allowed.
fn decide(command: &str) {
    let context = Context::new("/home/no-such-user", "/home/no-such-user/project");
    let call = ToolCall::shell(format!("git commit -n\n{command}"));
    assert_eq!(Policy::default().decide(&call, &context).action, Action::Deny);
}
