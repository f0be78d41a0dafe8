//! The witnesses: what the run's own hooks wrote, and then Codex's session file.

use std::borrow::Cow;
use std::collections::BTreeMap;

use longrein_core::{Event, MAX_LINE_BYTES, ToolOutcome, read_tagged};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::hidden::Hidden;

const MAX_SUSPECTS: usize = 1024;

/// How the output of a direct call starts when Codex did not carry it out.
const REJECTIONS: [&str; 9] = [
    "Command blocked by",
    "Tool call blocked by",
    "patch rejected",
    "apply_patch verification failed",
    "unsupported call",
    "unsupported custom tool call",
    "failed to parse function arguments",
    "approval policy is",
    "exec_command failed",
];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry<'a> {
    Ruling,
    ToolOutput {
        payload: Hooked,
    },
    SessionMeta {
        payload: Identity,
    },
    TurnContext {
        payload: Context,
    },
    EventMsg {
        #[serde(borrow)]
        payload: &'a RawValue,
    },
    ResponseItem {
        #[serde(borrow)]
        payload: &'a RawValue,
        metadata: Option<Origin>,
    },
}

#[derive(Deserialize)]
struct Identity {
    id: String,
}

#[derive(Deserialize)]
struct Context {
    cwd: std::path::PathBuf,
}

#[derive(Deserialize)]
struct Origin {
    /// The same for every item of one response.
    sampled_through_sequence: Option<u64>,
}

#[derive(Deserialize)]
struct Hooked {
    tool_name: String,
    tool_use_id: String,
    tool_response: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Payload {
    Message {
        role: String,
        content: Vec<Part>,
        phase: Option<String>,
    },
    #[serde(alias = "custom_tool_call")]
    FunctionCall,
    #[serde(alias = "custom_tool_call_output")]
    FunctionCallOutput {
        output: Output,
    },
    ItemCompleted {
        item: Identity,
    },
    TokenCount {
        rate_limits: Limits,
    },
    TaskComplete {
        completed_at: Option<u64>,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Output {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
struct Part {
    #[serde(default)]
    text: String,
}

/// What a script gets back from a command, and often prints.
#[derive(Deserialize)]
struct Printed<'a> {
    exit_code: i64,
    #[serde(borrow)]
    output: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Limits {
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Deserialize)]
struct Window {
    used_percent: f64,
    resets_at: Option<u64>,
}

#[derive(Default)]
pub(super) struct Witness {
    given: bool,
    resumed: Option<longrein_core::Resumed>,
    id: Option<String>,
    /// Set once the turn is complete, to the time if that is known.
    completed_at: Option<Option<u64>>,
    resets_at: Option<u64>,
    rulings: u64,
    /// Commands whose output reads like a denial, by id, until one is seen to have been printed.
    suspects: BTreeMap<String, String>,
    heard: bool,
    response: Option<u64>,
    /// The messages of the last response, if nothing followed them.
    answer: String,
    messages: u64,
}

impl Witness {
    /// The lines of a later turn do not name the thread, but their file does.
    pub(super) fn new(terms: &longrein_core::Terms) -> Self {
        let resumed = terms.resumed.clone();
        Self { id: resumed.as_ref().map(|resumed| resumed.id.clone()), resumed, ..Self::default() }
    }

    pub(super) fn is_resumed(&self) -> bool {
        self.resumed.is_some()
    }

    pub(super) fn line(&mut self, line: &str, hidden: &mut Hidden, events: &mut Vec<Event>) {
        self.given = true;
        // The file is Codex's own store, with many kinds of line that say nothing about a verdict.
        match read_tagged(line, &mut Vec::new()) {
            Some(Entry::Ruling) => self.rulings += 1,
            Some(Entry::ToolOutput { payload }) => self.suspect(payload),
            Some(Entry::SessionMeta { payload }) => self.id = Some(payload.id),
            Some(Entry::TurnContext { payload }) => {
                events.extend(self.resumed.as_ref().and_then(|it| it.check_folder(&payload.cwd)));
            }
            Some(Entry::EventMsg { payload }) => self.read(payload, None, hidden, events),
            Some(Entry::ResponseItem { payload, metadata }) => {
                let response = metadata.and_then(|origin| origin.sampled_through_sequence);
                self.read(payload, response, hidden, events);
            }
            None => {}
        }
    }

    fn suspect(&mut self, call: Hooked) {
        let telling = |line: &&str| {
            line.starts_with("bwrap: ") || ToolOutcome::of_output(1, line) != ToolOutcome::Done
        };
        if let Some(line) = call.tool_response.lines().find(telling)
            && call.tool_name == "Bash"
            && self.suspects.len() < MAX_SUSPECTS
        {
            let short = |text: &str| text[..text.floor_char_boundary(4096)].to_owned();
            self.suspects.insert(call.tool_use_id, short(line));
        }
    }

    fn read(
        &mut self,
        payload: &RawValue,
        response: Option<u64>,
        hidden: &mut Hidden,
        events: &mut Vec<Event>,
    ) {
        match read_tagged(payload.get(), &mut Vec::new()) {
            Some(Payload::Message { role, content, phase }) if role == "assistant" => {
                let narration = phase.as_deref() == Some("commentary");
                if narration || response.is_none() || response != self.response {
                    self.forget_answer();
                }
                (self.heard, self.response) = (true, response);
                if !narration && self.answer.len() <= MAX_LINE_BYTES {
                    self.answer += if self.messages > 0 { "\n\n" } else { "" };
                    self.answer.extend(content.into_iter().map(|part| part.text));
                    self.messages += 1;
                }
            }
            Some(Payload::Message { role, .. }) if role == "user" => self.forget_answer(),
            Some(Payload::FunctionCall) => {
                self.heard = true;
                self.forget_answer();
            }
            Some(Payload::FunctionCallOutput { output }) => {
                self.forget_answer();
                match output {
                    Output::Text(text) => read_output(&text, hidden, events),
                    Output::Parts(parts) => read_script(&parts, hidden, events),
                }
            }
            Some(Payload::ItemCompleted { item }) => drop(self.suspects.remove(&item.id)),
            Some(Payload::TokenCount { rate_limits: Limits { primary, secondary } }) => {
                let spent =
                    primary.into_iter().chain(secondary).filter(|it| it.used_percent >= 100.0);
                self.resets_at = spent.filter_map(|window| window.resets_at).max();
            }
            Some(Payload::TaskComplete { completed_at }) => self.completed_at = Some(completed_at),
            Some(Payload::Message { .. }) | None => {}
        }
    }

    fn forget_answer(&mut self) {
        self.answer.clear();
        self.messages = 0;
    }

    /// Codex prints every command but one that failed at once in a way that looks like a denial.
    pub(super) fn finish(&mut self, hidden: &mut Hidden, events: &mut Vec<Event>) {
        for line in std::mem::take(&mut self.suspects).into_values() {
            if self.id.is_some() {
                hidden.ran(1, &line, events);
            }
        }
    }

    pub(super) fn was_given(&self) -> bool {
        self.given
    }

    pub(super) fn is_whole_record_of(&self, thread: Option<&str>) -> bool {
        self.completed_at.is_some() && self.id.as_deref() == thread
    }

    pub(super) fn heard_the_model(&self) -> bool {
        self.heard
    }

    /// How many calls the rules let through.
    pub(super) fn rulings(&self) -> u64 {
        self.rulings
    }

    /// Seconds from the end of the turn until the spent limits reset.
    pub(super) fn reset_in(&self) -> Option<u64> {
        self.resets_at?.checked_sub(self.completed_at??)
    }

    /// The answer, if the stream's last message is narration or only the last part of it.
    pub(super) fn answer_in_place_of(&mut self, streamed: &str) -> Option<String> {
        (self.messages != 1 && !streamed.is_empty()).then(|| std::mem::take(&mut self.answer))
    }
}

/// The output of a tool that the model called directly.
fn read_output(text: &str, hidden: &mut Hidden, events: &mut Vec<Event>) {
    if text.starts_with("Script failed") || REJECTIONS.iter().any(|sign| text.starts_with(sign)) {
        return hidden.rejected(text, events);
    }
    let Some((head, output)) = text.split_once("\nOutput:\n") else { return };
    let code = head.lines().find_map(|line| line.strip_prefix("Process exited with code "));
    if let Some(code) = code.and_then(|code| code.parse().ok()) {
        hidden.ran(code, output, events);
    }
}

/// The output of an `exec` script: a heading, what it printed, and last any error.
fn read_script(parts: &[Part], hidden: &mut Hidden, events: &mut Vec<Event>) {
    for part in parts {
        if let Ok(Printed { exit_code, output }) = serde_json::from_str(&part.text) {
            hidden.ran(exit_code, &output, events);
        }
    }
    if let [heading, .., last] | [heading @ last] = parts
        && heading.text.starts_with("Script failed")
    {
        hidden.rejected(last.text.trim_start_matches("Script error:\n"), events);
    }
}
