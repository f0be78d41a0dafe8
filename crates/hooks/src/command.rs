//! The command line that a CLI's configuration gives for the hook: writing it, and knowing it again.

use crate::{Dialect, EventKind};

/// What the hook before a tool is started through.
///
/// Most CLIs run the call if its hook is missing or killed, and a shell takes an empty program for
/// a script that succeeds. All block on exit 2, but Codex and Gemini CLI only with a message. The
/// line must stay one simple command: Cursor appends the payload as a here-document, which binds to
/// the last command of a list, and the user's shell may be fish.
const FAIL_CLOSED: &str = r#"/bin/sh -c 'test -s "$(command -v "$0")" && "$0" "$@" || { echo the guard failed >&2; exit 2; }' "#;

/// What version 0.1 put after the program's arguments instead.
const EARLIER_ENDINGS: [&str; 2] =
    [" || /bin/sh -c 'echo the guard failed >&2; exit 2'", " || exit 2"];

/// How a CLI is to start the hook.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookCommand {
    /// The longrein program: an absolute path, or a name to find on `PATH`.
    pub program: String,
    /// Further arguments of `longrein hook`.
    pub arguments: Vec<String>,
}

impl HookCommand {
    /// Starts `program` at every event.
    pub fn new(program: impl Into<String>) -> Self {
        Self { program: program.into(), arguments: Vec::new() }
    }

    /// The shell command for one event; `None` if it holds a NUL.
    pub(crate) fn line(&self, dialect: Dialect, event: EventKind) -> Option<String> {
        let words = [&self.program, "hook", "--dialect", dialect.id(), "--event", event.id()];
        let words = words.into_iter().chain(self.arguments.iter().map(String::as_str));
        let line = shlex::try_join(words).ok()?;
        // Grok expands `$NAME` even inside quotes, and skips the hook if NAME is unset. A `$` is
        // always within single quotes here, so closing and reopening them parts it from the name.
        let line = line.replace('$', "$''");
        Some(if event == EventKind::BeforeTool { FAIL_CLOSED.to_owned() + &line } else { line })
    }
}

/// The program, if `line` starts longrein's hook and nothing else.
pub(crate) fn program_of(line: &str) -> Option<String> {
    let words = shlex::split(line.strip_prefix(FAIL_CLOSED).or(earlier(line)).unwrap_or(line))?;
    let [program, subcommand, rest @ ..] = words.as_slice() else {
        return None;
    };
    let named = program.rsplit('/').next() == Some("longrein");
    let renamed = matches!(rest, [a, _, b, _, ..] if a == "--dialect" && b == "--event");
    // A line that goes on to run something else is the user's own work.
    let goes_on = rest.iter().any(|word| word.contains([';', '|', '&']));
    (subcommand == "hook" && (named || renamed) && !goes_on).then(|| program.clone())
}

/// The command within `line`, if that is written as version 0.1 wrote it.
pub(crate) fn earlier(line: &str) -> Option<&str> {
    EARLIER_ENDINGS.iter().find_map(|ending| line.strip_suffix(ending))
}
