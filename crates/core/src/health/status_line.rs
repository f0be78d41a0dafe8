//! The line in which a worker says whether it is done.

use std::ops::Range;

use crate::text::abridge;
use crate::{Problem, Reason};

const KEYWORD: &str = "STATUS";
const DONE: [&str; 7] = ["done", "complete", "completed", "finished", "success", "succeeded", "ok"];
const BLOCKED: &str = "blocked";

/// Takes the last status line out of `answer`, and returns whether there was one. Any word in it
/// but `done` and its like is the worker's own admission that the work is not.
pub(super) fn take(answer: &mut String) -> Result<bool, Problem> {
    let Some((span, said)) = find(answer) else { return Ok(false) };
    let (word, why) = first_word(&said);
    let after = answer.split_off(span.end);
    answer.truncate(span.start);
    if !DONE.contains(&word.as_str()) {
        let why = if word == BLOCKED { why } else { &said };
        let given = format!("{}\n{after}", why.trim_end_matches(is_emphasis));
        let given = if given.trim().is_empty() { answer.trim() } else { given.trim() };
        let detail = format!("the worker says that it is blocked: {given}");
        return Err(Problem::new(Reason::Blocked, abridge(detail, 4000)));
    }
    *answer = join(answer.trim_end(), after.trim_matches(['\r', '\n']).trim_end());
    Ok(true)
}

/// Where the line stands, and what follows its colon.
fn find(answer: &str) -> Option<(Range<usize>, String)> {
    let (mut in_capitals, mut in_other_case) = (None, None);
    let mut start = 0;
    for line in answer.split_inclusive('\n') {
        let mut span = start..start + line.len();
        start = span.end;
        let Some((keyword, mut said)) = split(line) else { continue };
        if said.is_empty() {
            // A heading, with its word below.
            let below = answer[span.end..].trim_start();
            said = below.lines().next().unwrap_or_default();
            span.end = answer.len() - below.len() + said.len();
            said = said.trim_start_matches(is_decoration);
        }
        if keyword == KEYWORD {
            in_capitals = Some((span, said.to_owned()));
        } else if ["done", BLOCKED].contains(&first_word(said).0.as_str()) {
            // Prose and quoted output have lines like `Status: 200`.
            in_other_case = Some((span, said.to_owned()));
        }
    }
    in_capitals.or(in_other_case)
}

fn split(line: &str) -> Option<(&str, &str)> {
    let bare = line.trim_start_matches(|c: char| is_decoration(c) || c.is_ascii_digit());
    let bare =
        ["b>", "strong>", "em>"].iter().find_map(|tag| bare.strip_prefix(tag)).unwrap_or(bare);
    let (keyword, rest) = bare.split_at_checked(KEYWORD.len())?;
    let said = rest.trim_start_matches(is_emphasis).strip_prefix(':')?;
    let said = ["</b>", "</strong>", "</em>"]
        .iter()
        .find_map(|tag| said.strip_prefix(tag))
        .unwrap_or(said);
    keyword
        .eq_ignore_ascii_case(KEYWORD)
        .then(|| (keyword, said.trim_start_matches(is_decoration).trim_end()))
}

fn first_word(said: &str) -> (String, &str) {
    let (word, rest) = said.split_at(said.find(|c: char| !c.is_alphabetic()).unwrap_or(said.len()));
    let is_separator = |c: char| is_emphasis(c) || ":,.-–—".contains(c);
    (word.to_lowercase(), rest.trim_start_matches(is_separator))
}

fn is_decoration(c: char) -> bool {
    !c.is_alphanumeric()
}

fn is_emphasis(c: char) -> bool {
    c.is_whitespace() || "*_`~".contains(c)
}

/// Joins what stood around the line, less a code fence that held nothing else.
fn join(before: &str, after: &str) -> String {
    let fences = before.lines().filter(|line| line.starts_with("```")).count();
    let (above, last) = before.rsplit_once('\n').unwrap_or(("", before));
    let (before, after) = match after.strip_prefix("```") {
        Some(below) if fences % 2 == 1 && last.starts_with("```") => {
            (above.trim_end(), below.trim())
        }
        _ => (before, after),
    };
    let gap = if before.is_empty() || after.is_empty() { "" } else { "\n\n" };
    format!("{before}{gap}{after}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(answer: &str) -> Result<(bool, String), String> {
        let mut answer = answer.to_owned();
        take(&mut answer).map(|found| (found, answer)).map_err(|problem| problem.detail)
    }

    #[test]
    fn done_is_taken_out_however_it_is_written() {
        for answer in [
            "Fixed.\nSTATUS: done",
            "Fixed.\r\n\r\n**STATUS: done**\r\n",
            "Fixed.\n**STATUS:** Done.",
            "Fixed.\n**STATUS**: `done`",
            "Fixed.\n## STATUS: ✅ DONE",
            "Fixed.\n> _STATUS: done_",
            "Fixed.\n<b>STATUS:</b> done",
            "Fixed.\n3. STATUS: done",
            "Fixed.\n```text\nSTATUS: done\n```",
            "Fixed.\n### STATUS:\n\n**done**",
            "Fixed.\nStatus: done",
            "STATUS: done\n\nFixed.",
        ] {
            assert_eq!(read(answer), Ok((true, "Fixed.".into())), "{answer}");
        }
    }

    #[test]
    fn anything_but_done_is_blocked_and_says_why() {
        for (answer, why) in [
            ("I tried.\nSTATUS: blocked - no password", "no password"),
            ("**STATUS: blocked: no password**", "no password"),
            ("STATUS: blocked\nI need a password.", "I need a password."),
            ("I need a password.\nSTATUS: BLOCKED", "I need a password."),
            ("STATUS: done\nSTATUS: not done yet", "not done yet"),
            ("STATUS: blocked, see:\nstatus: done", "see:\nstatus: done"),
            ("Status: blocked (no password)", "(no password)"),
        ] {
            assert_eq!(read(answer), Err(format!("the worker says that it is blocked: {why}")));
        }
    }

    #[test]
    fn only_the_last_line_that_starts_with_it_counts() {
        let twice = "STATUS: blocked\nThen it worked.";
        assert_eq!(read(&format!("{twice}\nSTATUS: done")), Ok((true, twice.into())));
        for answer in ["It printed STATUS: blocked", "Status: 404", "STATUS_CODE: 1", "héééé", ""]
        {
            assert_eq!(read(answer), Ok((false, answer.into())));
        }
    }
}
