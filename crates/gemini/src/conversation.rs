//! How Gemini stores a conversation, and counts tokens while a turn lasts.

use std::collections::HashSet;
use std::path::Path;

use longrein_core::{ConversationFiles, Meter, Usage};
use serde::Deserialize;

use crate::FOLDER;

/// `home` is the run's own, which holds no other conversation. Gemini finds a chat
/// through the name that `projects.json` has for the workspace.
pub(crate) fn files(home: &Path) -> ConversationFiles {
    let patterns = ["tmp/*/chats/session-*.jsonl", "tmp/*/.project_root", "projects.json"];
    ConversationFiles::new(home.join(FOLDER), patterns)
}

#[derive(Deserialize)]
struct Message {
    id: String,
    tokens: Tokens,
}

#[derive(Deserialize)]
struct Tokens {
    input: u64,
    output: u64,
    cached: Option<u64>,
    thoughts: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Chat {
    /// A message is written again whenever one of its calls moves on.
    counted: HashSet<String>,
    usage: Usage,
}

impl Meter for Chat {
    fn line(&mut self, line: &str) -> Usage {
        if let Ok(Message { id, tokens }) = serde_json::from_str(line)
            && self.counted.insert(id)
        {
            let mut usage = Usage::default();
            usage.input_tokens = Some(tokens.input);
            usage.cached_input_tokens = tokens.cached;
            usage.output_tokens = Some(tokens.output.saturating_add(tokens.thoughts.unwrap_or(0)));
            usage.reasoning_tokens = tokens.thoughts;
            self.usage += usage;
        }
        self.usage
    }
}
