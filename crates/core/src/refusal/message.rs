//! Finds the system's error messages in a command's output, in any language, and the paths in them.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// Programs that fail only over a write. Their names are never translated.
const WRITERS: [&str; 9] =
    ["touch", "mkdir", "rm", "rmdir", "mv", "ln", "tee", "truncate", "mktemp"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// How other programs say that they were writing, or at least do not say that they were reading.
const WRITE_WORDS: [&str; 10] = [
    "creat",
    "writ",
    "remove",
    "rename",
    "mkdir",
    "lock",
    "temporary",
    "permissionerror",
    "eacces",
    "eperm",
];

const QUOTES: [(char, &[char]); 8] = [
    ('\'', &['\'']),
    ('"', &['"']),
    ('`', &['`', '\'']),
    ('‘', &['’']),
    ('“', &['”']),
    ('„', &['“', '”']),
    ('«', &['»']),
    ('»', &['«']),
];

/// A shell's exit code for a file that is not executable.
const NOT_EXECUTABLE: i64 = 126;
const MAX_LINE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Error {
    ReadOnly,
    Denied,
}

pub(super) struct Message<'a> {
    pub(super) error: Error,
    pub(super) line: &'a str,
    /// Where the line starts in the output.
    pub(super) start: usize,
    /// The line up to the error's words, and from their end.
    around: [&'a str; 2],
}

fn errors() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("errors.tsv").lines().filter_map(|line| line.split_once('\t'))
}

pub(super) fn find_all(output: &str) -> impl Iterator<Item = Message<'_>> {
    static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::new(errors().map(|(_, words)| words)).expect("the table is small")
    });
    let mut read = 0;
    WORDS.find_iter(output).filter_map(move |found| {
        if found.start() < read {
            return None;
        }
        let start = output[..found.start()].rfind('\n').map_or(0, |at| at + 1);
        read = output[found.end()..].find('\n').map_or(output.len(), |at| found.end() + at);
        let (code, _) = errors().nth(found.pattern().as_usize())?;
        let error = if code == "EROFS" { Error::ReadOnly } else { Error::Denied };
        let around = [&output[start..found.start()], &output[found.end()..read]];
        // In quotes, the words are source code that a test runner shows.
        let is_spoken = !around[0].ends_with(['"', '\'']) && read - start <= MAX_LINE_BYTES;
        is_spoken.then_some(Message { error, line: &output[start..read], start, around })
    })
}

impl<'a> Message<'a> {
    pub(super) fn paths(&self) -> Vec<&'a str> {
        let [before, after] = self.around;
        let paths = [quoted(before), quoted(after)].concat();
        if !paths.is_empty() {
            return paths;
        }
        // As in `tee: PATH: words`, or zsh's `zsh:1: words: PATH`.
        let last = before.strip_suffix(": ").and_then(|rest| rest.rsplit_once(' '));
        let is_path = |word: &&str| !word.to_ascii_lowercase().ends_with("error");
        let named = last.map(|(_, word)| word).filter(is_path);
        let trailing = after.strip_prefix(": ").map(str::trim).filter(|rest| !rest.contains(' '));
        named.or(trailing).into_iter().collect()
    }

    /// A file's mode denies reading and running in the same words as writing.
    pub(super) fn is_about_a_write(&self, command: &str, exit_code: i64) -> bool {
        if self.error == Error::ReadOnly {
            return true;
        }
        let speaker = self.line.trim_start().split(':').next().unwrap_or_default();
        let program = speaker.rsplit('/').next().unwrap_or(speaker);
        if SHELLS.contains(&program) {
            return exit_code != NOT_EXECUTABLE && (command.is_empty() || command.contains('>'));
        }
        let mut words = self.line.to_owned();
        for path in self.paths() {
            words = words.replace(path, "");
        }
        words.make_ascii_lowercase();
        WRITERS.contains(&program) || WRITE_WORDS.iter().any(|word| words.contains(word))
    }
}

/// What stands in quotes. An apostrophe inside a word opens none.
pub(super) fn quoted(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut read = 0;
    for (at, character) in text.char_indices() {
        let starts_a_word =
            text[..at].chars().next_back().is_none_or(|c| !c.is_ascii_alphanumeric());
        let inner = at + character.len_utf8();
        if at >= read
            && starts_a_word
            && let Some((_, closing)) = QUOTES.iter().find(|(opening, _)| *opening == character)
            && let Some(length) = text[inner..].find(*closing)
        {
            found.push(text[inner..inner + length].trim());
            read = inner + length + 1;
        }
    }
    found.retain(|path| !path.is_empty());
    found
}
