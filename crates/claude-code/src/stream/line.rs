//! The lines of the `stream-json` format.

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::ending::{Ending, Tokens};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line<'a> {
    System(System),
    #[serde(borrow)]
    Assistant(Turn<'a>),
    User(Turn<'a>),
    Result(Box<Ending>),
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    ConversationReset,
    /// A piece of a response that an `assistant` line repeats, or a sign of life.
    #[serde(alias = "tool_progress", alias = "tool_use_summary", alias = "auth_status")]
    #[serde(alias = "keep_alive", alias = "command_lifecycle")]
    StreamEvent,
}

#[derive(Deserialize)]
pub(super) struct System {
    pub(super) subtype: String,
    pub(super) session_id: Option<String>,
    pub(super) cwd: Option<std::path::PathBuf>,
    #[serde(default)]
    pub(super) tools: Vec<String>,
    #[serde(rename = "permissionMode")]
    pub(super) permission_mode: Option<String>,
    #[serde(default)]
    pub(super) mcp_servers: Vec<Server>,
    pub(super) content: Option<String>,
    pub(super) error_status: Option<u16>,
    pub(super) claude_code_version: Option<String>,
    pub(super) task_id: Option<String>,
    pub(super) task_type: Option<String>,
    pub(super) description: Option<String>,
    pub(super) patch: Option<TaskPatch>,
}

#[derive(Deserialize)]
pub(super) struct TaskPatch {
    pub(super) status: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Server {
    pub(super) name: String,
    pub(super) status: String,
}

#[derive(Deserialize)]
pub(super) struct RateLimit {
    pub(super) status: String,
    #[serde(rename = "resetsAt")]
    pub(super) resets_at: Option<f64>,
}

/// The `stream_event` that closes a response, and alone has its count of output.
#[derive(Deserialize)]
pub(super) struct Closing {
    pub(super) event: ClosingEvent,
    pub(super) api_message_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct ClosingEvent {
    pub(super) usage: Tokens,
}

/// An `assistant` or a `user` line.
#[derive(Deserialize)]
pub(super) struct Turn<'a> {
    #[serde(borrow)]
    pub(super) message: Message<'a>,
    /// Set on the lines of a subagent.
    pub(super) parent_tool_use_id: Option<String>,
    pub(super) timestamp: Option<&'a str>,
    /// The kind of API error that the text describes.
    pub(super) error: Option<String>,
    pub(super) api_error_status: Option<u16>,
    /// Claude Code prompts the model by itself.
    #[serde(default, rename = "isSynthetic")]
    pub(super) synthetic: bool,
    #[serde(default)]
    pub(super) refusal_retry: bool,
    #[serde(default)]
    pub(super) tool_result_meta: Vec<Decision>,
}

#[derive(Deserialize)]
pub(super) struct Message<'a> {
    pub(super) id: Option<String>,
    pub(super) model: Option<String>,
    pub(super) stop_reason: Option<String>,
    pub(super) usage: Option<Tokens>,
    #[serde(borrow, deserialize_with = "blocks")]
    pub(super) content: Vec<Block<'a>>,
}

/// A block of content. Its type decides which fields are filled.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    pub(super) kind: &'a str,
    #[serde(alias = "thinking")]
    pub(super) text: String,
    #[serde(alias = "tool_use_id")]
    pub(super) id: String,
    pub(super) name: String,
    pub(super) input: Option<&'a RawValue>,
    /// A tool's output.
    pub(super) content: Option<&'a RawValue>,
    pub(super) is_error: Option<bool>,
}

impl Block<'_> {
    pub(super) fn output(&self) -> String {
        let mut json = serde_json::Deserializer::from_str(self.content.map_or("", RawValue::get));
        blocks(&mut json).unwrap_or_default().into_iter().map(|block| block.text).collect()
    }
}

/// Why a tool call did not run.
#[derive(Deserialize)]
pub(super) struct Decision {
    pub(super) id: Option<String>,
    pub(super) refused_by: Option<String>,
    pub(super) non_execution_kind: Option<String>,
}

/// Content is a list of blocks, or a string that stands for one block of text.
fn blocks<'a, D: Deserializer<'a>>(content: D) -> Result<Vec<Block<'a>>, D::Error> {
    struct Content;
    impl<'a> Visitor<'a> for Content {
        type Value = Vec<Block<'a>>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("text or a list of blocks")
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            Ok(vec![Block { kind: "text", text: text.into(), ..Block::default() }])
        }

        fn visit_seq<A: SeqAccess<'a>>(self, list: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }
    content.deserialize_any(Content)
}
