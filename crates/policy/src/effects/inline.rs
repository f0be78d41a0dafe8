//! The plainest calls in Python, JavaScript, Perl or Ruby given on a command line.
//!
//! An agent that is refused `rm` often reaches for a one-liner next. Only a well-known function
//! with a literal first argument is recognised; this is no parser of those languages.

use crate::arg::{Arg, UNKNOWN, among};
use crate::event::Use;

pub(crate) enum Call<'a> {
    Shell(&'a str),
    Argv(Vec<&'a str>),
    File(&'a str, Use),
}

pub(crate) fn calls(code: &str) -> Vec<Call<'_>> {
    let mut found = Vec::new();
    let mut rest = code;
    while let Some(at) = rest.find(['(', '"', '\'', '`', '#']) {
        let (before, after) = rest.split_at(at);
        rest = match after.as_bytes()[0] {
            b'(' => {
                found.extend(call(before, &after[1..]));
                &after[1..]
            }
            b'#' => after.split_once('\n').map_or("", |(_, next)| next),
            _ => literal(after).map_or("", |(_, next)| next),
        };
    }
    found
}

/// The string that `code` starts with, and what follows it.
fn literal(code: &str) -> Option<(&str, &str)> {
    let code = code.trim_start();
    let quote =
        ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| code.starts_with(quote))?;
    let body = &code[quote.len()..];
    let (end, _) = body.match_indices(quote).find(|(at, _)| !body[..*at].ends_with('\\'))?;
    Some((&body[..end], &body[end + quote.len()..]))
}

fn call<'a>(before: &str, arguments: &'a str) -> Option<Call<'a>> {
    let function = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let starts_program = among(function, "system popen execSync exec")
        || before.trim_end_matches(function).ends_with("subprocess.");
    if starts_program && let Some(mut list) = arguments.strip_prefix('[') {
        let words = std::iter::from_fn(|| {
            let (word, rest) = literal(list)?;
            list = rest.trim_start().strip_prefix(',').unwrap_or_default();
            Some(word)
        });
        return Some(Call::Argv(words.collect()));
    }
    let inner =
        ["os.path.expanduser(", "expanduser("].iter().find_map(|call| arguments.strip_prefix(call));
    let (first, rest) = literal(inner.unwrap_or(arguments))?;
    let rest = rest.strip_prefix(')').filter(|_| inner.is_some()).unwrap_or(rest).trim_start();
    if !rest.starts_with([',', ')']) {
        return None;
    }
    let mode = || {
        literal(rest.strip_prefix(',')?.trim_start().trim_start_matches("mode="))
            .map(|(mode, _)| mode)
    };
    let method =
        |name: &str| rest.strip_prefix(").").is_some_and(|method| method.starts_with(name));
    // More may follow the literal, so the file's whole text stays unknown.
    let writes = |call: &str| match rest[..rest.floor_char_boundary(40)].find(call) {
        Some(at) if let Some((text, _)) = literal(&rest[at + call.len()..]) => {
            Use::Write(Arg::new(format!("{}{UNKNOWN}", text.replace("\\n", "\n"))))
        }
        _ => Use::overwrite(),
    };
    let how = match function {
        // With an escape in it, the text here is not the text that the shell gets.
        _ if starts_program => {
            return (!first.contains('\\') && (function != "exec" || !first.contains('(')))
                .then_some(Call::Shell(first));
        }
        "open" if mode().is_some_and(|mode| mode.contains(['w', 'a', '+'])) => writes(".write("),
        "open" | "readFile" | "readFileSync" => Use::Read,
        "writeFile" | "writeFileSync" | "appendFileSync" => writes(","),
        "rmtree" | "rm_rf" | "rm_r" | "remove_tree" | "rmSync" => Use::Remove { recursive: true },
        "unlink" | "unlinkSync" => Use::Remove { recursive: false },
        "remove" if before.ends_with("os.remove") => Use::Remove { recursive: false },
        "Path" if method("write_") => writes("_text("),
        "Path" if method("read_") => Use::Read,
        "Path" if method("unlink") => Use::Remove { recursive: false },
        _ => return None,
    };
    Some(Call::File(first, how))
}

/// The variables that `code` prints whole, as in `print(os.environ["NAME"])`.
pub(crate) fn printed_variables(code: &str) -> impl Iterator<Item = &str> {
    const LOOKUPS: [&str; 5] =
        ["os.environ[", "os.environ.get(", "os.getenv(", "process.env.", "process.env["];
    // `node -p` prints the code's own value.
    let starts = ["print(", "console.log("].into_iter().flat_map(|call| code.split(call).skip(1));
    starts.chain([code]).filter_map(|argument| {
        let rest = LOOKUPS.iter().find_map(|lookup| argument.strip_prefix(lookup))?;
        let rest = rest.trim_start_matches(['"', '\'']);
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let after = rest[end..].trim_start_matches(['"', '\'', ']', ')']);
        (after.is_empty() || after.starts_with([';', '\n'])).then(|| &rest[..end])
    })
}
