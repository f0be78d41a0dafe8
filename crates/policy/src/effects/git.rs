//! Git's command line: global options, settings given for one call, and each subcommand's flags.

use crate::arg::{Arg, Flags, among};
use crate::event::Command;
use crate::site;

/// Git reads any number of `GIT_CONFIG_KEY_n`; nobody writes more than a few.
const MAX_ENVIRONMENT_SETTINGS: usize = 64;

pub(crate) struct Git<'a> {
    pub(crate) subcommand: &'a str,
    pub(crate) args: &'a [Arg],
    /// Settings for this call alone, with their keys in lower case.
    pub(crate) config: Vec<(String, String)>,
    pub(crate) cwd: String,
    /// It is told to use another repository or work tree than the one around `cwd`.
    pub(crate) redirected: bool,
}

impl<'a> Git<'a> {
    pub(crate) fn read(command: &Command<'a, '_>) -> Option<Self> {
        if !among(command.program, "git hub") {
            return None;
        }
        let (globals, rest) =
            Flags::leading(command.args, "C c git-dir work-tree namespace config-env attr-source");
        let (subcommand, args) = rest.split_first()?;
        let variable = |name: &str| command.scope.get(name).map(|value| cut(&value.text));
        let pair = |text: &str| {
            let (key, value) = text.split_once('=').unwrap_or((text, "true"));
            (key.to_ascii_lowercase(), value.to_owned())
        };
        let mut config: Vec<_> =
            globals.values("c config-env").map(|setting| pair(&setting.text)).collect();
        config.extend((0..MAX_ENVIRONMENT_SETTINGS).map_while(|n| {
            let key = variable(&format!("GIT_CONFIG_KEY_{n}"))?.to_ascii_lowercase();
            Some((key, variable(&format!("GIT_CONFIG_VALUE_{n}")).unwrap_or_default().to_owned()))
        }));
        let packed = variable("GIT_CONFIG_PARAMETERS").and_then(shlex::split).unwrap_or_default();
        config.extend(packed.iter().map(|setting| pair(setting)));
        let folders = globals.values("C").take(MAX_ENVIRONMENT_SETTINGS);
        let cwd =
            folders.fold(command.scope.cwd().to_owned(), |cwd, to| site::join(&cwd, &to.text));
        let redirected = globals.has("git-dir work-tree")
            || variable("GIT_DIR").or(variable("GIT_WORK_TREE")).is_some();
        Some(Self { subcommand: &subcommand.text, args, config, cwd, redirected })
    }

    pub(crate) fn flags(&self) -> Flags<'a> {
        let valued = match self.subcommand {
            "commit" => {
                "m F C c t message file author date template fixup squash trailer cleanup reuse-message reedit-message pathspec-from-file u? S?"
            }
            "merge" | "pull" | "cherry-pick" | "revert" => {
                "m F s X message file strategy strategy-option S?"
            }
            "rebase" => "x exec s X onto strategy strategy-option S?",
            "am" => "C p S? directory exclude include",
            "push" => "o push-option repo receive-pack exec",
            "clean" => "e exclude",
            "checkout" => "b B orphan",
            "switch" => "c C create orphan",
            "restore" => "s source",
            "stash" | "update-ref" | "tag" => "m message",
            "branch" => "u set-upstream-to",
            "config" => "f file blob type default comment",
            _ => "",
        };
        Flags::read(self.args, valued)
    }

    pub(crate) fn asks_for_help(&self) -> bool {
        self.args.first().is_some_and(|arg| among(&arg.text, "-h --help"))
    }

    /// The key that `git config` stores or removes, and its new value.
    pub(crate) fn config_change(&self) -> Option<(String, String)> {
        if self.subcommand != "config" {
            return None;
        }
        let flags = self.flags();
        let verb = among(flags.operand(0), "set unset remove-section rename-section");
        let at = usize::from(verb);
        let removes = verb || flags.has("unset-all remove-section rename-section");
        let reads = among(flags.operand(0), "get list")
            || flags.has("get-all get-regexp get-urlmatch l list");
        (!reads && (removes || flags.operands.len() > 1))
            .then(|| (flags.operand(at).to_ascii_lowercase(), flags.operand(at + 1).to_owned()))
    }
}

/// A variable is read again for each git command, so a huge one must not count in full.
fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(1024)]
}
