//! A worker's text, made fit to show.

/// `text` with everything that a terminal would obey written out as an escape. Line feeds and
/// tabs stay.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace("\r\n", "\n").chars().fold(String::with_capacity(text.len()), |mut out, c| {
        match (c.is_control() && !"\n\t".contains(c)) || reorders(c) {
            true => out.extend(c.escape_default()),
            false => out.push(c),
        }
        out
    })
}

/// [`printable`] text on one line of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let start = &text[..text.floor_char_boundary(width.saturating_mul(8))];
    let line = printable(&start.split_whitespace().collect::<Vec<_>>().join(" "));
    if start.len() == text.len() && line.chars().count() <= width {
        return line;
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// Tells values apart within one run.
pub(crate) fn digest(value: &(impl std::hash::Hash + ?Sized)) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Shortens `text` to about `limit` bytes by dropping its middle.
pub(crate) fn abridge(text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    let head = &text[..text.floor_char_boundary(limit / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    format!("{head} … {tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_shown_and_not_obeyed() {
        assert_eq!(printable("a\x1b[2J\r\n\tb\r\u{202e}"), "a\\u{1b}[2J\n\tb\\r\\u{202e}");
        assert_eq!(one_line("é  one\ntwo", 20), "é one two");
        assert_eq!(one_line("é  one\ntwo", 5), "é on…");
    }
}
