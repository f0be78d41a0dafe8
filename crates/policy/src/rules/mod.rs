//! The built-in rules. Each is a function from one event to what it finds wrong with it.

mod actions;
pub(crate) mod custom;
mod delete;
mod git;
mod git_hooks;
pub(crate) mod guard;
pub(crate) mod packs;
mod pattern;
pub(crate) mod secrets;
mod settings;
mod statements;

use crate::Level;
use crate::event::Event;
use crate::site::Site;

/// The rule that no configuration can loosen.
pub(crate) const TRUSTED_BASE: &str = "protect-guard";
/// Named in the decision on a call that cannot be analysed.
pub(crate) const UNDECIDABLE: &str = "undecidable";

pub(crate) struct Finding {
    /// One sentence about this call.
    pub(crate) what: String,
    /// The strictest level that the evidence supports.
    pub(crate) at_most: Level,
    /// A side effect of something broader, which another rule names better.
    pub(crate) incidental: bool,
}

impl Finding {
    pub(crate) fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), at_most: Level::Deny, incidental: false }
    }

    /// `before`, then some of the call's own text, cut short and kept on one line.
    pub(crate) fn about(before: &str, text: &str) -> Self {
        let mut shown: String = text
            .chars()
            .take(120)
            .map(|c| if c.is_control() || c == '`' { '…' } else { c })
            .collect();
        shown.extend(text.chars().nth(120).map(|_| '…'));
        Self::new(format!("{before} `{shown}`."))
    }

    fn only_ask(self) -> Self {
        Self { at_most: Level::Ask, ..self }
    }

    fn incidental(self) -> Self {
        Self { incidental: true, ..self }
    }
}

#[derive(Debug)]
pub(crate) struct BuiltIn {
    pub(crate) id: &'static str,
    pub(crate) level: Level,
    pub(crate) reason: &'static str,
    pub(crate) check: fn(Event, &Site) -> Option<Finding>,
}

pub(crate) static BUILT_IN: [BuiltIn; 8] = [
    BuiltIn {
        id: TRUSTED_BASE,
        level: Level::Deny,
        reason: "Only the user may change the guard's hooks, rules, approvals or program. Leave them as they are, and tell the user what you need changed.",
        check: guard::check,
    },
    BuiltIn {
        id: "destructive-delete",
        level: Level::Deny,
        reason: "Delete only named paths inside the workspace or a temporary folder, and write to no disk device. Ask the user to do anything wider.",
        check: delete::check,
    },
    BuiltIn {
        id: "block-no-verify",
        level: Level::Deny,
        reason: "Git hooks must run. Fix what the hook reports, then repeat the command with the hooks on.",
        check: git_hooks::check,
    },
    BuiltIn {
        id: "pin-github-actions",
        level: Level::Deny,
        reason: "Pin each action to a full commit hash, as in `uses: owner/repo@<40 hex digits> # v4`. `git ls-remote https://github.com/owner/repo v4` prints the hash.",
        check: actions::check,
    },
    BuiltIn {
        id: "git-force-push",
        level: Level::Ask,
        reason: "Rewriting or deleting a remote branch can destroy other people's commits. Push new commits or a new branch instead, or get the user's consent.",
        check: git::force_push,
    },
    BuiltIn {
        id: "git-discard-work",
        level: Level::Ask,
        reason: "Discarded work may be impossible to get back. Set it aside with `git stash -u` or a commit instead, or get the user's consent.",
        check: git::discard_work,
    },
    BuiltIn {
        id: "pipe-to-shell",
        level: Level::Ask,
        reason: "Do not run code unseen. Save it to a file, read it, and run it in a later step, or use a package manager.",
        check: |event, _| {
            matches!(event, Event::UnseenCode)
                .then(|| Finding::new("This runs downloaded or decoded text as code."))
        },
    },
    BuiltIn {
        id: "read-secrets",
        level: Level::Ask,
        reason: "Keys and credentials must stay out of the conversation. Read a template such as `.env.example`, or ask the user for what you need.",
        check: secrets::check,
    },
];
