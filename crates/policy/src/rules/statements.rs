//! The statements that a command hands to a database, in a form that a glob can match.

use crate::event::Command;

/// What a statement does shows long before this.
const MAX_STATEMENT_BYTES: usize = 16 << 10;

/// Whether `test` holds for a statement in one of the command's arguments or in its input.
///
/// A statement is in lower case, with single spaces, no comments and nothing between its quotes.
pub(super) fn any(command: &Command, test: impl Fn(&str) -> bool) -> bool {
    let arguments = command.args.iter().map(|arg| without_flag(&arg.text));
    arguments.chain([command.stdin.text.as_str()]).any(|text| any_in(text, &test))
}

/// The value in `--command=TEXT` or `-eTEXT`.
fn without_flag(argument: &str) -> &str {
    match argument.strip_prefix("--") {
        Some(long) if long.starts_with(char::is_alphabetic) => {
            long.split_once('=').map_or("", |(_, value)| value)
        }
        None if argument.starts_with('-') => argument.get(2..).unwrap_or_default(),
        _ => argument,
    }
}

fn any_in(mut text: &str, test: &impl Fn(&str) -> bool) -> bool {
    fn past<'a>(text: &'a str, end: &str) -> &'a str {
        text.split_once(end).map_or("", |(_, rest)| rest)
    }
    let mut statement = String::new();
    while let Some(letter) = text.chars().next() {
        let rest = &text[letter.len_utf8()..];
        // A client's own command, such as `\connect` or `.mode`, ends with its line.
        let is_client_command = statement.is_empty() && matches!(letter, '\\' | '.');
        let (kept, after) = match letter {
            _ if is_client_command => (' ', past(rest, "\n")),
            '-' if rest.starts_with('-') => (' ', past(rest, "\n")),
            '/' if rest.starts_with('*') => (' ', past(rest, "*/")),
            '\'' | '"' | '`' => ('\'', past(rest, &text[..1])),
            _ if letter.is_whitespace() => (' ', rest),
            _ => (letter.to_ascii_lowercase(), rest),
        };
        text = after;
        let extra_space = kept == ' ' && (statement.is_empty() || statement.ends_with(' '));
        if kept != ';' && !extra_space && statement.len() < MAX_STATEMENT_BYTES {
            statement.push(kept);
        }
        if (kept == ';' || text.is_empty()) && !statement.is_empty() {
            if test(statement.trim_end()) {
                return true;
            }
            statement.clear();
        }
    }
    false
}
