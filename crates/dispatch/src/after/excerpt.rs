//! Picks the part of a failed command's output that helps to mend it.

use std::collections::BTreeSet;

const END_BYTES: usize = 4 << 10;
const TROUBLE_BYTES: usize = 8 << 10;
const LINE_BYTES: usize = 500;
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 10;
const SIGNS: [&str; 8] =
    ["error", "fail", "panic", "assert", "traceback", "exception", "expected", "not ok"];
/// A passing test may well have `error` in its name.
const PASSED: [&str; 7] = ["... ok", "PASSED", "--- PASS", "=== RUN", "✓", "✔", " 0 failed"];

/// The first lines that tell of trouble with their surroundings, and the end, where summaries are.
pub(super) fn excerpt(output: &str) -> String {
    let mut lines: Vec<_> = output.trim().lines().map(plain).collect();
    lines.dedup();
    let cost = |index: usize| lines[index].len() + 1;

    let (mut kept, mut bytes) = (BTreeSet::new(), 0);
    let fits_whole = (0..lines.len()).map(cost).sum::<usize>() <= END_BYTES + TROUBLE_BYTES;
    for index in (0..lines.len()).rev() {
        bytes += cost(index);
        if bytes > END_BYTES && !fits_whole {
            break;
        }
        kept.insert(index);
    }
    bytes = 0;
    let troubled = (0..lines.len()).filter(|&index| tells_of_trouble(&lines[index]));
    let around = |index: usize| index.saturating_sub(LINES_BEFORE)..=index + LINES_AFTER;
    for index in troubled.flat_map(around).chain(0..LINES_AFTER) {
        if bytes > TROUBLE_BYTES {
            break;
        }
        if index < lines.len() && kept.insert(index) {
            bytes += cost(index);
        }
    }

    let (mut text, mut next) = (String::new(), 0);
    for index in kept {
        if index > next {
            text += &format!("[{} lines left out]\n", index - next);
        }
        text.extend([&lines[index], "\n"]);
        next = index + 1;
    }
    text
}

fn tells_of_trouble(line: &str) -> bool {
    let lower = line.to_lowercase();
    let passed = line.starts_with("ok ") || PASSED.iter().any(|sign| line.contains(sign));
    !passed && SIGNS.iter().any(|sign| lower.contains(sign))
}

/// A line as a terminal would leave it, with no colours, and of a bounded length.
fn plain(line: &str) -> String {
    let mut letters = line.trim_end().rsplit('\r').next().unwrap_or_default().chars();
    let mut text = String::new();
    while let Some(letter) = letters.next().filter(|_| text.len() < LINE_BYTES) {
        if letter == '\x1b' {
            letters.find(char::is_ascii_alphabetic);
        } else if letter == '\t' || !letter.is_control() {
            text.push(letter);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_the_middle_of_much_noise_is_kept_with_the_summary() {
        let noise: String = (0..5000).map(|n| format!("test error_{n} ... ok\n")).collect();
        let output =
            format!("{noise}\x1b[31mAssertionError\x1b[0m: 3 != 4\n  at a.py:7\n{noise}Ran 9");
        let text = excerpt(&output);
        assert!(text.contains("\nAssertionError: 3 != 4\n  at a.py:7\n"), "{text}");
        assert!(text.ends_with("Ran 9\n") && text.contains("lines left out]"), "{text}");
        assert!(text.len() < 6000, "{}", text.len());
    }

    #[test]
    fn short_output_is_whole() {
        assert_eq!(excerpt("1%\r99%\rone\r\n\0two\n"), "one\ntwo\n");
    }
}
