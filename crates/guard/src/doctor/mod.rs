//! Finding the ways in which a hook that is written down is not the guard that its user expects.

mod trial;
mod verification;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use longrein_hooks::{Dialect, Entry, EventKind, Root, Scope, Switch};
use serde::Serialize;

use crate::Site;
use crate::ledger::Ledger;
use crate::rules::Rules;
use crate::site::read_text;
pub use trial::{Observed, Trial};
pub use verification::Verification;

/// What kind of thing is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A CLI runs the guard more than once for each call.
    Duplicate,
    /// A CLI still runs the guard, though it is not installed there.
    Leftover,
    /// A setting turns the CLI's hooks off.
    TurnedOff,
    /// The program that a hook starts is not there.
    MissingProgram,
    /// The guard is in a file that the CLI cannot read, or is not hooked before a tool.
    NotLoaded,
    /// A `longrein.toml` cannot be used, so every call is stopped.
    BrokenRules,
    /// There is no hook to verify.
    NotInstalled,
    /// The real CLI did not run a hook that is installed, most often for want of trust.
    Skipped,
    /// The hook ran, and so did the call that it had to stop.
    NotStopped,
    /// A harmless call did not run, or the CLI ended early, so nothing is proven.
    Unproven,
    /// An earlier release wrote the hook's line.
    Outdated,
    /// The hooks were installed, and something other than `hooks uninstall` took them out.
    Removed,
}

/// Something wrong with the hooks, and how to put it right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of thing it is.
    pub kind: FindingKind,
    /// The CLI that it affects; `None` for all of them.
    pub provider: Option<Dialect>,
    /// The file at fault.
    pub path: PathBuf,
    /// What is wrong, as a sentence.
    pub problem: String,
    /// What to do, as a sentence.
    pub fix: String,
}

impl Finding {
    /// Whether the guard works all the same.
    pub fn is_harmless(&self) -> bool {
        match self.kind {
            FindingKind::Duplicate | FindingKind::Leftover => true,
            FindingKind::Outdated => self.provider != Some(Dialect::Cursor),
            _ => false,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {} {}", self.path.display(), self.problem, self.fix)
    }
}

/// All that is wrong with the hooks at `site`, as far as files show. It runs and writes nothing.
///
/// Whether a CLI trusts a hook cannot be seen from here; only running the CLI shows that.
pub fn findings(site: &Site) -> Vec<Finding> {
    let mut all: Vec<_> = Dialect::ALL
        .iter()
        .flat_map(|&dialect| {
            let files = hook_files(site, dialect);
            // Hooks that a CLI would pick up from another's files matter only if it is in use.
            let folder =
                if dialect == Dialect::VsCode { (Root::Home, ".vscode") } else { (Root::Cli, "") };
            let in_use = site.locate(dialect, folder).exists()
                || files.iter().any(|file| file.belongs_to(dialect));
            if in_use { examine(site, dialect, &files) } else { Vec::new() }
        })
        .collect();
    all.extend(removed(site));
    all.extend(broken_rules(site));
    all
}

/// CLIs, their updaters and dotfile managers rewrite settings files, and drop what they do not know.
fn removed(site: &Site) -> Vec<Finding> {
    let ledger = Ledger::read(&site.places).unwrap_or_default();
    let mut found: Vec<Finding> = Vec::new();
    for (dialect, scope) in installs() {
        let Some(file) = dialect.hook_file(scope) else { continue };
        let path = site.locate(dialect, file);
        if !ledger.expects_hooks(&path) || found.iter().any(|finding| finding.path == path) {
            continue;
        }
        let Ok(text) = read_text(&path) else { continue };
        let text = text.unwrap_or_default();
        let entries = Entry::find_all(&text);
        if entries.map_or(!text.contains("longrein"), |entries| entries.is_empty()) {
            found.push(Finding {
                kind: FindingKind::Removed,
                provider: Some(dialect),
                path,
                problem: format!("The guard was installed here for {dialect}, and is gone."),
                fix: format!(
                    "Run {}, or {} if you removed it.",
                    command("install", dialect, scope),
                    command("uninstall", dialect, scope)
                ),
            });
        }
    }
    found
}

fn installs() -> impl Iterator<Item = (Dialect, Scope)> {
    Dialect::ALL.iter().flat_map(|&dialect| Scope::ALL.iter().map(move |&scope| (dialect, scope)))
}

fn broken_rules(site: &Site) -> Option<Finding> {
    Rules::load(site, None, &site.workspace).broken.map(|error| Finding {
        kind: FindingKind::BrokenRules,
        provider: None,
        problem: format!(
            "The guard clears no call while this is broken: {}.",
            error.problem.trim_end_matches(['.', '\n'])
        ),
        path: error.path,
        fix: "Repair the file, then run `longrein check --examples`.".into(),
    })
}

/// What to tell someone who has just installed or uninstalled for `dialect`.
pub(crate) fn after_change(site: &Site, dialect: Dialect, installed: bool) -> Vec<String> {
    let files = hook_files(site, dialect);
    if installed {
        return examine(site, dialect, &files).iter().map(Finding::to_string).collect();
    }
    let note = |file: &HookFile| {
        format!(
            "{dialect} can still run the guard from {}. {}",
            file.path.display(),
            file.removal(dialect)
        )
    };
    files.iter().map(note).collect()
}

/// A file that a CLI takes hooks from, with longrein's among them.
struct HookFile {
    path: PathBuf,
    text: String,
    entries: Result<Vec<Entry>, String>,
    /// The install that writes this file, if any does.
    owner: Option<(Dialect, Scope)>,
}

impl HookFile {
    fn belongs_to(&self, dialect: Dialect) -> bool {
        self.owner.is_some_and(|(owner, _)| owner == dialect)
    }

    fn command(&self, verb: &str) -> Option<String> {
        self.owner.map(|(dialect, scope)| command(verb, dialect, scope))
    }

    /// How to keep `dialect` from running this file's hooks.
    fn removal(&self, dialect: Dialect) -> String {
        match self.owner.zip(self.command("uninstall")) {
            Some(((owner, _), command)) if owner != dialect => {
                format!("{owner} needs it there; if you no longer use that, run {command}.")
            }
            Some((_, command)) => format!("To remove it from there, run {command}."),
            None => "To remove it, delete the `longrein hook` entries from that file.".into(),
        }
    }

    fn renewal(&self) -> String {
        match self.command("install") {
            Some(command) => format!("run {command}"),
            None => "correct the entry".into(),
        }
    }
}

fn command(verb: &str, dialect: Dialect, scope: Scope) -> String {
    format!("`longrein hooks {verb} --provider {} --scope {} --apply`", dialect.id(), scope.id())
}

fn hook_files(site: &Site, dialect: Dialect) -> Vec<HookFile> {
    let mut paths: Vec<PathBuf> = Vec::new();
    for &source in dialect.sources() {
        let path = site.locate(dialect, source);
        let found = if source.1.ends_with('/') { json_files_in(&path) } else { vec![path] };
        // In the home folder, a repository's files are the user's own.
        paths.extend(found.into_iter().filter(|path| !paths.contains(path)).collect::<Vec<_>>());
    }
    let read = |path: PathBuf| {
        let text = read_text(&path).ok()??;
        let entries = Entry::find_all(&text).map_err(|error| error.to_string());
        let ours = entries.as_ref().map_or(text.contains("longrein"), |found| !found.is_empty());
        let owner = installs().find(|&(owner, scope)| {
            owner.hook_file(scope).is_some_and(|file| site.locate(owner, file) == path)
        });
        ours.then_some(HookFile { path, text, entries, owner })
    };
    paths.into_iter().filter_map(read).collect()
}

fn json_files_in(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        listed.filter(|it| it.extension().is_some_and(|e| e == "json")).collect();
    files.sort();
    files
}

fn examine(site: &Site, dialect: Dialect, files: &[HookFile]) -> Vec<Finding> {
    use FindingKind::*;
    let mut found = Vec::new();
    let mut report = |kind, path: &Path, problem: String, fix: String| {
        found.push(Finding { kind, provider: Some(dialect), path: path.into(), problem, fix });
    };
    let mut guarding: Vec<&HookFile> = Vec::new();
    for file in files {
        let entries = match (&file.entries, dialect.ignores_file(&file.text)) {
            (Ok(entries), None) => entries,
            (Ok(_), Some(cause)) => {
                let problem = format!(
                    "{dialect} ignores this file, and the guard in it, because it has {cause}."
                );
                report(NotLoaded, &file.path, problem, "Save it as plain JSON.".into());
                continue;
            }
            (Err(cause), _) => {
                let problem = format!("{dialect} may not load the guard from this file: {cause}.");
                report(NotLoaded, &file.path, problem, "Repair the file.".into());
                continue;
            }
        };
        if let Some(entry) = entries.iter().find(|it| site.find_program(&it.program).is_none()) {
            let (problem, fix) = match entry.program.contains('/') {
                true => ("is not there", format!("To name this longrein, {}.", file.renewal())),
                false => (
                    "is not on PATH",
                    "Put longrein on the PATH of everyone who works here.".into(),
                ),
            };
            let problem =
                format!("The hook of {dialect} starts `{}`, which {problem}.", entry.program);
            report(MissingProgram, &file.path, problem, fix);
        }
        let affected = file.belongs_to(dialect) || dialect == Dialect::Cursor;
        if affected && entries.iter().any(|entry| entry.outdated) {
            let problem = "An earlier longrein wrote this hook. It blocks every call in Cursor's \
                           CLI, and none if the program is an empty file.";
            report(
                Outdated,
                &file.path,
                problem.into(),
                format!("To renew it, {}.", file.renewal()),
            );
        }
        let before = entries.iter().filter(|entry| entry.event == EventKind::BeforeTool);
        guarding.extend(before.clone().map(|_| file));
        if before.count() == 0 {
            let problem = format!("{dialect} runs longrein from this file, but not before a tool.");
            report(NotLoaded, &file.path, problem, format!("To guard it, {}.", file.renewal()));
        }
    }
    // The CLI's own install is the one to keep, so the others are named.
    guarding.sort_by_key(|file| !file.belongs_to(dialect));
    if let [first, others @ ..] = &guarding[..] {
        if first.owner.is_some_and(|(owner, _)| owner != dialect) {
            let problem = format!(
                "{dialect} can run the guard from this file, though it is not installed for it."
            );
            report(Leftover, &first.path, problem, first.removal(dialect));
        }
        for file in others {
            let problem = format!(
                "{dialect} can run the guard twice: from here and from {}.",
                first.path.display()
            );
            report(Duplicate, &file.path, problem, file.removal(dialect));
        }
    }
    for switch in dialect.switches().iter().filter(|_| !files.is_empty()) {
        let path = site.locate(dialect, switch.file);
        if is_off(switch, &path) == Some(true) {
            let problem = format!(
                "`{}` is {}, which turns off the hooks of {dialect}, the guard included.",
                switch.key, switch.off
            );
            report(TurnedOff, &path, problem, "Remove that setting.".into());
        }
    }
    found.dedup();
    found
}

fn is_off(switch: &Switch, path: &Path) -> Option<bool> {
    let text = read_text(path).ok()??;
    if path.extension()? == "toml" {
        return Some(switch.is_off_in(&toml::from_str(&text).ok()?));
    }
    switch.is_off_in_json(&text).ok()
}
