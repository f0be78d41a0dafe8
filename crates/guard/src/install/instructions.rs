//! The marked block, in `AGENTS.md` or its like, that tells the model the rules before it breaks one.

use std::ops::Range;

use longrein_policy::{Level, Policy};

const BEGIN: &str = "<!-- longrein:begin -->";
const END: &str = "<!-- longrein:end -->";

/// `text` with the block in it once, in the file's own line endings.
pub(super) fn add(text: &str, policy: &Policy) -> Result<String, String> {
    let newline = newline(text);
    let block = block(policy).replace('\n', newline);
    Ok(match find(text)? {
        Some(old) => [&text[..old.start], &block, &text[old.end..]].concat(),
        None if text.is_empty() => block + newline,
        None => [text, newline, &block, newline].concat(),
    })
}

/// `text` without the block and the line breaks that came with it.
pub(super) fn remove(text: &str) -> Result<String, String> {
    let Some(block) = find(text)? else {
        return Ok(text.to_owned());
    };
    let (newline, before, after) = (newline(text), &text[..block.start], &text[block.end..]);
    let after = after.strip_prefix(newline).unwrap_or(after);
    // Text that was added below the block must not run on from the line above it.
    let shorter = before.strip_suffix(newline).filter(|it| after.is_empty() || it.ends_with('\n'));
    Ok([shorter.unwrap_or(before), after].concat())
}

/// The line ending of the block, or else of the first line.
fn newline(text: &str) -> &'static str {
    let line = text[text.find(BEGIN).unwrap_or(0)..].split_once('\n');
    if line.is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

fn find(text: &str) -> Result<Option<Range<usize>>, String> {
    let places = |marker| text.match_indices(marker).map(|(at, _)| at).collect::<Vec<_>>();
    match (&places(BEGIN)[..], &places(END)[..]) {
        ([], []) => Ok(None),
        (&[begin], &[end]) if begin < end => Ok(Some(begin..end + END.len())),
        _ => Err(format!("it needs one `{BEGIN}` followed by one `{END}`, or neither")),
    }
}

fn block(policy: &Policy) -> String {
    let mut block = format!(
        "{BEGIN}\n## Guarded tools\n\nlongrein checks each tool call before it runs. When it stops \
         one, follow the reason that it gives, or tell the user. Do not look for another way to the \
         same effect.\n\n"
    );
    for rule in policy.rules() {
        let effect = match rule.level {
            Level::Deny => "never allowed",
            Level::Ask => "needs a person's approval",
            _ => continue,
        };
        // A rule's text is the user's, and must not end the block or start a line of its own.
        let line =
            format!("- `{}` ({effect}): {}", rule.id, rule.reason).replace("<!--", "&lt;!--");
        block += &line.split_whitespace().collect::<Vec<_>>().join(" ");
        block.push('\n');
    }
    block + END
}
