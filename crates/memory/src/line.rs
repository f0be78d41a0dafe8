//! Stored text is one bounded line, so it can pose as nothing else in a terminal or a prompt.

use crate::error::{Result, invalid};

/// The most bytes in a claim, a note, a question or a reason.
pub(crate) const TEXT: usize = 1000;
/// The most bytes in a title, a source, a name or an option.
pub(crate) const LABEL: usize = 200;

/// `text` with each run of white space as one space.
pub(crate) fn checked(what: &str, text: &str, limit: usize) -> Result<String> {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() {
        return invalid(format!("the {what} is empty"));
    }
    if line.len() > limit {
        let size = line.len();
        return invalid(format!("the {what} has {size} bytes; shorten it to {limit}"));
    }
    match line.chars().find(|&c| steers_a_terminal(c)) {
        Some(c) => invalid(format!("the {what} holds the control character {c:?}; remove it")),
        None => Ok(line),
    }
}

pub(crate) fn steers_a_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
