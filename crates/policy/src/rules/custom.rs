//! Rules and exceptions that are written as data: a user's, and the packs'.

use std::sync::OnceLock;

use super::pattern::{self, Choice, Pattern};
use super::{Finding, statements};
use crate::arg::{Arg, Flags};
use crate::config::ExceptionConfig;
use crate::event::{Command, Event, Use};
use crate::site::{self, Place, Site};
use crate::{RuleConfig, glob};

/// Patterns of which the last that fits decides, as in `.gitignore`: one with `!` takes a match back.
#[derive(Debug, Clone)]
struct List<T>(Vec<(T, bool)>);

impl<T> List<T> {
    fn parse(texts: &[String], parse: impl Fn(&str) -> Result<T, String>) -> Result<Self, String> {
        let entry = |text: &String| {
            let negated = text.strip_prefix('!').filter(|rest| !rest.trim().is_empty());
            Ok((parse(negated.unwrap_or(text))?, negated.is_some()))
        };
        texts.iter().map(entry).collect::<Result<_, String>>().map(Self)
    }

    /// `fits` is also told whether the pattern has a `!`.
    fn matches(&self, fits: impl Fn(&T, bool) -> bool) -> bool {
        // Only a pattern that would change the outcome so far is tried.
        self.0.iter().fold(false, |found, (pattern, negated)| {
            if found == *negated && fits(pattern, *negated) { !found } else { found }
        })
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Debug, Clone)]
enum CommandPattern {
    Parsed(Pattern),
    /// A pack's, which names its programs in full and is parsed only when one of them runs.
    Packed(&'static str, OnceLock<Pattern>),
}

impl List<CommandPattern> {
    fn of_commands(texts: &[String]) -> Result<Self, String> {
        Self::parse(texts, |text| Pattern::parse(text).map(CommandPattern::Parsed))
    }

    fn packed(texts: &[&'static str]) -> Self {
        let entry = |text: &&'static str| {
            let pattern = CommandPattern::Packed(text.trim_start_matches('!'), OnceLock::new());
            (pattern, text.starts_with('!'))
        };
        Self(texts.iter().map(entry).collect())
    }

    fn found_in(&self, command: &Command) -> bool {
        self.matches(|pattern, negated| {
            let pattern = match pattern {
                CommandPattern::Parsed(pattern) => pattern,
                CommandPattern::Packed(text, parsed) => {
                    if parsed.get().is_none() && !negated && !text.contains(command.program) {
                        return false;
                    }
                    parsed.get_or_init(|| Pattern::parse(text).expect("the tests load every pack"))
                }
            };
            pattern.found_in(command, negated)
        })
    }
}

/// As in `.gitignore`, a pattern without a slash is a name at any depth.
fn covers(pattern: &str, path: &str, site: &Site) -> bool {
    let folders = site.folders();
    let below = |folder: &str, pattern: &str| {
        site::within(path, folder)
            && glob::covers(pattern, &path[folder.trim_end_matches('/').len()..])
    };
    match pattern.strip_prefix("~/") {
        Some(rest) => below(&folders.home, rest),
        None if pattern.starts_with('/') || pattern.starts_with("**/") => {
            glob::covers(pattern, path)
        }
        None if pattern.starts_with("../") => {
            glob::covers(&site::join(&folders.workspace, pattern), path)
        }
        None if pattern.trim_end_matches('/').contains('/') => {
            below(&folders.workspace, pattern.trim_start_matches("./"))
        }
        None => {
            below(&folders.workspace, &format!("**/{pattern}"))
                || glob::fits(pattern, site::name(path))
        }
    }
}

fn path_pattern(pattern: &str) -> Result<String, String> {
    if pattern.trim().is_empty() || pattern.contains(['{', '\\', '$']) {
        return Err(format!(
            "path `{pattern}` is empty or holds `{{`, `\\` or `$`; use `/`, `~/`, `*` and `**`, one pattern an entry"
        ));
    }
    Ok(pattern.to_owned())
}

#[derive(Debug, Clone)]
pub(crate) struct Custom {
    commands: List<CommandPattern>,
    statements: List<Choice>,
    fed_by: List<CommandPattern>,
    reads: List<String>,
    writes: List<String>,
    overwrites: List<String>,
    outside_workspace: bool,
}

impl Custom {
    pub(crate) fn new(rule: &RuleConfig) -> Result<Self, String> {
        let subjects = [&rule.commands, &rule.reads, &rule.writes, &rule.overwrites];
        if subjects.iter().all(|list| list.is_empty()) {
            return Err("it matches nothing; give it `commands`, `reads` or `writes`".into());
        }
        if rule.commands.is_empty() && !(rule.statements.is_empty() && rule.fed_by.is_empty()) {
            return Err("`statements` and `fed-by` narrow `commands`; give it those too".into());
        }
        Self::parse(rule)
    }

    /// A pack's rule, whose `commands` and `fed-by` are given apart.
    pub(super) fn packed(
        rule: &RuleConfig,
        commands: &[&'static str],
        fed_by: &[&'static str],
    ) -> Self {
        let rest = Self::parse(rule).expect("the tests load every pack");
        Self { commands: List::packed(commands), fed_by: List::packed(fed_by), ..rest }
    }

    fn parse(rule: &RuleConfig) -> Result<Self, String> {
        Ok(Self {
            commands: List::of_commands(&rule.commands)?,
            statements: List::parse(&rule.statements, |text| Choice::parse(&text.to_lowercase()))?,
            fed_by: List::of_commands(&rule.fed_by)?,
            reads: List::parse(&rule.reads, path_pattern)?,
            writes: List::parse(&rule.writes, path_pattern)?,
            overwrites: List::parse(&rule.overwrites, path_pattern)?,
            outside_workspace: rule.outside_workspace,
        })
    }

    pub(crate) fn check(&self, event: Event, site: &Site) -> Option<Finding> {
        match event {
            // Its paths may be those of another machine.
            Event::Implied(_) if self.outside_workspace => None,
            Event::Run(command) | Event::Implied(command) => {
                self.matches(command, site).then(|| Finding::about("This runs", command.program))
            }
            Event::File(place, change) => self.check_file(place, change, site),
            _ => None,
        }
    }

    fn matches(&self, command: &Command, site: &Site) -> bool {
        let listed = |text: &str| self.statements.matches(|choice, _| choice.fits(text));
        self.commands.found_in(command)
            && (self.statements.is_empty() || statements::any(command, listed))
            && (self.fed_by.is_empty() || self.is_fed(command))
            && (!self.outside_workspace || reaches_outside(command, site))
    }

    fn is_fed(&self, command: &Command) -> bool {
        // The words of one output share their printer, which is tried once.
        let runs = command.args.chunk_by(|one, next| one.has_printer_of(next));
        runs.flat_map(|run| run[0].printers()).any(|argv| {
            let program = argv[0].program();
            self.fed_by.found_in(&Command { program: &program, args: &argv[1..], ..*command })
        })
    }

    fn check_file(&self, place: &Place, change: &Use, site: &Site) -> Option<Finding> {
        if self.outside_workspace && !site.is_outside(&place.real) {
            return None;
        }
        let goes_with_folder = |pattern: &str| {
            let folders = site.folders();
            let full = match pattern.strip_prefix("~/") {
                Some(rest) => site::join(&folders.home, rest),
                None => site::join(&folders.workspace, pattern),
            };
            pattern.contains('/') && site::within(&full, &place.real)
        };
        let listed = |list: &List<String>| {
            list.matches(|pattern, negated| {
                place.either(|path| covers(pattern, path, site))
                    || !negated && change.takes_contents() && goes_with_folder(pattern)
            })
        };
        let verb = match change {
            Use::Read => listed(&self.reads).then_some("This reads")?,
            _ if listed(&self.writes) => "This changes",
            Use::Write(_) | Use::Remove { .. } | Use::Move if listed(&self.overwrites) => {
                "This replaces or removes"
            }
            _ => return None,
        };
        Some(Finding::about(verb, &place.path))
    }
}

/// Whether an operand is a path outside the workspace. A plain word such as a mode or an owner
/// counts only in last place, or if there is such a file.
fn reaches_outside(command: &Command, site: &Site) -> bool {
    let operands = Flags::read(command.args, "").operands;
    operands.iter().enumerate().any(|(at, operand)| {
        let place = site.places(command.scope.cwd(), &Arg::new(&operand.text), true).swap_remove(0);
        let is_path = || {
            at + 1 == operands.len()
                || operand.text.contains('/')
                || site.metadata(&place.real).is_some()
        };
        site.is_outside(&place.real) && is_path()
    })
}

#[derive(Debug, Clone)]
pub(crate) struct Exception {
    commands: Vec<Vec<String>>,
    paths: Vec<String>,
}

impl Exception {
    pub(crate) fn new(exception: &ExceptionConfig) -> Result<Self, String> {
        if exception.commands.is_empty() && exception.paths.is_empty() {
            return Err("give it `commands` or `paths`, or set the rule's level to \"off\"".into());
        }
        Ok(Self {
            commands: exception
                .commands
                .iter()
                .map(|text| pattern::split(text))
                .collect::<Result<_, _>>()?,
            paths: exception
                .paths
                .iter()
                .map(|text| path_pattern(text))
                .collect::<Result<_, _>>()?,
        })
    }

    pub(crate) fn excuses(&self, command: &[Arg], place: Option<&Place>, site: &Site) -> bool {
        let fits = |pattern: &String| place.is_some_and(|place| covers(pattern, &place.real, site));
        (self.commands.is_empty() || self.commands.iter().any(|words| is_whole(words, command)))
            && (self.paths.is_empty() || self.paths.iter().any(fits))
    }
}

/// An exception reads narrowly: the whole command, word for word.
fn is_whole(words: &[String], command: &[Arg]) -> bool {
    let fits = |(word, arg): (&String, &Arg)| {
        // A wildcard must not let in a flag, a forced refspec or a way out of a folder.
        let widens = arg.text.starts_with(['-', '+', ':']) && word.starts_with(['*', '?'])
            || arg.text.split('/').any(|name| name == "..");
        *word == arg.text || arg.is_known() && !widens && glob::fits(word, &arg.text)
    };
    words.len() == command.len()
        && Arg::new(&words[0]).program() == command[0].program()
        && words.iter().zip(command).skip(1).all(fits)
}
