//! CI runners take commands from the log of a job. A worker's text must not give them any.

use std::borrow::Cow;

/// GitHub Actions, Azure Pipelines and TeamCity find these anywhere in a line.
const MARKS: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// The variables by which those runners make themselves known.
const RUNNERS: [&str; 3] = ["GITHUB_ACTIONS", "TF_BUILD", "TEAMCITY_VERSION"];

/// Whether such a runner started this program.
pub(crate) fn is_read() -> bool {
    RUNNERS.iter().any(|name| std::env::var_os(name).is_some())
}

/// `text` with a backslash in each command, which makes it text.
pub(crate) fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for line in break_marks(text.into(), r"#\#").split_inclusive(['\n', '\r']) {
        // GitHub's other form, `::name options::value`, counts at the start of a line.
        match line.trim_start().strip_prefix("::") {
            Some(rest) if rest.contains("::") => inert += &line.replacen("::", r":\:", 1),
            _ => inert += line,
        }
    }
    inert
}

/// A line of JSON with the same value, in which no runner finds a command.
pub(crate) fn inert_json(json: String) -> String {
    break_marks(json.into(), r"#\u0023").into_owned()
}

fn break_marks<'a>(mut text: Cow<'a, str>, hashes: &str) -> Cow<'a, str> {
    for mark in MARKS {
        if text.contains(mark) {
            text = text.replace(mark, &mark.replacen("##", hashes, 1)).into();
        }
    }
    text
}
