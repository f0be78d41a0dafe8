//! The command and path patterns of users' rules and exceptions.

use super::Finding;
use crate::arg::Arg;
use crate::config::ExceptionConfig;
use crate::effects::git::Git;
use crate::event::{Command, Event, Use};
use crate::site::{self, Place, Site};
use crate::{RuleConfig, glob};

/// A program and words, each of which may hold wildcards.
#[derive(Debug, Clone)]
struct Pattern {
    program: String,
    words: Vec<String>,
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        let words = shlex::split(text).ok_or(format!("`{text}` has an unclosed quote"))?;
        if words.iter().any(|word| matches!(word.as_str(), "|" | "||" | "&&" | ";" | ">" | "<")) {
            return Err(format!(
                "`{text}` is more than one command; name one program and its words"
            ));
        }
        let (program, words) = words.split_first().ok_or("a command is empty")?;
        Ok(Self { program: Arg::new(program).program(), words: words.to_vec() })
    }

    fn parse_all(texts: &[String]) -> Result<Vec<Self>, String> {
        texts.iter().map(|text| Self::parse(text)).collect()
    }

    /// A rule reads broadly: its words in order with anything between, its flags anywhere.
    fn found_in(&self, command: &Command) -> bool {
        if !glob::fits(&self.program, command.program) {
            return false;
        }
        let is_flag = |word: &str| word.len() > 1 && word.starts_with('-');
        let (flags, words): (Vec<_>, Vec<_>) = self.words.iter().partition(|word| is_flag(word));
        // Git's grammar is known, so a commit message is never taken for a subcommand.
        let git = Git::read(command);
        let operands: Vec<&str> = match &git {
            Some(git) if words.first().is_some_and(|first| !glob::fits(first, git.subcommand)) => {
                return false;
            }
            Some(git) => {
                let operands = git.flags().operands.into_iter().map(|arg| arg.text.as_str());
                std::iter::once(git.subcommand).chain(operands).collect()
            }
            None => command.args.iter().map(|arg| arg.text.as_str()).collect(),
        };
        let mut operands = operands.into_iter();
        words.iter().all(|word| operands.any(|operand| glob::fits(word, operand)))
            && flags.iter().all(|flag| has_flag(command.args, flag))
    }

    /// An exception reads narrowly: the whole command, word for word.
    fn is(&self, command: &[Arg]) -> bool {
        let Some((program, args)) = command.split_first() else { return false };
        let fits = |(word, arg): (&String, &Arg)| {
            // A wildcard must not let in a flag, a forced refspec or a way out of a folder.
            let widens = arg.text.starts_with(['-', '+', ':']) && word.starts_with(['*', '?'])
                || arg.text.split('/').any(|name| name == "..");
            *word == arg.text || arg.is_known() && !widens && glob::fits(word, &arg.text)
        };
        self.program == program.program()
            && self.words.len() == args.len()
            && self.words.iter().zip(args).all(fits)
    }
}

fn has_flag(args: &[Arg], flag: &str) -> bool {
    let given = || args.iter().map(|arg| arg.text.as_str());
    let letters = |text: &str| {
        text.starts_with('-')
            && text.len() > 1
            && text[1..].bytes().all(|b| b.is_ascii_alphabetic())
    };
    given().any(|arg| glob::fits(flag, arg) || arg.split_once('=').is_some_and(|(name, _)| name == flag))
        || flag.split_once('=').is_some_and(|(name, value)| {
            args.windows(2).any(|pair| pair[0].text == name && glob::fits(value, &pair[1].text))
        })
        // A longer word with one dash, such as `-auto`, is a name rather than a group of letters.
        || letters(flag) && flag.len() <= 4
            && flag[1..].chars().all(|c| given().any(|arg| letters(arg) && arg.len() <= 6 && arg.contains(c)))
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

fn check_paths(patterns: &[String]) -> Result<Vec<String>, String> {
    match patterns
        .iter()
        .find(|pattern| pattern.trim().is_empty() || pattern.contains(['{', '\\', '$']))
    {
        Some(bad) => Err(format!(
            "path `{bad}` is empty or holds `{{`, `\\` or `$`; use `/`, `~/`, `*` and `**`, one pattern an entry"
        )),
        None => Ok(patterns.to_vec()),
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Custom {
    commands: Vec<Pattern>,
    reads: Vec<String>,
    writes: Vec<String>,
}

impl Custom {
    pub(crate) fn new(rule: &RuleConfig) -> Result<Self, String> {
        if rule.commands.is_empty() && rule.reads.is_empty() && rule.writes.is_empty() {
            return Err("it matches nothing; give it `commands`, `reads` or `writes`".into());
        }
        Ok(Self {
            commands: Pattern::parse_all(&rule.commands)?,
            reads: check_paths(&rule.reads)?,
            writes: check_paths(&rule.writes)?,
        })
    }

    pub(crate) fn check(&self, event: Event, site: &Site) -> Option<Finding> {
        let (place, patterns, change) = match event {
            Event::Run(command) => {
                let found = self.commands.iter().any(|pattern| pattern.found_in(command));
                return found.then(|| Finding::about("This runs", command.program));
            }
            Event::File(place, change @ Use::Read) => (place, &self.reads, change),
            Event::File(place, change) => (place, &self.writes, change),
            Event::UnseenCode | Event::ShownCredential => return None,
        };
        let goes_with_folder = |pattern: &str| {
            let folders = site.folders();
            let full = match pattern.strip_prefix("~/") {
                Some(rest) => site::join(&folders.home, rest),
                None => site::join(&folders.workspace, pattern),
            };
            change.takes_contents() && pattern.contains('/') && site::within(&full, &place.real)
        };
        let found = patterns
            .iter()
            .any(|p| place.either(|path| covers(p, path, site)) || goes_with_folder(p));
        let verb = if matches!(change, Use::Read) { "This reads" } else { "This changes" };
        found.then(|| Finding::about(verb, &place.path))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Exception {
    commands: Vec<Pattern>,
    paths: Vec<String>,
}

impl Exception {
    pub(crate) fn new(exception: &ExceptionConfig) -> Result<Self, String> {
        if exception.commands.is_empty() && exception.paths.is_empty() {
            return Err("give it `commands` or `paths`, or set the rule's level to \"off\"".into());
        }
        Ok(Self {
            commands: Pattern::parse_all(&exception.commands)?,
            paths: check_paths(&exception.paths)?,
        })
    }

    pub(crate) fn excuses(&self, command: &[Arg], place: Option<&Place>, site: &Site) -> bool {
        let fits = |pattern: &String| place.is_some_and(|place| covers(pattern, &place.real, site));
        (self.commands.is_empty() || self.commands.iter().any(|pattern| pattern.is(command)))
            && (self.paths.is_empty() || self.paths.iter().any(fits))
    }
}
