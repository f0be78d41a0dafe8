//! One attempt on the page, in the order in which a reviewer asks: what, how it ended, what next.

use std::io::{self, Write};

use super::{diff, rounds};
use crate::Attempt;
use crate::record::shortened;
use crate::report::cause::without_colour;
use crate::report::job::worker;
use crate::report::{markup, spending};

pub(super) fn write(out: &mut dyn Write, attempt: &Attempt) -> io::Result<()> {
    write_facts(out, attempt)?;
    if !attempt.brief.is_empty() {
        writeln!(out, "<h3>Brief</h3><pre>{}</pre>", markup(attempt.brief.trim()))?;
    }
    let (title, said) = match attempt.result.result() {
        Ok(answer) => ("Answer".to_owned(), shortened(answer)),
        Err(problem) => (format!("Reason: {}", problem.reason), problem.detail.clone()),
    };
    writeln!(out, "<h3>{title}</h3><pre>{}</pre>", text(attempt, &said))?;
    write_remarks(out, attempt)?;
    rounds::write(out, attempt)?;
    attempt.work.iter().try_for_each(|work| diff::write(out, work))
}

/// A worker's or a command's text for the page, with paths that start at the workspace.
pub(super) fn text(attempt: &Attempt, said: &str) -> String {
    let said = without_colour(said.trim_end());
    match attempt.workspace.as_deref().and_then(|path| path.to_str()).filter(|path| path.len() > 1)
    {
        Some(workspace) => markup(&said.replace(&format!("{workspace}/"), "")),
        None => markup(&said),
    }
}

fn write_facts(out: &mut dyn Write, attempt: &Attempt) -> io::Result<()> {
    let verdict = &attempt.result;
    let usage = &verdict.usage;
    let parts = [
        (usage.input_tokens, "in"),
        (usage.cached_input_tokens, "cached"),
        (usage.output_tokens, "out"),
        (usage.reasoning_tokens, "reasoning"),
    ];
    let parts = parts.into_iter().filter_map(|(count, what)| Some(format!("; {} {what}", count?)));
    let mut facts = vec![
        ("Worker", worker(verdict)),
        ("Started", attempt.started_at().to_owned()),
        ("Usage", spending(usage) + &parts.collect::<String>()),
    ];
    facts.extend(verdict.run_id.as_ref().map(|id| ("Run", id.to_string())));
    facts.extend(attempt.work.as_ref().map(|work| ("Work", work.to_string())));
    let changed = verdict.changed_files.as_ref().filter(|files| !files.is_empty());
    facts
        .extend(changed.map(|files| ("Changed", longrein_core::one_line(&files.join(", "), 2000))));
    write!(out, "<dl>")?;
    for (label, fact) in facts {
        write!(out, "<dt>{label}</dt><dd>{}</dd>", markup(&fact))?;
    }
    for (label, command) in attempt.next_commands() {
        write!(out, r#"<dt>{label}</dt><dd><code class="next">{}</code></dd>"#, markup(&command))?;
    }
    writeln!(out, "</dl>")
}

fn write_remarks(out: &mut dyn Write, attempt: &Attempt) -> io::Result<()> {
    let verdict = &attempt.result;
    let named = |problems: &[longrein_core::Problem]| -> Vec<String> {
        problems.iter().map(|problem| format!("{}: {problem}", problem.reason)).collect()
    };
    for (title, lines) in [
        ("Other problems", named(&verdict.other_problems)),
        ("Tolerated", named(&verdict.tolerated)),
        ("Notes", verdict.notes.clone()),
    ] {
        if lines.is_empty() {
            continue;
        }
        write!(out, "<h3>{title}</h3><ul>")?;
        for line in lines {
            write!(out, "<li>{}</li>", text(attempt, &line))?;
        }
        writeln!(out, "</ul>")?;
    }
    Ok(())
}
