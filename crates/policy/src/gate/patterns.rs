//! The patterns of a request's rules.

use std::path::Path;

use crate::arg::Arg;
use crate::{Context, glob, site};

/// Stands for a blank within a word, so that `touch "a b"` is not `touch a b`.
const QUOTED_BLANK: &str = "\u{1}";

/// The most globs that the braces of one pattern expand to.
const MAX_CHOICES: usize = 256;

/// The pattern of a `Bash` rule, in which `*` stands for any text.
#[derive(Debug, Clone)]
pub(super) struct CommandPattern {
    written: String,
    /// Without its quotes, in the form of [`line`].
    words: String,
}

/// A command's words as one text.
pub(super) fn line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| word.replace(' ', QUOTED_BLANK)).collect::<Vec<_>>().join(" ")
}

impl CommandPattern {
    pub(super) fn new(pattern: &str) -> Self {
        // The splitter would take the rest for a comment.
        let words = shlex::split(pattern).filter(|_| !pattern.contains(" #"));
        let words = match &words {
            Some(words) => line(words.iter().map(String::as_str)),
            None => line(pattern.split_whitespace()),
        };
        Self { written: pattern.into(), words }
    }

    /// Whether it spells out all of `script`, lists and redirections included.
    pub(super) fn is(&self, script: &str) -> bool {
        !self.written.contains('*') && self.written == script.trim()
    }

    pub(super) fn approves(&self, words: &[Arg]) -> bool {
        fits_command(&self.words, &line(words.iter().map(|word| word.text.as_str())))
    }

    /// Whether it is meant for `sh -c` and whatever script follows.
    pub(super) fn names_flag(&self, flag: &str) -> bool {
        self.words.split(' ').nth(1) == Some(flag)
    }

    /// A denial reads broadly: further arguments may follow, and quoting makes no difference.
    pub(super) fn denies(&self, command: &str) -> bool {
        let command = command.replace(QUOTED_BLANK, " ");
        [self.words.replace(QUOTED_BLANK, " "), self.written.clone()].iter().any(|pattern| {
            // Several CLIs write "any arguments" as `:*`.
            let start = pattern.strip_suffix(":*").unwrap_or(pattern);
            fits_command(pattern, &command) || fits_command(&format!("{start} *"), &command)
        })
    }
}

fn fits_command(pattern: &str, command: &str) -> bool {
    fits(pattern, command) || pattern.strip_suffix(" *").is_some_and(|start| fits(start, command))
}

/// Whether `text` fits a pattern whose only wildcard is `*`.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text: &'_ str, piece: &str| text.find(piece).map(|at| at + piece.len());
    inside.is_some_and(|inside| {
        middle
            .split('*')
            .try_fold(inside, |text, piece| Some(&text[after(text, piece)?..]))
            .is_some()
    })
}

/// Whether an `Mcp` pattern names the tool `server__tool`, or its server. Some CLIs spell a `-` in
/// these names as `_`.
pub(super) fn names_tool(pattern: &str, tool: &str) -> bool {
    let (pattern, tool) = (pattern.replace('-', "_"), tool.replace('-', "_"));
    fits(&pattern, &tool) || fits(&format!("{pattern}__*"), &tool)
}

/// The paths that a glob matches, and all that they hold.
#[derive(Debug, Clone)]
pub(super) struct PathPattern {
    /// The folder up to the first wildcard, as written and after links. It is no pattern, whatever
    /// its name holds.
    roots: Vec<String>,
    /// What follows it, for each choice among braces.
    globs: Vec<String>,
}

impl PathPattern {
    pub(super) fn folder(path: &Path) -> Self {
        Self::below(site::join("/", &path.to_string_lossy()), "")
    }

    /// A glob that starts at the workspace, unless it starts with `/` or `~/`.
    pub(super) fn anchored(glob: &str, context: &Context) -> Self {
        let (start, glob) = match glob.strip_prefix("~/") {
            Some(rest) => (&context.home, rest),
            None => (&context.workspace, glob),
        };
        let start = start.to_string_lossy();
        let own = glob.strip_prefix(&*start).filter(|_| site::within(glob, &start));
        let glob = own.map_or(glob, |rest| rest.trim_start_matches('/'));
        let wildcard = glob.find(['*', '?', '[', '{']);
        let fixed = wildcard.map_or(glob.len(), |at| glob[..at].rfind('/').map_or(0, |at| at + 1));
        Self::below(site::join(&start, &glob[..fixed]), &glob[fixed..])
    }

    /// As in `.gitignore`, a glob with no `/` matches at any depth of the workspace.
    pub(super) fn at_any_depth(glob: &str, context: &Context) -> Self {
        match glob.trim_end_matches('/') {
            "" | "." | ".." => Self::anchored(glob, context),
            name if name.contains('/') => Self::anchored(glob, context),
            name => Self::anchored(&format!("**/{name}"), context),
        }
    }

    fn below(root: String, glob: &str) -> Self {
        let real = std::fs::canonicalize(&root).map(|real| real.to_string_lossy().into_owned());
        let roots = real.into_iter().chain([root]).collect();
        let glob = if glob == "**" { "" } else { glob.trim_end_matches("/**") };
        Self { roots, globs: choices(glob) }
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        let roots = self.roots.iter().filter(|root| site::within(path, root));
        let mut below = roots.map(|root| &path[root.trim_end_matches('/').len()..]);
        // A name such as `[id]` is more often meant as it stands than as a set of letters.
        let spelt = |glob: &str, rest: &str| site::within(rest.trim_start_matches('/'), glob);
        below
            .any(|rest| self.globs.iter().any(|glob| glob::covers(glob, rest) || spelt(glob, rest)))
    }

    /// The part of `folder` in which a match could lie.
    pub(super) fn reach_within<'a>(&'a self, folder: &'a str) -> Option<&'a str> {
        self.roots.iter().find_map(|root| match site::within(root, folder) {
            true => Some(root.as_str()),
            false => site::within(folder, root).then_some(folder),
        })
    }
}

/// Each way to choose among the alternatives of `{a,b}`.
fn choices(glob: &str) -> Vec<String> {
    let (mut done, mut todo) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(glob) = todo.pop() {
        let group = glob.find('}').and_then(|close| Some((glob[..close].rfind('{')?, close)));
        let Some((open, close)) = group else {
            done.push(glob);
            continue;
        };
        let with = |choice| [&glob[..open], choice, &glob[close + 1..]].concat();
        match done.len() + todo.len() < MAX_CHOICES {
            true => todo.extend(glob[open + 1..close].split(',').map(with)),
            false => todo.push(with("*")),
        }
    }
    done
}
