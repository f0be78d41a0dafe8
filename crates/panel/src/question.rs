//! Tells a prompt that asks which answer is right, and finds the answers that it offers.
//!
//! A false match spends money and holds up a turn, so the wording must be plain.

use std::hash::{DefaultHasher, Hash, Hasher};

use longrein_core::one_line;

const JUDGEMENTS: [&str; 7] = ["right", "correct", "true", "best", "better", "safer", "safest"];
const MOST_OPTIONS: usize = 8;
/// The store's limits, in bytes.
const OPTION_BYTES: usize = 200;
const QUESTION_BYTES: usize = 1000;

/// The answers on offer, which may be none; `None` if `prompt` asks for no choice.
pub(crate) fn options_in(prompt: &str) -> Option<Vec<String>> {
    // Every other piece is a code block, which asks nothing.
    let prose = prompt.split("```").step_by(2).collect::<Vec<_>>().join("\n");
    let lines: Vec<&str> = prose.lines().map(str::trim).collect();
    let at = lines.iter().position(|line| sentences(line).any(asks_which))?;
    let asking = sentences(lines[at]).find(|sentence| asks_which(sentence))?;
    let following = lines[at].split_once(asking).map_or("", |(_, rest)| rest);
    let candidates = [
        labelled(lines[at]),
        alternatives(asking),
        listed(lines[at + 1..].iter().copied()),
        listed(lines[..at].iter().copied()),
        alternatives(&format!(":{}", sentences(following).next().unwrap_or_default())),
    ];
    let found = candidates.into_iter().find(|options| (2..=MOST_OPTIONS).contains(&options.len()));
    Some(found.unwrap_or_default().iter().map(|option| fit(option, OPTION_BYTES)).collect())
}

/// The prompt as a decision's question. Two long prompts that start alike stay two questions.
pub(crate) fn question_of(prompt: &str) -> String {
    let question = fit(prompt, QUESTION_BYTES - 20);
    if !question.ends_with('…') {
        return question;
    }
    let mut hasher = DefaultHasher::new();
    prompt.hash(&mut hasher);
    format!("{question} [{:08x}]", hasher.finish() as u32)
}

/// Whether `message` holds `option`, or the label that it starts with.
pub(crate) fn names(message: &str, option: &str) -> bool {
    let (label, text) = split_label(option).unwrap_or(("", option));
    let spaced = |text: &str| format!(" {} ", words(text).collect::<Vec<_>>().join(" "));
    let label = label.to_uppercase();
    // "A" before another word is usually the article.
    let message_without_articles = message.replace("A is", "A, is").replace("A ", "");
    let mut tokens = message_without_articles.split(|c: char| !c.is_alphanumeric());
    spaced(message).contains(&spaced(text)) || (!label.is_empty() && tokens.any(|it| it == label))
}

/// Whether `message` settles on an answer, as opposed to asking back or deferring.
pub(crate) fn picks(message: &str, options: &[String]) -> bool {
    let judges = |word: String| JUDGEMENTS.contains(&word.as_str()) || word == "recommend";
    options.iter().any(|option| names(message, option)) || words(message).any(judges)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase)
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive("? ").flat_map(|part| part.split_inclusive(". ")).map(str::trim)
}

fn asks_which(sentence: &str) -> bool {
    let words: Vec<String> = words(sentence).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let Some(at) = words.iter().position(|&word| word == "which") else { return false };
    // Elsewhere it starts a relative clause, as in "the fix, which is right".
    let asks = match &words[..at] {
        [] | ["so" | "and" | "but" | "ok"] | [.., "me" | "decide" | "out"] => true,
        _ => sentence.ends_with('?') && matches!(words[at + 1..], ["one" | "is" | "answer", ..]),
    };
    let rest = &words[at + 1..words.len().min(at + 10)];
    let judges = |(at, word): (usize, &&str)| {
        let before = &rest[at.saturating_sub(2)..at];
        JUDGEMENTS.contains(word) && before.iter().any(|it| ["is", "s", "be", "works"].contains(it))
    };
    let chooses = |three: &[&str]| {
        matches!(three, ["should", "i" | "we", "use" | "pick" | "choose" | "take" | "keep"])
    };
    asks && (rest.iter().enumerate().any(judges) || rest.windows(3).any(chooses))
}

/// `A) text`, `(a) text`, `1. text` or `B: text`.
fn split_label(line: &str) -> Option<(&str, &str)> {
    let (mark, text) = line.split_once(' ')?;
    let label = mark.trim_start_matches('(').strip_suffix([')', '.', ':'])?;
    (label.len() == 1 && label.starts_with(char::is_alphanumeric)).then(|| (label, text.trim()))
}

fn listed<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let item = |line: &'a str| {
        let bullet = line.strip_prefix("- ").or(line.strip_prefix("* "));
        bullet.or(split_label(line).map(|_| line)).map(str::to_owned)
    };
    lines.filter_map(item).collect()
}

/// `A) one B) two` within a line.
fn labelled(line: &str) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    for word in line.split_whitespace() {
        let next = |first: u8| char::from(first + options.len().min(MOST_OPTIONS) as u8);
        let mark = word.trim_start_matches('(');
        if [b'A', b'a', b'1'].iter().any(|&first| mark == format!("{})", next(first))) {
            options.push(word.to_owned());
        } else if let Some(option) = options.last_mut() {
            option.extend([" ", word]);
        }
    }
    options.iter().map(|option| tidy(option).to_owned()).collect()
}

/// `…: one, two or three?`
fn alternatives(sentence: &str) -> Vec<String> {
    let marks = [": ", " - ", " — ", ", "];
    let marked = || marks.iter().find_map(|mark| sentence.split_once(mark)).map(|(_, rest)| rest);
    let Some((most, last)) =
        sentence.strip_prefix(':').or_else(marked).and_then(|it| it.rsplit_once(" or "))
    else {
        return Vec::new();
    };
    let options = most.split(" or ").flat_map(|part| part.split(", ")).chain([last]).map(tidy);
    options.filter(|option| !option.is_empty()).map(str::to_owned).collect()
}

fn tidy(option: &str) -> &str {
    let option = option.trim();
    option.strip_suffix(" or").unwrap_or(option).trim_end_matches(['?', '.', ',', ';'])
}

fn fit(text: &str, bytes: usize) -> String {
    let line = one_line(text, bytes);
    match line.len() <= bytes {
        true => line,
        false => format!("{}…", &line[..line.floor_char_boundary(bytes - '…'.len_utf8())]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_that_ask_and_prompts_that_do_not() {
        for (prompt, options) in [
            ("Which is right: retry or fail fast?", Some("retry|fail fast")),
            (
                "We must cache. Which one is best, Redis, a file, or none?",
                Some("Redis|a file|none"),
            ),
            ("Which answer is correct? A) 4 KiB or B) 8 KiB", Some("A) 4 KiB|B) 8 KiB")),
            ("Which is better? Tabs or spaces?", Some("Tabs|spaces")),
            ("WHICH SHOULD WE USE?\r\n1. tokio\r\n2. threads\r\n", Some("1. tokio|2. threads")),
            (
                "- left join\n- inner join\n\nTell me which is correct.",
                Some("left join|inner join"),
            ),
            ("Which of the two answers is right?", Some("")),
            ("Which file holds the parser: a.rs or b.rs?", None),
            ("Which button is on the right, OK or Cancel?", None),
            ("Keep the first fix, which is right, and drop this or that.", None),
            ("Fix the typo in:\n```\nWhich is right: a or b?\n```", None),
            ("Do these:\n1. build\n2. test", None),
        ] {
            assert_eq!(options_in(prompt).map(|it| it.join("|")).as_deref(), options, "{prompt}");
        }
    }

    #[test]
    fn a_long_prompt_fits_the_store_and_stays_its_own() {
        let [one, two] = ["a", "b"].map(|end| question_of(&("é ".repeat(900) + end)));
        assert!(one.len() <= QUESTION_BYTES && one != two, "{one}");
    }

    #[test]
    fn asking_back_is_no_pick() {
        let options = ["A) retry".to_owned(), "B) fail fast".to_owned()];
        for (message, picked) in [
            ("B.", true),
            ("Fail fast.", true),
            ("The second is correct.", true),
            ("Is there a retrying client in front of it?", false),
            ("A panel is still voting.", false),
        ] {
            assert_eq!(picks(message, &options), picked, "{message}");
        }
    }
}
