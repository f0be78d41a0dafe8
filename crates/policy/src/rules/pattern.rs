//! A rule's pattern for one command.

use crate::arg::{Arg, among};
use crate::effects::git::Git;
use crate::event::Command;
use crate::{braces, glob, syntax};

/// How many of the arguments that fit a word are tried as that word.
const MAX_TRIES: usize = 8;

/// The globs that one word of a pattern stands for.
#[derive(Debug, Clone)]
pub(super) struct Choice(Vec<String>);

impl Choice {
    pub(super) fn parse(word: &str) -> Result<Self, String> {
        let all = braces::expand(word);
        all.map(Self).ok_or_else(|| format!("`{word}` has too many alternatives; split it up"))
    }

    pub(super) fn fits(&self, text: &str) -> bool {
        self.0.iter().any(|glob| glob::fits(glob, text))
    }
}

#[derive(Debug, Clone)]
struct Word {
    choice: Choice,
    /// Written `^word`: only flags and their values stand between it and the word before.
    adjacent: bool,
}

/// A rule reads broadly: its words in order with anything between, its flags anywhere.
#[derive(Debug, Clone)]
pub(super) struct Pattern {
    variables: Vec<(String, Choice)>,
    program: Choice,
    words: Vec<Word>,
    flags: Vec<Choice>,
}

/// The words of `text`, which must be one command.
pub(super) fn split(text: &str) -> Result<Vec<String>, String> {
    let words = shlex::split(text).ok_or_else(|| format!("`{text}` has an unclosed quote"))?;
    if words.iter().any(|word| matches!(word.as_str(), "|" | "||" | "&&" | ";" | ">" | "<")) {
        return Err(format!("`{text}` is more than one command; name one program and its words"));
    }
    if words.is_empty() {
        return Err("a command is empty".into());
    }
    Ok(words)
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let written = split(text)?;
        let mut rest = written.as_slice();
        let mut variables = Vec::new();
        while let [first, _, ..] = rest
            && let Some((name, value)) = first.split_once('=')
            && syntax::is_name(name)
        {
            variables.push((name.to_owned(), Choice::parse(value)?));
            rest = &rest[1..];
        }
        let names = Choice::parse(&rest[0])?.0;
        let program = Choice(names.into_iter().map(|name| Arg::new(name).program()).collect());
        let (mut words, mut flags) = (Vec::new(), Vec::new());
        for word in &rest[1..] {
            let bare = word.strip_prefix('^').filter(|bare| !bare.is_empty());
            let mut choice = Choice::parse(bare.unwrap_or(word))?;
            let all_flags = choice.0.iter().all(|glob| is_flag(glob));
            // An argument may hold braces or `^` itself, as awk's program or git's revisions do.
            if choice.0[0] != *word {
                choice.0.push(word.clone());
            }
            if all_flags {
                flags.push(choice);
            } else {
                words.push(Word { choice, adjacent: bare.is_some() });
            }
        }
        Ok(Self { variables, program, words, flags })
    }

    /// A pattern that `excuses` a command is not met by `--dry-run=false`.
    pub(super) fn found_in(&self, command: &Command, excuses: bool) -> bool {
        let has_flag =
            |choice: &Choice| choice.0.iter().any(|flag| has_flag(command.args, flag, excuses));
        self.program.fits(command.program)
            && self.has_words(command)
            && self.flags.iter().all(has_flag)
            && self.variables.iter().all(|(name, value)| has_variable(command, name, value))
    }

    fn has_words(&self, command: &Command) -> bool {
        // Git's grammar is known, so a commit message is never taken for a subcommand.
        if let Some(git) = Git::read(command) {
            return self.has_git_words(&git);
        }
        in_order(&self.words, command.args)
    }

    fn has_git_words(&self, git: &Git) -> bool {
        let Some((first, words)) = self.words.split_first() else { return true };
        if !first.choice.fits(git.subcommand) {
            return false;
        }
        let (flags, pushes) = (git.flags(), git.subcommand == "push");
        let mut operands = flags.operands.iter().map(|operand| operand.text.as_str());
        words.iter().enumerate().all(|(at, Word { choice, .. })| {
            operands
                .any(|operand| choice.fits(operand) || pushes && choice.fits(pushed_to(operand)))
                || pushes && at == 1 && flags.has("all branches mirror")
        })
    }
}

fn in_order(words: &[Word], args: &[Arg]) -> bool {
    let Some((word, later)) = words.split_first() else { return true };
    let reach = if word.adjacent { adjacent(args) } else { args.len() };
    let is_it = |at: &usize| {
        !(word.adjacent && is_flag(&args[*at].text)) && word.choice.fits(&args[*at].text)
    };
    // The first place is the best, unless the next word must follow on from it.
    let tries = if later.first().is_some_and(|next| next.adjacent) { MAX_TRIES } else { 1 };
    (0..reach).filter(is_it).take(tries).any(|at| in_order(later, &args[at + 1..]))
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// How many of `args` could be the first operand. What follows a flag may be that flag's value.
fn adjacent(args: &[Arg]) -> usize {
    let mut may_be_value = false;
    for (at, arg) in args.iter().enumerate() {
        let is_option = arg.text.starts_with(['-', '+']);
        if !is_option && !may_be_value {
            return at + 1;
        }
        may_be_value = is_flag(&arg.text) && !arg.text.contains('=');
    }
    args.len()
}

/// The branch that a refspec changes on the remote.
fn pushed_to(refspec: &str) -> &str {
    let target = refspec.rsplit(':').next().unwrap_or(refspec).trim_start_matches('+');
    target.strip_prefix("refs/heads/").or(target.strip_prefix("heads/")).unwrap_or(target)
}

/// `make` and `rake` take variables as arguments too.
fn has_variable(command: &Command, name: &str, value: &Choice) -> bool {
    let mut args = command.args.iter().rev();
    let given = args.find_map(|arg| arg.text.strip_prefix(name)?.strip_prefix('='));
    let set = || command.scope.get(name).map(|value| value.text.as_str());
    given.or_else(set).is_some_and(|text| value.fits(text))
}

fn has_flag(args: &[Arg], flag: &str, excuses: bool) -> bool {
    let given = || args.iter().map(|arg| arg.text.as_str());
    let letters = |text: &str| is_flag(text) && text[1..].bytes().all(|b| b.is_ascii_alphabetic());
    let has_value = |arg: &str| {
        arg.split_once('=').is_some_and(|(name, value)| {
            name == flag && !(excuses && among(value, "false none 0 no"))
        })
    };
    given().any(|arg| glob::fits(flag, arg) || has_value(arg))
        || flag.split_once('=').is_some_and(|(name, value)| {
            args.windows(2).any(|pair| pair[0].text == name && glob::fits(value, &pair[1].text))
        })
        // A longer word with one dash, such as `-auto`, is a name rather than a group of letters.
        || letters(flag) && flag.len() <= 4
            && flag[1..].chars().all(|c| given().any(|arg| letters(arg) && arg.len() <= 6 && arg.contains(c)))
}
