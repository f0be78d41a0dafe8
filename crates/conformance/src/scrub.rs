//! Takes out of a recording whatever belongs to this machine, this moment or the vendor, so that
//! it can be committed and a second recording differs only where the CLI does.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::Played;

/// Patterns and what stands in their place.
const REWRITES: &[(&str, &str)] = &[
    (r"\d{4}-\d\d-\d\d([T ])\d\d([:-])\d\d[:-]\d\d(\.\d+)?", "2000-01-01${1}00${2}00${2}00"),
    (r"\b20\d\d([-/])\d\d[-/]\d\d\b", "2000${1}01${1}01"),
    (r"127\.0\.0\.1:\d+", "127.0.0.1:1"),
    (r#""hostname":"[^"]*""#, r#""hostname":"host""#),
    (r#"("(?:\w*(?:_ms|Ms|_at|At|[dD]uration|[tT]imestamp|_time|Time)|pid)": ?)[\d.]+"#, "${1}0"),
];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}

static RULES: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| REWRITES.iter().map(|(pattern, with)| (regex(pattern), *with)).collect());

static UUID: LazyLock<Regex> =
    LazyLock::new(|| regex("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"));

static JSON_STRING: LazyLock<Regex> = LazyLock::new(|| regex(r#""(?:[^"\\\n]|\\.)*""#));

/// In a scenario, long strings are a vendor's prompts and help. These are the longest to keep in
/// the two streams and in the witness; the later pairs are for a verdict that rests on one.
pub(crate) const STRING_LIMITS: [(usize, usize); 3] = [(300, 300), (1500, 300), (1500, 1500)];

pub(crate) const LEFT_OUT: &str = "(long text left out)";

#[derive(Default)]
pub(crate) struct Scrubber {
    names: Vec<(String, &'static str)>,
    /// Numbered by first appearance, across all streams, so that equal ids stay equal.
    ids: Vec<String>,
}

impl Scrubber {
    pub(crate) fn new(played: &Played) -> Self {
        let mut names = Vec::new();
        for (folder, plain) in played.folders.iter().zip(["/stage", "/longrein"]) {
            names.push((folder.to_string_lossy().into_owned(), plain));
            // CLIs also spell a folder into a file name, with its slashes changed.
            let unique = folder.file_name().unwrap_or_default();
            names.push((unique.to_string_lossy().into_owned(), &plain[1..]));
        }
        names.extend(played.verdict.run_id.as_ref().map(|id| (id.to_string(), "run-id")));
        names.extend(played.install.iter().map(|at| (at.to_string_lossy().into(), "/vendor")));
        Self { names, ids: Vec::new() }
    }

    pub(crate) fn scrub(&mut self, bytes: &[u8], string_limit: usize) -> String {
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        for (name, plain) in &self.names {
            text = text.replace(name, plain);
        }
        let shortened = |found: &Captures| match found[0].len() > string_limit {
            true => format!("{LEFT_OUT:?}"),
            false => found[0].to_owned(),
        };
        text = JSON_STRING.replace_all(&text, shortened).into_owned();
        let numbered = |found: &Captures| {
            let known = self.ids.iter().position(|id| *id == found[0]);
            let number = known.unwrap_or_else(|| {
                self.ids.push(found[0].to_owned());
                self.ids.len() - 1
            });
            // The version digit stays: it can tell who made the id.
            format!("00000000-0000-{}000-8000-{number:012}", &found[0][14..15])
        };
        text = UUID.replace_all(&text, numbered).into_owned();
        RULES.iter().fold(text, |text, (rule, with)| rule.replace_all(&text, *with).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_between_runs_is_replaced() {
        let id = |digit: &str| [8, 4, 4, 4, 12].map(|length| digit.repeat(length)).join("-");
        let plain = |(version, at)| format!("00000000-0000-{version}000-8000-00000000000{at}");
        for (raw, scrubbed) in [
            ("at 2026-10-07T08:29:01.123Z".into(), "at 2000-01-01T00:00:00Z".into()),
            ("logs/2026/10/07/a".into(), "logs/2000/01/01/a".into()),
            ("http://127.0.0.1:40123/v1".into(), "http://127.0.0.1:1/v1".into()),
            (r#"{"wall_ms":12.5,"tokens":7}"#.into(), r#"{"wall_ms":0,"tokens":7}"#.into()),
            (
                format!(r#"{{"a":"{}"}}"#, r#"x\""#.repeat(600)),
                r#"{"a":"(long text left out)"}"#.into(),
            ),
            (
                [id("a"), id("b"), id("a")].join(" "),
                [("a", 0), ("b", 1), ("a", 0)].map(plain).join(" "),
            ),
        ] {
            let (raw, scrubbed): (String, String) = (raw, scrubbed);
            assert_eq!(Scrubber::default().scrub(raw.as_bytes(), 300), scrubbed);
        }
    }
}
