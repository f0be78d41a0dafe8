//! The one line of a failed check's output that says why.

/// How such lines start, from the most telling to the least.
const STARTS: [&[&str]; 3] = [
    &["E  ", "AssertionError", "assertion ", "error[", "Expected", "expected "],
    &["FAILED ", "--- FAIL", "not ok ", "✖ ", "● ", "FAIL", "error:", "Error:", "ERROR", "panic:"],
    &["error", "Error", "fatal"],
];

/// The line of a failed command's output that best says why.
pub fn telling_line(output: &str) -> Option<String> {
    let plain = without_colour(output);
    let lines: Vec<_> = plain.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // Rust and Go name the test on one line, and say what was wrong on the next.
    let heading = |line: &str| line.contains(" panicked at ") || line.starts_with("--- FAIL");
    let explained = lines.windows(2).find(|pair| heading(pair[0])).map(|pair| pair[1]);
    let marked = || {
        let first = |starts: &[&str]| {
            lines.iter().copied().find(|line| starts.iter().any(|start| line.starts_with(start)))
        };
        STARTS.into_iter().find_map(first)
    };
    explained.or_else(marked).or(lines.last().copied()).map(str::to_owned)
}

/// `text` without the escape sequences that colour it.
pub(super) fn without_colour(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let code = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        plain.push_str(code.strip_prefix(['m', 'K']).unwrap_or(part));
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_cause_among_a_test_runners_lines() {
        for (output, line) in [
            (
                "t.py F\n>   assert f() == 2\nE   assert 1 == 2\nFAILED t.py::a\n1 failed in 0.1s",
                "E   assert 1 == 2",
            ),
            (
                "test a ... FAILED\nthread 'a' panicked at src/lib.rs:3:5:\nno sum\nerror: test failed",
                "no sum",
            ),
            (
                "   Compiling a\nerror[E0308]: mismatched types\nerror: could not compile",
                "error[E0308]: mismatched types",
            ),
            (
                "--- FAIL: TestSum (0.00s)\n    a_test.go:9: got 1, want 2\nFAIL",
                "a_test.go:9: got 1, want 2",
            ),
            (
                "  1) sum\n     \x1b[31mAssertionError: 1 == 2\x1b[0m\n  at a.js:3",
                "AssertionError: 1 == 2",
            ),
            ("starting\nsh: 1: pytest: not found\n\n", "sh: 1: pytest: not found"),
        ] {
            assert_eq!(telling_line(output).as_deref(), Some(line));
        }
        assert_eq!(telling_line(" \n"), None);
    }
}
