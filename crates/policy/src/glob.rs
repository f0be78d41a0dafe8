//! Wildcard matching that compiles nothing, since a hook process lives for one call.

/// Whether `text` fits a pattern of `*`, `?` and `[set]`.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    // Most texts differ from a pattern at once.
    if pattern
        .bytes()
        .next()
        .is_some_and(|first| !b"*?[".contains(&first) && text.bytes().next() != Some(first))
    {
        return false;
    }
    let (mut pattern, mut text) = (pattern, text);
    let mut retry: Option<(&str, &str)> = None;
    while let Some(letter) = text.chars().next() {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((pattern, text));
        } else if let Some(rest) = step(pattern, letter) {
            (pattern, text) = (rest, &text[letter.len_utf8()..]);
        } else if let Some((after_star, from)) = retry {
            (pattern, text) = (after_star, &from[from.ceil_char_boundary(1)..]);
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
    pattern.bytes().all(|byte| byte == b'*')
}

/// The rest of `pattern`, if its first item takes `letter`.
fn step(pattern: &str, letter: char) -> Option<&str> {
    let Some((set, rest)) = pattern.strip_prefix('[').and_then(|open| open.split_once(']')) else {
        return pattern.strip_prefix(['?', letter]);
    };
    let negated = set.strip_prefix(['!', '^']);
    let set: Vec<char> = negated.unwrap_or(set).chars().collect();
    let in_range = |three: &[char]| three[1] == '-' && (three[0]..=three[2]).contains(&letter);
    ((set.contains(&letter) || set.windows(3).any(in_range)) != negated.is_some()).then_some(rest)
}

/// As a shell matches one file name: a leading dot must be spelled out.
pub(crate) fn fits_name(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && fits(pattern, name)
}

/// Whether `path`, or a folder above it, fits `pattern`, where `**` spans folders.
pub(crate) fn covers(pattern: &str, path: &str) -> bool {
    let parts: Vec<&str> = pattern.split('/').filter(|part| !part.is_empty()).collect();
    let mut reached = vec![false; parts.len() + 1];
    reached[0] = true;
    for name in path.split('/').filter(|name| !name.is_empty()) {
        for (at, part) in parts.iter().enumerate() {
            reached[at + 1] |= reached[at] && *part == "**" && at + 1 < parts.len();
        }
        for (at, part) in parts.iter().enumerate().rev() {
            reached[at + 1] |= reached[at] && fits(part, name);
            reached[at] &= *part == "**";
        }
        if reached[parts.len()] {
            return true;
        }
    }
    parts.is_empty()
}

pub(crate) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}
