//! Masks events as they are shown.

use longrein_core::Event;

use super::Secrets;
use super::pieces::Pieces;

/// Text that keeps looking like the start of a secret is let go after this much.
const MAX_HELD_BYTES: usize = 512;

/// A model streams a secret a few characters at a time, so text is held back while it may be the
/// start of one.
pub(crate) struct EventMask<'a> {
    secrets: &'a Secrets,
    held: String,
    held_is_thought: bool,
    pieces: Pieces,
}

impl<'a> EventMask<'a> {
    pub(crate) fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, held: String::new(), held_is_thought: false, pieces: Pieces::default() }
    }

    pub(crate) fn pass(&mut self, event: &Event, observe: &mut dyn FnMut(&Event)) {
        if self.secrets.is_empty() {
            return observe(event);
        }
        let (Event::Text { text } | Event::Thought { text }) = event else {
            if !matches!(event, Event::Usage(_) | Event::Quiet { .. }) {
                self.release(observe);
            }
            return observe(&self.secrets.masked(event.clone()));
        };
        let is_thought = matches!(event, Event::Thought { .. });
        if is_thought != self.held_is_thought {
            self.release(observe);
        }
        self.held_is_thought = is_thought;
        self.held.push_str(text);
        if !self.secrets.may_follow(self.held.as_bytes()) {
            self.release(observe);
        } else if self.held.len() > MAX_HELD_BYTES {
            let end = self.held.floor_char_boundary(self.held.len() - 2 * super::PIECE_BYTES);
            let end = self.held.split_off(end);
            self.release(observe);
            self.held = end;
        }
    }

    pub(crate) fn release(&mut self, observe: &mut dyn FnMut(&Event)) {
        let text = self.pieces.mask_text(self.secrets, &std::mem::take(&mut self.held));
        if text.is_empty() {
            return;
        }
        observe(&if self.held_is_thought { Event::Thought { text } } else { Event::Text { text } });
    }
}
