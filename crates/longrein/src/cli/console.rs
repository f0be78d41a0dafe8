//! Printing for people and for programs. A worker's text never reaches a terminal or a
//! CI runner unescaped.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use longrein_core::printable;

use crate::ci_log::{inert, inert_json};

/// Prints text for people on standard output. A reader that has left, as `head` does, is no error.
pub(crate) fn show(text: impl Display) -> io::Result<()> {
    forgive_broken_pipe(writeln!(io::stdout(), "{}", inert(&printable(&text.to_string()))))
}

/// One line of JSON that is safe on a terminal. JSON itself lets C1 controls, line separators and
/// changes of direction stand as they are.
pub(crate) fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let steers =
        |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let json = inert_json(serde_json::to_string(value)?);
    if !json.contains(steers) {
        return Ok(json);
    }
    Ok(json.chars().fold(String::with_capacity(json.len()), |mut out, c| {
        match steers(c) {
            true => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => out.push(c),
        }
        out
    }))
}

/// Prints one line of JSON on standard output.
pub(crate) fn show_json(value: &impl serde::Serialize) -> io::Result<()> {
    forgive_broken_pipe(writeln!(io::stdout(), "{}", json_line(value)?))
}

/// Says something on standard error, whose loss changes no outcome.
pub(crate) fn tell(text: impl Display) {
    let line = format!("longrein: {}\n", inert(&printable(&text.to_string())));
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Rows as aligned columns.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A command line as a shell would take it.
pub(crate) fn quoted(argv: &[String]) -> String {
    shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| format!("{argv:?}"))
}

fn forgive_broken_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|cause| if cause.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(cause) })
}

/// An error with each of its causes that its own message leaves out.
pub(crate) fn explained(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(cause.trim_end()) {
            message = format!("{message}: {cause}");
        }
    }
    message
}
