//! The command line that a CLI's configuration gives for the hook: writing it, and knowing it again.

use crate::{ConfigError, Dialect, EventKind};

/// Most CLIs run the call if its hook is missing or killed. All block on exit 2, but Codex and
/// Gemini CLI only with a message, and zsh prints none for a killed program.
const FAIL_CLOSED: &str = " || /bin/sh -c 'echo the guard failed >&2; exit 2'";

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

    /// The shell command for one event.
    pub(crate) fn line(&self, dialect: Dialect, event: EventKind) -> Result<String, ConfigError> {
        let words = [&self.program, "hook", "--dialect", dialect.id(), "--event", event.id()];
        let words = words.into_iter().chain(self.arguments.iter().map(String::as_str));
        let line = shlex::try_join(words).map_err(|_| ConfigError::Unquotable)?;
        // Grok expands `$NAME` even inside quotes, and skips the hook if NAME is unset. A `$` is
        // always within single quotes here, so closing and reopening them parts it from the name.
        let line = line.replace('$', "$''");
        Ok(if event == EventKind::BeforeTool { line + FAIL_CLOSED } else { line })
    }
}

/// The program, if `line` starts longrein's hook and nothing else.
pub(crate) fn program_of(line: &str) -> Option<String> {
    let start = line.strip_suffix(FAIL_CLOSED).or(line.strip_suffix(" || exit 2"));
    let words = shlex::split(start.unwrap_or(line))?;
    let [program, subcommand, rest @ ..] = words.as_slice() else {
        return None;
    };
    let named = program.rsplit('/').next() == Some("longrein");
    let renamed = matches!(rest, [a, _, b, _, ..] if a == "--dialect" && b == "--event");
    // A line that goes on to run something else is the user's own work.
    let goes_on = rest.iter().any(|word| word.contains([';', '|', '&']));
    (subcommand == "hook" && (named || renamed) && !goes_on).then(|| program.clone())
}
