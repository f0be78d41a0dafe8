//! Keeps a brief text. Grok runs a leading `/command` in place of the model, and attaches the
//! file that an `@path` names without asking any rule or hook.

use std::path::PathBuf;

use longrein_core::{HostFacts, Probe, Request};

pub(super) fn probes<'a>(
    request: &'a Request,
    host: &'a HostFacts,
) -> impl Iterator<Item = Probe> + 'a {
    let words = request.brief.as_str().split_whitespace();
    words.filter_map(|word| mention(word, request, host)).map(|(_, path)| Probe::Exists(path))
}

/// The brief, changed only where Grok would otherwise act on it.
pub(super) fn as_plain_text(
    request: &Request,
    host: &HostFacts,
    notes: &mut Vec<String>,
) -> String {
    let brief = request.brief.as_str();
    let mut text = String::with_capacity(brief.len());
    if brief.trim_start().starts_with('/') {
        text.push_str("Brief:\n\n");
    }
    let mut quoted = false;
    for piece in brief.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        match mention(word, request, host).filter(|(_, path)| host.file(path).is_some()) {
            Some((at, _)) => {
                text.extend([&word[..at], "`", &word[at..], "`", &piece[word.len()..]]);
                quoted = true;
            }
            None => text.push_str(piece),
        }
    }
    if quoted {
        notes.push("each @path in the brief was put in backticks, so no file was attached".into());
    }
    text
}

/// Where the path starts in a word such as `@src/lib.rs:10-20`, and the file that it names.
fn mention(word: &str, request: &Request, host: &HostFacts) -> Option<(usize, PathBuf)> {
    let is_address = |at: usize| word[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let at = word.match_indices('@').map(|(at, _)| at).find(|&at| !is_address(at))? + 1;
    let name = word[at..].trim_start_matches('!').split([':', '#']).next()?;
    let path = match name.strip_prefix("~/") {
        _ if name.is_empty() => return None,
        Some(rest) => host.home.join(rest),
        None => request.workspace.join(name),
    };
    Some((at, path))
}
