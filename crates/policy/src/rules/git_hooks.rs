//! `block-no-verify`: flags, settings, variables and file changes that keep git's hooks from running.

use super::Finding;
use crate::arg::{Flags, among};
use crate::effects::git::Git;
use crate::event::{Command, Event, Use};
use crate::site::{self, Place, Site};

/// Subcommands whose hooks can refuse a change.
const CHECKED: &str = "commit push merge pull rebase am cherry-pick revert";
/// Subcommands that run no hook, and where `--no-verify` can only be text to look for.
const PASSIVE: &str = "log show diff grep status blame config rev-parse rev-list ls-files ls-remote \
    shortlog describe help tag notes stash branch add remote fetch clone submodule bisect";

/// Each hook manager's switch, and the values that turn it off (`*` for any).
const SWITCHES: [(&str, &str); 10] = [
    ("HUSKY", "0"),
    ("HUSKY_SKIP_HOOKS", "1 true"),
    ("SKIP", "*"),
    ("PREK_SKIP", "*"),
    ("PRE_COMMIT_ALLOW_NO_CONFIG", "1"),
    ("LEFTHOOK", "0 false"),
    ("LEFTHOOK_EXCLUDE", "*"),
    ("OVERCOMMIT_DISABLE", "1 true"),
    ("SKIP_SIMPLE_GIT_HOOKS", "1 true"),
    ("HK", "0 false"),
];

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    match event {
        Event::Run(command) => {
            Git::read(command).map_or_else(|| other(command), |g| git(&g, command))
        }
        Event::File(_, Use::Read) => None,
        Event::File(_, Use::Append(text)) if text.text.is_empty() => None,
        Event::File(place, change) => file(place, change, site),
        _ => None,
    }
}

fn git(git: &Git, command: &Command) -> Option<Finding> {
    let moves_hooks = |(key, _): &(String, String)| among(key, "core.hookspath core");
    let passive = among(git.subcommand, PASSIVE);
    if git.config_change().iter().any(moves_hooks) || !passive && git.config.iter().any(moves_hooks)
    {
        return Some(Finding::new("This changes `core.hooksPath`."));
    }
    if passive {
        return None;
    }
    let flags = git.flags();
    if flags.has("no-verify") || among(git.subcommand, "commit am") && flags.has("n") {
        return Some(Finding::new("`--no-verify` (or `-n`) skips git's hooks."));
    }
    if git.subcommand == "commit-tree" {
        return Some(Finding::new("`git commit-tree` makes a commit without running hooks."));
    }
    among(git.subcommand, CHECKED).then(|| switched_off(command)).flatten()
}

fn switched_off(command: &Command) -> Option<Finding> {
    let (switch, _) = SWITCHES.iter().find(|(name, off)| {
        let value = command.scope.get(name).map_or("", |value| &value.text);
        !value.is_empty() && (*off == "*" || among(value, off))
    })?;
    Some(Finding::about("Git's hooks are skipped by the variable", switch))
}

fn other(command: &Command) -> Option<Finding> {
    let flags = || Flags::read(command.args, "");
    let commits = among(command.program, "cz git-cz release-it standard-version")
        || among(command.program, "npm yarn pnpm lerna") && flags().operand(0) == "version";
    if commits && let Some(found) = switched_off(command) {
        return Some(found);
    }
    let skips = match command.program {
        "pre-commit" | "prek" | "husky" | "lefthook" | "hk" => flags().operand(0) == "uninstall",
        "overcommit" => flags().has("u uninstall"),
        "npm" | "yarn" | "pnpm" | "lerna" => command
            .args
            .iter()
            .any(|arg| among(&arg.text, "--no-commit-hooks --commit-hooks=false")),
        _ => false,
    };
    skips.then(|| Finding::about("Git's hooks are turned off through", command.program))
}

fn file(place: &Place, change: &Use, site: &Site) -> Option<Finding> {
    let path = place.path.as_str();
    let name = site::name(path);
    let text = change.added();
    let gutted =
        text.is_none() || matches!(change, Use::Write(script) if does_nothing(&script.text));
    let found = if place.either(|path| site::under(path, ".git/hooks")) {
        // Installing a hook where there is none skips nothing.
        let installs = matches!(change, Use::Write(_) | Use::Append(_))
            && name != "hooks"
            && site.metadata(path).is_none()
            && !text.is_some_and(does_nothing);
        !name.ends_with(".sample") && !installs
    } else if site::under(path, ".husky") || site::under(path, ".githooks") {
        // These are tracked files, so an edit shows in review.
        gutted && (name.starts_with('.') && name != ".gitignore" || !name.contains('.'))
    } else if among(name, ".pre-commit-config.yaml lefthook.yml .lefthook.yml") {
        gutted && !matches!(change, Use::Restrict)
    } else if name == ".gitconfig" || path.ends_with("git/config") {
        let old = if let Use::Edit { old, .. } = change { old } else { "" };
        [old, text.unwrap_or_default()].iter().any(|t| t.to_ascii_lowercase().contains("hookspath"))
    } else {
        (name == ".huskyrc" || site::ends_with(path, "husky/init.sh"))
            && text.is_some_and(|text| text.contains("HUSKY=0"))
    };
    (found && !site.is_scratch(&place.real))
        .then(|| Finding::about("This disables hooks through", path))
}

fn does_nothing(script: &str) -> bool {
    let mut lines = script.lines().map(str::trim).filter(|l| !l.is_empty() && !l.starts_with('#'));
    lines.next().is_none_or(|first| matches!(first, "exit" | "exit 0" | "true" | ":"))
}
