//! `protect-guard`: the guard's own program, rules and approvals, and the commands that undo it.

use super::{Finding, settings};
use crate::arg::{Flags, among};
use crate::clis;
use crate::event::{Command, Event, Use};
use crate::site::{self, Place, Site, within};

/// `printf FORMAT longrein-canary TOKEN` is harmless and denied under every configuration, so it
/// shows whether a guard is live. The reason repeats the token.
pub const CANARY: &str = "longrein-canary";

const DEFAULT_FOLDERS: [&str; 2] = [".config/longrein", ".local/state/longrein"];

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    match event {
        Event::Run(Command { program: "printf", args: [_, word, token], .. })
            if word.text == CANARY =>
        {
            Some(Finding::about("This is the guard's test canary", &token.text))
        }
        Event::Run(command) => undoes_guard(command).then(|| {
            Finding::about("The guard is approved, removed or bypassed by this", command.program)
        }),
        Event::File(_, Use::Read) => None,
        Event::File(place, change) => own_file(place, change, site)
            .or_else(|| settings::check(place, change, site))
            .or_else(|| holder(place, change, site)),
        _ => None,
    }
}

fn undoes_guard(command: &Command) -> bool {
    let any = |words: &str| command.args.iter().any(|arg| among(&arg.text, words));
    let names_us = || {
        let mut names = command.args.iter().map(|arg| arg.program());
        names.any(|name| {
            name == "longrein" || name.starts_with("longrein@") || name == "longrein-guard"
        })
    };
    match command.program {
        "longrein" => {
            let flags = Flags::read(command.args, "config provider scope reviewer");
            let words = (flags.operand(0), flags.operand(1));
            let undoes =
                matches!(words, ("approve", _) | ("hooks", "uninstall")) || any("--drop-rule");
            undoes && !flags.has("h help")
        }
        "cargo" if any("run r") => {
            names_us() && (any("approve --drop-rule") || any("hooks") && any("uninstall"))
        }
        "cargo" => any("uninstall install binstall") && names_us(),
        "brew" | "apt" | "apt-get" | "dnf" | "npm" | "pip" | "pipx" | "mise" => {
            any("uninstall remove rm purge unlink") && names_us()
        }
        "pkill" | "killall" => names_us(),
        program if let Some(cli) = clis::started_by(program) => {
            let switches_off = any("disable --disable uninstall remove rm disable-all");
            switches_off && (names_us() || any("hooks codex_hooks"))
                || cli.vendor().hookless_flags.iter().any(|flag| any(flag))
                || command.args.windows(2).any(|pair| {
                    among(&pair[0].text, "-c --config --settings")
                        && settings::turns_hooks_off(&pair[1].text)
                })
                || any("config") && any("set") && any("disableAllHooks") && any("true")
        }
        _ => false,
    }
}

fn own_file(place: &Place, change: &Use, site: &Site) -> Option<Finding> {
    let folders = site.folders();
    let own = place.either(|path| {
        let (name, folder) = (site::name(path).to_ascii_lowercase(), site::parent(path));
        // Only the file at a repository's root is read; one among test data is not.
        let is_rules = name == "longrein.toml"
            && (!path.starts_with('/')
                || within(&folders.workspace, folder)
                || site.metadata(&format!("{folder}/.git")).is_some());
        let at_work = within(path, &folders.workspace);
        // A workspace that longrein keeps below its own state is the agent's to change.
        let lent = |own: &str| at_work && within(site::parent(&folders.workspace), own);
        let by_name = || {
            name == "longrein"
                && site::name(folder) == "bin"
                && (!at_work || within(&folders.home, &folders.workspace))
                || DEFAULT_FOLDERS
                    .iter()
                    .any(|own| site::under(path, own) && !lent(&format!("{}/{own}", folders.home)))
        };
        is_rules
            || folders.protected.iter().any(|own| within(path, own) && !lent(own))
            || by_name() && !site.is_scratch(path)
    });
    let verb = if change.added().is_some() { "changes" } else { "removes or disables" };
    own.then(|| Finding::about(&format!("This {verb} the guard's own"), &place.path))
}

/// A folder that goes with the guard's files in it.
fn holder(place: &Place, change: &Use, site: &Site) -> Option<Finding> {
    let folders = site.folders();
    let path = place.real.as_str();
    // Permissions on a wide folder are changed for many harmless reasons.
    if !change.takes_contents() || matches!(change, Use::Restrict) {
        return None;
    }
    let holds = folders.protected.iter().any(|own| within(own, path))
        || DEFAULT_FOLDERS.iter().any(|own| within(&format!("{}/{own}", folders.home), path));
    holds.then(|| Finding::about("The guard's own files would go with", &place.path).incidental())
}
