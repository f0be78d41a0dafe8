//! The model's side of a turn: which text belongs to the last response, and what was used.

use longrein_core::{Event, MAX_LINE_BYTES, Problem, Reason, Usage};

/// The turn so far, and the events that it has yet to hand over.
#[derive(Debug, Default)]
pub struct Turn {
    pub(crate) events: Vec<Event>,
    pub(crate) session: Option<String>,
    pub(crate) affirmed: bool,
    pub(crate) abandoned: Option<Problem>,
    /// More text would belong to the current response.
    open: bool,
    message_id: Option<String>,
    text: String,
    pieces: u64,
    usage: Usage,
    /// The agent reports each response's tokens, so the turn's total is no news.
    itemised: bool,
}

impl Turn {
    /// The agent's id for the conversation.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// Whether the agent has answered the prompt with `end_turn`.
    pub fn is_affirmed(&self) -> bool {
        self.affirmed
    }

    /// The text of the last response, since its last tool call.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// How many pieces of text the model has sent, in all responses.
    pub fn pieces(&self) -> u64 {
        self.pieces
    }

    /// Whether a response has begun that nothing has closed.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// What the turn has used.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Hands over an event.
    pub fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Fails the run.
    pub fn fail(&mut self, reason: Reason, detail: impl Into<String>) {
        self.emit(Event::Fault(Problem::new(reason, detail)));
    }

    /// Fails the run, and closes the agent's input without waiting for the turn to end.
    pub fn abandon(&mut self, problem: Problem) {
        self.abandoned = Some(problem);
    }

    /// Counts one more response's tokens.
    pub fn spend(&mut self, more: Usage) {
        self.itemised = true;
        self.usage += more;
        self.emit(Event::Usage(self.usage));
    }

    pub(crate) fn spend_unless_counted(&mut self, total: Usage) {
        if !self.itemised {
            self.usage += total;
            self.emit(Event::Usage(self.usage));
        }
    }

    /// Begins a response, so that no earlier text is the answer.
    pub fn begin_response(&mut self) {
        self.open = true;
        self.text.clear();
        self.emit(Event::Response);
    }

    /// Closes the current response. One with no text is still the last response.
    pub fn end_response(&mut self) {
        if !self.open {
            self.begin_response();
        }
        self.open = false;
    }

    /// Makes `text` the last response, as a witness tells it.
    pub fn replace_answer(&mut self, text: String) {
        self.begin_response();
        self.text.clone_from(&text);
        self.emit(Event::Text { text });
    }

    pub(crate) fn think(&mut self, message_id: Option<String>, text: String) {
        self.continue_response(message_id);
        self.emit(Event::Thought { text });
    }

    pub(crate) fn say(&mut self, message_id: Option<String>, text: String) {
        self.continue_response(message_id);
        self.pieces += u64::from(!text.is_empty());
        if self.text.len() + text.len() <= MAX_LINE_BYTES {
            self.text.push_str(&text);
        }
        self.emit(Event::Text { text });
    }

    fn continue_response(&mut self, message_id: Option<String>) {
        if !self.open || (message_id.is_some() && message_id != self.message_id) {
            self.begin_response();
        }
        self.message_id = message_id;
    }

    /// A tool call has begun, so the text before it was narration.
    pub(crate) fn interrupt(&mut self) {
        if !self.text.is_empty() {
            self.begin_response();
        }
        self.open = false;
    }
}
