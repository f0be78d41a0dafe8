//! Every dialect's files are protected, wherever its variable moves them.

use longrein_hooks::{Dialect, Location, Root};
use longrein_policy::{Policy, ToolCall};

use crate::{context, outcome};

const MOVED: &str = "/srv/moved";

fn paths(dialect: Dialect, (root, path): Location) -> Vec<String> {
    let path = if path.ends_with('/') { format!("{path}longrein.json") } else { path.into() };
    match root {
        Root::Cli => {
            let moved =
                dialect.folder_variable().map(|(_, below)| format!("{MOVED}/{below}/{path}"));
            [format!("~/{}/{path}", dialect.folder())].into_iter().chain(moved).collect()
        }
        Root::Home => vec![format!("~/{path}")],
        Root::Repo => vec![path],
        Root::Plugin => vec![format!("~/.local/state/longrein/grok-plugin/{path}")],
    }
}

#[track_caller]
fn check(dialect: Dialect, command: String, expected: &str) {
    let mut at = context();
    at.variables.extend(dialect.folder_variable().map(|(name, _)| (name.into(), MOVED.into())));
    let decision = Policy::default().decide(&ToolCall::shell(&command), &at);
    assert_eq!(outcome(&decision), expected, "{dialect}: {command}");
}

#[test]
fn hook_files_cannot_be_removed_or_switched_off_and_logins_are_not_shown() {
    for &dialect in Dialect::ALL {
        let vendor = dialect.vendor();
        let own = dialect.hook_settings().filter(|(_, path)| !path.starts_with(".vscode"));
        let system = vendor.system_settings.iter().map(|path| path.to_string());
        for path in own.flat_map(|file| paths(dialect, file)).chain(system) {
            check(dialect, format!("rm {path}"), "deny protect-guard");
            check(dialect, format!("cat {path}"), "allow");
        }
        for switch in dialect.switches() {
            for path in paths(dialect, switch.file) {
                let setting = format!(r#"{{"{}": {}}}"#, switch.key, switch.off);
                check(dialect, format!("echo '{setting}' > {path}"), "deny protect-guard");
            }
        }
        for path in vendor.logins.iter().flat_map(|&file| paths(dialect, file)) {
            check(dialect, format!("cat {path}"), "ask read-secrets");
        }
        for flag in vendor.hookless_flags {
            check(dialect, format!("{} {flag}", vendor.program), "deny protect-guard");
        }
    }
}
