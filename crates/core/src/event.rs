//! What a worker does, in no vendor's words. Readers emit these and the health contract
//! consumes them.

use serde::{Deserialize, Serialize};

use crate::text::{abridge, digest};
use crate::{Problem, Reason};

/// One normalised event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// The CLI's own id for this conversation.
    Session { id: String },
    /// The model that answers, as the CLI names it.
    Model { name: String },
    /// A new model response begins, so no earlier text is the answer. A reader emits it before
    /// the first text of each response, and leaves it out to join a resumed answer.
    Response,
    /// The next piece of the current response.
    Text { text: String },
    /// A piece of the model's reasoning.
    Thought { text: String },
    /// The model called a tool, so no earlier text is the answer.
    ToolStarted(ToolCall),
    /// What the tool call `id` printed, just before it ends. See [`Event::tool_output`].
    #[non_exhaustive]
    ToolOutput {
        id: String,
        exit_code: Option<i64>,
        tail: String,
        #[serde(skip)]
        digest: u64,
    },
    /// The tool call `id` ended.
    ToolFinished { id: String, outcome: ToolOutcome },
    /// What the run has used so far, in total.
    Usage(Usage),
    /// The value from the CLI's structured output, as JSON text. It becomes the answer.
    Structured { json: String },
    /// The CLI is trying again. Not a failure.
    Retrying { detail: String },
    /// Something that the result should mention. Not a failure.
    Notice { detail: String },
    /// A well-formed event of a type that the reader does not know.
    Drift { kind: String },
    /// The run has failed, whatever follows.
    Fault(Problem),
    /// The terminal event. With no fault before it, the CLI affirms success.
    Terminal,
    /// Another turn of the run begins, `after` one that failed for this reason. Never from a reader.
    Round { number: u64, after: Option<Reason> },
    /// The worker has printed nothing for this long. Comes from the clock, never from a reader.
    Quiet { seconds: u64 },
    /// An event that a later release wrote.
    #[serde(other)]
    Unknown,
}

impl Event {
    /// The [`ToolOutput`](Self::ToolOutput) with the last 2 KiB of `output`. Leave out of `output`
    /// what the CLI adds anew each time, such as a duration, or no repeat of the call is noticed.
    pub fn tool_output(id: impl Into<String>, exit_code: Option<i64>, output: &str) -> Self {
        let mut tail = &output[output.ceil_char_boundary(output.len().saturating_sub(2048))..];
        if tail.len() < output.len() {
            // A word that is cut may be the end of a secret, too short to be masked.
            tail = tail.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        }
        let digest = digest(&(exit_code, output));
        Self::ToolOutput { id: id.into(), exit_code, tail: tail.to_owned(), digest }
    }

    /// The [`Fault`](Self::Fault) for a new problem.
    pub fn fault(reason: Reason, detail: impl Into<String>) -> Self {
        Self::Fault(Problem::new(reason, detail))
    }
}

/// A call of one tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Tells this call from the others of the run.
    pub id: String,
    /// The CLI's name for the tool.
    pub name: String,
    /// What the tool does.
    pub kind: ToolKind,
    /// The command or path, shortened if it is long.
    pub subject: String,
    /// A digest of all that the tool was given, if that is known.
    #[serde(skip)]
    pub(crate) input: Fingerprint,
}

/// Is equal to any other, so that a call equals itself after a trip through JSON.
#[derive(Debug, Clone, Copy, Default, Eq)]
pub(crate) struct Fingerprint(pub(crate) Option<u64>);

impl PartialEq for Fingerprint {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        kind: ToolKind,
        subject: impl Into<String>,
    ) -> Self {
        let subject = subject.into();
        let input = Fingerprint((kind == ToolKind::Shell).then(|| digest(&subject)));
        let (name, subject) = (abridge(name.into(), 200), abridge(subject, 1000));
        Self { id: id.into(), name, kind, subject, input }
    }

    /// The call with the text of its arguments, by which a repeat of it is known. A shell call is
    /// known by its command alone.
    #[must_use]
    pub fn with_input(mut self, input: &str) -> Self {
        self.input.0.get_or_insert_with(|| digest(input));
        self
    }

    /// The program of a command that is only plain words, which takes no shell parser to read.
    #[doc(hidden)]
    pub fn plain_program(&self) -> Option<&str> {
        let is_plain = |c: char| c.is_alphanumeric() || " _-./+:,@=".contains(c);
        let program = self.subject.split(' ').next().filter(|word| !word.contains('='))?;
        (!program.is_empty() && self.subject.chars().all(is_plain)).then_some(program)
    }
}

/// What a tool does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolKind {
    /// Runs a command.
    Shell,
    /// Reads, lists or searches files.
    Read,
    /// Creates or changes files.
    Edit,
    /// Calls a tool of an MCP server; the subject is `server__tool`.
    Mcp,
    /// Anything else, also a kind that a later release wrote.
    #[serde(other)]
    Other,
}

/// How a tool call ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum ToolOutcome {
    /// It ran. A shell command that exited non-zero ran.
    Done,
    /// It could not do what was asked.
    Failed { detail: String },
    /// A deny rule, a hook or a sandbox stopped it.
    Denied { detail: String },
    /// No rule approves it. The verdict names the `--allow` that would.
    Unapproved,
    /// It ran, and printed what may be the boundary's refusal of a write. The judge makes that
    /// `Done` or `Denied`, so no observer sees it. A witness may report it for an id of no call.
    #[serde(skip)]
    Complained(Complaint),
    /// An outcome that a later release wrote. It counts as a failure.
    #[serde(other)]
    Unknown,
}

/// Tokens and cost. A figure that the CLI does not report is absent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent, cached ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    /// The part of the input that was read from a cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
    /// Tokens received, reasoning included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// The part of the output that was reasoning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// The cost in US dollars, as the CLI works it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Input and output together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.unwrap_or(0).saturating_add(self.output_tokens.unwrap_or(0))
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        fn sum<T>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(add)
        }
        let tokens = |a, b| sum(a, b, u64::saturating_add);
        self.input_tokens = tokens(self.input_tokens, more.input_tokens);
        self.cached_input_tokens = tokens(self.cached_input_tokens, more.cached_input_tokens);
        self.output_tokens = tokens(self.output_tokens, more.output_tokens);
        self.reasoning_tokens = tokens(self.reasoning_tokens, more.reasoning_tokens);
        self.cost_usd = sum(self.cost_usd, more.cost_usd, |a, b| a + b);
    }
}

/// The output of a command that holds an error which the boundary may have caused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Complaint {
    pub(crate) exit_code: i64,
    pub(crate) output: String,
}
