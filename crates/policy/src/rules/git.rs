//! `git-force-push` and `git-discard-work`.

use std::path::Path;

use super::Finding;
use crate::arg::{Arg, Flags, UNKNOWN, UNSAVED, among};
use crate::effects::git::Git;
use crate::event::{Event, Use};
use crate::site::{self, Site};

pub(super) fn force_push(event: Event, _: &Site) -> Option<Finding> {
    let Event::Run(command) = event else { return None };
    if command.program == "gh" {
        let flags = Flags::read(command.args, "X method H header f F field raw-field b branch");
        let deletes =
            flags.value("X method").is_some_and(|x| x.text.eq_ignore_ascii_case("delete"));
        let found = match (flags.operand(0), flags.operand(1)) {
            ("api", route) => deletes && route.contains("git/refs/"),
            ("repo", "sync") => flags.has("force"),
            _ => false,
        };
        return found.then(|| Finding::new("This overwrites or deletes a remote branch."));
    }
    let git = Git::read(command)?;
    let forcing = |(key, value): &(String, String)| {
        key.starts_with("remote.")
            && (key.ends_with(".mirror") && value != "false"
                || key.ends_with(".push") && value.starts_with('+'))
    };
    if git.config_change().iter().any(forcing) {
        return Some(Finding::new("This makes later pushes forced."));
    }
    if !among(git.subcommand, "push send-pack") {
        return None;
    }
    let flags = git.flags();
    if flags.has("n dry-run") || git.asks_for_help() {
        return None;
    }
    let any_ref =
        |mark| flags.operands.iter().any(|r| r.text.starts_with(mark) && r.text.len() > 1);
    if flags.has("f force force-with-lease mirror")
        || any_ref('+')
        || git.config.iter().any(forcing)
    {
        return Some(Finding::new("This is a forced push."));
    }
    (flags.has("d delete prune") || any_ref(':'))
        .then(|| Finding::new("This deletes a remote branch or tag."))
}

pub(super) fn discard_work(event: Event, site: &Site) -> Option<Finding> {
    if let Event::File(place, Use::Remove { .. }) = event {
        let unsaved = site::name(&place.path) == site::name(UNSAVED);
        return (unsaved && !is_disposable(site::parent(&place.real), site))
            .then(|| Finding::new("This deletes work that git has not stored."));
    }
    let Event::Run(command) = event else { return None };
    let git = Git::read(command)?;
    let flags = git.flags();
    let (verb, forced) = (flags.operand(0), flags.has("f force"));
    let picks = || flags.has("p patch ours theirs");
    let moved = |names| flags.value(names).is_some_and(|name| is_branch(&name.text, site));
    let discards = match git.subcommand {
        "filter-branch" => true,
        "filter-repo" => !flags.has("analyze dry-run version"),
        "checkout" if !verb.is_empty() && moved("B") => true,
        "switch" if !verb.is_empty() && moved("C") => true,
        "branch" if forced && flags.operands.len() > 1 && is_branch(verb, site) => true,
        "reset" => flags.has("hard"),
        "clean" => {
            let unguarded = git.config.iter().any(|(key, _)| key == "clean.requireforce");
            (forced || unguarded) && !flags.has("n dry-run i interactive")
        }
        "checkout" => forced || !picks() && names_paths(&flags, &git.cwd, site),
        "switch" => forced || flags.has("discard-changes"),
        "restore" => !picks() && (flags.has("W worktree") || !flags.has("S staged")),
        "stash" => among(verb, "clear drop"),
        "branch" => !flags.has("r remotes") && (flags.has("D") || forced && flags.has("d delete")),
        "worktree" => verb == "remove" && forced,
        "submodule" => among(verb, "deinit update") && forced,
        "rm" => forced && !flags.has("cached n dry-run"),
        "checkout-index" => forced && !flags.has("prefix"),
        "read-tree" => flags.has("reset") && flags.has("u"),
        "update-ref" if flags.operands.len() > 1 && !flags.has("d") => {
            verb.strip_prefix("refs/heads/").is_some_and(|name| is_branch(name, site))
        }
        "update-ref" => flags.has("d") && (verb.starts_with("refs/heads/") || verb == "refs/stash"),
        "reflog" => among(verb, "expire delete drop") && !flags.has("n dry-run"),
        "gc" => flags.value("prune").is_some_and(|age| among(&age.text, "now all")),
        "prune" => !flags.has("n dry-run"),
        _ => false,
    };
    // Another work tree may be anywhere.
    let stays_here = !git.redirected && git.subcommand != "worktree";
    (discards && !git.asks_for_help() && !(stays_here && is_disposable(&git.cwd, site)))
        .then(|| Finding::about("Work is thrown away by this", &format!("git {}", git.subcommand)))
}

/// Whether a branch of this name may have commits to lose.
fn is_branch(name: &str, site: &Site) -> bool {
    let git = format!("{}/.git", site.folders().workspace);
    let packed = || site.text(&format!("{git}/packed-refs")).unwrap_or_default();
    among(name, "main master trunk develop")
        || site.metadata(&format!("{git}/refs/heads/{name}")).is_some()
        || packed().contains(&format!(" refs/heads/{name}\n"))
}

/// Whether the repository around `folder` holds nobody's work but the agent's: one that was made
/// for its job, or that it has put in a temporary folder.
fn is_disposable(folder: &str, site: &Site) -> bool {
    let folder = site.places("/", &Arg::new(folder), true).swap_remove(0).real;
    if site::within(&folder, &site.folders().workspace) {
        return site.context.own_repository && !folder.contains(UNKNOWN);
    }
    // A linked work tree has a file there, and shares its branches and stash with the user's.
    let linked = |top: &Path| {
        site.metadata(&top.join(".git").to_string_lossy()).is_some_and(|found| found.is_file())
    };
    site.is_scratch(&folder) && !Path::new(&folder).ancestors().any(linked)
}

/// Whether `git checkout` is given files to overwrite rather than a branch to switch to.
fn names_paths(flags: &Flags, cwd: &str, site: &Site) -> bool {
    if flags.has("b B orphan t track detach") {
        return false;
    }
    match (flags.separator, flags.operands.as_slice()) {
        _ if flags.has("pathspec-from-file") => true,
        (Some(before), all) => all.len() > before,
        (None, [one]) => {
            let text = one.text.as_str();
            let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
            // No branch can be named like the first three.
            text.starts_with(['.', '/', ':'])
                || text.ends_with('/')
                || text.contains(['*', '?', '['])
                || among(
                    extension,
                    "rs py ts tsx jsx go c h cpp java rb md json toml yml yaml lock txt",
                )
                || site.metadata(&site::join(cwd, text)).is_some_and(|found| {
                    let branch = format!("{}/.git/refs/heads/{text}", site.folders().workspace);
                    found.is_file() || site.metadata(&branch).is_none()
                })
        }
        (None, all) => all.len() > 1,
    }
}
