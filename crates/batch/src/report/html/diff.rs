//! A job's diff on the page.

use std::io::{self, Write};

use crate::Work;
use crate::report::markup;

pub(super) fn write(out: &mut dyn Write, work: &Work) -> io::Result<()> {
    if work.diff.is_empty() {
        return Ok(());
    }
    write!(out, r#"<h3>Diff</h3><pre class="diff">"#)?;
    let mut in_header = false;
    for line in work.diff.lines() {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let class = match line.as_bytes().first() {
            _ if in_header => "file",
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "hunk",
            _ => "same",
        };
        write!(out, r#"<span class="{class}">{}</span>"#, markup(line))?;
    }
    let cut = if work.diff_truncated { "<p>The diff is cut at 256 KiB.</p>" } else { "" };
    writeln!(out, "</pre>{cut}")
}
