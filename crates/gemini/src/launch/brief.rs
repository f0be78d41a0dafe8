//! Keeps Gemini from running a brief as a slash command, and from attaching the files that it
//! mentions as `@path`, which no rule or hook would see.

use std::collections::BTreeSet;
use std::path::PathBuf;

use longrein_core::{HostFacts, Probe, Request};

/// Past these, a mention is disarmed without a look at the disk.
const MAX_MENTIONS: usize = 10_000;
const MAX_MENTION_CHARS: usize = 255;

/// Where each `@` is, with the paths that Gemini would try for it, if that can be told.
fn mentions(request: &Request) -> impl Iterator<Item = (usize, Option<Vec<PathBuf>>)> {
    let brief = request.brief.as_str();
    let armed = brief.match_indices('@').filter(|(at, _)| !brief[..*at].ends_with('\\'));
    armed.enumerate().map(|(count, (at, _))| {
        let names = (count < MAX_MENTIONS).then(|| names(&brief[at + 1..])).flatten();
        let roots = super::sandbox::mounts(request).chain([&request.workspace]);
        let paths = |names: Vec<&str>| {
            roots.flat_map(|root| names.iter().map(|name| root.join(name))).collect()
        };
        (at, names.map(paths))
    })
}

/// The word at the start of `text`, with and without a full stop or a line number.
fn names(text: &str) -> Option<Vec<&str>> {
    let ends = |c: char| " \t\r\n,;!?()[]{}'`".contains(c);
    let mut chars = text.char_indices().chain([(text.len(), ' ')]).take(MAX_MENTION_CHARS);
    let word = &text[..chars.find(|(_, c)| ends(*c))?.0];
    // Gemini reads these in ways of its own, and resolves `..` without asking the disk.
    if word.starts_with('"') || word.contains('\\') || word.contains("..") {
        return None;
    }
    let word = word.split('"').next().unwrap_or(word);
    let shortened = word.match_indices([':', '#']).map(|(at, _)| &word[..at]);
    let names = shortened.chain([word, word.trim_end_matches('.')]);
    Some(names.filter(|name| !name.is_empty()).map(|name| name.trim_end_matches('/')).collect())
}

pub(super) fn probes(request: &Request) -> impl Iterator<Item = Probe> {
    let paths: BTreeSet<_> = mentions(request).filter_map(|(_, paths)| paths).flatten().collect();
    paths.into_iter().map(Probe::Exists)
}

pub(super) fn as_plain_text(
    request: &Request,
    host: &HostFacts,
    notes: &mut Vec<String>,
) -> String {
    let brief = request.brief.as_str();
    let mut text = String::from(if brief.starts_with('/') { " " } else { "" });
    let mut copied = None;
    for (at, paths) in mentions(request) {
        if paths.is_none_or(|paths| paths.iter().any(|path| host.file(path).is_some())) {
            text.extend([&brief[copied.replace(at).unwrap_or(0)..at], "\\"]);
        }
    }
    if copied.is_some() {
        notes.push("an `@` in the brief was sent as `\\@`, or Gemini would attach a file".into());
    }
    text + &brief[copied.unwrap_or(0)..]
}
