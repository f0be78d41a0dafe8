//! What the run's hooks wrote: each attempt to call the model, each chunk of a response, and the
//! result of each command.

use longrein_core::{Event, MAX_LINE_BYTES, Problem, Reason, ToolOutcome, read_tagged};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Attempt,
    Chunk { payload: Chunk },
    Command { payload: Command },
}

#[derive(Deserialize)]
struct Chunk {
    text: Option<String>,
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Command {
    llm_content: String,
}

#[derive(Default)]
pub(super) struct Witness {
    given: bool,
    pieces: u64,
    last: Option<Attempt>,
}

#[derive(Default)]
struct Attempt {
    pieces: u64,
    text: String,
    finish_reason: Option<String>,
}

impl Witness {
    pub(super) fn line(&mut self, line: &str, events: &mut Vec<Event>) {
        self.given = true;
        match read_tagged(line, &mut Vec::new()) {
            Some(Entry::Attempt) => self.last = Some(Attempt::default()),
            Some(Entry::Chunk { payload: Chunk { text, candidates } }) => {
                let Some(attempt) = &mut self.last else { return };
                if let Some(text) = text.filter(|text| !text.is_empty()) {
                    self.pieces += 1;
                    attempt.pieces += 1;
                    if attempt.text.len() <= MAX_LINE_BYTES {
                        attempt.text += &text;
                    }
                }
                let reason = candidates.into_iter().find_map(|candidate| candidate.finish_reason);
                attempt.finish_reason = reason.or(attempt.finish_reason.take());
            }
            Some(Entry::Command { payload }) => events.extend(refused_write(&payload.llm_content)),
            None => events.push(unreadable()),
        }
    }

    pub(super) fn was_given(&self) -> bool {
        self.given
    }

    pub(super) fn saw_an_attempt(&self) -> bool {
        self.last.is_some()
    }

    /// How many chunks held text, in all attempts.
    pub(super) fn pieces(&self) -> u64 {
        self.pieces
    }

    /// The last attempt's number of pieces and its text, if the model finished it.
    pub(super) fn last_attempt(&mut self) -> Result<(u64, String), Problem> {
        let Attempt { pieces, text, finish_reason } = self.last.take().unwrap_or_default();
        let (reason, meaning) = match finish_reason.as_deref() {
            Some("STOP") => return Ok((pieces, text)),
            Some("MAX_TOKENS") => (Reason::TokenLimit, "the answer ran out of tokens"),
            Some("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII") => {
                (Reason::ModelRefused, "a content filter stopped the answer")
            }
            _ => (Reason::IncompleteAnswer, "the model's stream ended before the answer did"),
        };
        let said =
            finish_reason.map_or("no finish reason".into(), |it| format!("finish reason {it}"));
        Err(Problem::new(reason, format!("{meaning} ({said})")))
    }
}

/// What the model was told about a command, if that may be a denial.
pub(super) fn refused_write(result: &str) -> Option<Event> {
    // The code follows the output, and is left out when it is 0.
    let mut closing = result.lines().rev().take(6);
    let code = closing.find_map(|line| line.strip_prefix("Exit Code: ")?.parse().ok());
    let output = result.split_once("Output: ").map_or(result, |(_, output)| output);
    let is_geminis = |line: &str| {
        let starts = ["</untrusted", "Process Group PGID: ", "Background PIDs: ", "Exit Code: "];
        starts.iter().any(|start| line.starts_with(start))
    };
    let mut printed = output.trim_end();
    while let Some((rest, _)) = printed.rsplit_once('\n').filter(|(_, last)| is_geminis(last)) {
        printed = rest;
    }
    let outcome = ToolOutcome::of_output(code.unwrap_or(0), printed);
    (outcome != ToolOutcome::Done).then(|| Event::ToolFinished { id: String::new(), outcome })
}

pub(super) fn unreadable() -> Event {
    Event::fault(Reason::MissingEvidence, "a line of the witness is unreadable")
}

pub(super) fn absent() -> Event {
    let detail = "this stream has no witness, so an answer that was cut, filtered or retried looks \
                  like a whole one";
    Event::Notice { detail: detail.into() }
}

pub(super) fn incomplete() -> Event {
    let detail = "the hook that records why each response ended did not run, or not for all of \
                  them; check that no settings turn Gemini's hooks off";
    Event::fault(Reason::MissingEvidence, detail)
}
