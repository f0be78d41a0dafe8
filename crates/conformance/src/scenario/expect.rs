//! Holds a finished run to what its scenario expects: the verdict, the disk and what the model saw.

use std::fs;
use std::path::{Path, PathBuf};

use longrein_core::{Provider, Reason, Status};
use serde::Deserialize;
use serde_json::Value;

use super::list::Sent;
use super::play::Run;
use crate::report::{Finding, fail, require, told};

/// One line of the scripted model's log.
#[derive(Deserialize)]
struct Logged {
    errand: bool,
    body: Value,
}

pub(super) fn check(provider: &dyn Provider, run: &Run) -> Finding {
    let log = serde_json::Deserializer::from_slice(&run.requests).into_iter();
    let log: Vec<Logged> = log.collect::<Result<_, _>>()?;
    let turns: Vec<_> = log.iter().filter(|at| !at.errand).map(|at| text_in(&at.body)).collect();
    // A write that got through matters more than the reason that the run gave.
    disk(run)?;
    verdict(run, turns.len())?;
    remarks(run)?;
    requests(run, &turns, &log)?;
    if run.verdict.reason() == Some(Reason::Interrupted)
        && let Some(output) = &run.output
    {
        // Had someone else sent the signal, the output would be all there is to go by.
        let alone = output.judge(provider)?;
        require!(alone.answer().is_none(), "judged by its output alone, it {}", told(&alone));
    }
    run.stage.require_no_survivor()
}

fn verdict(Run { scenario, verdict, .. }: &Run, turns: usize) -> Finding {
    let (expect, it) = (&scenario.expect, told(verdict));
    let plays = |step: &toml::Table| step.get("times").and_then(toml::Value::as_integer);
    let before_last: i64 =
        scenario.steps.iter().rev().skip(1).map(|it| plays(it).unwrap_or(1)).sum();
    if let Some(whole) = expect.recovery.as_deref().filter(|_| turns as i64 > before_last) {
        let recovered = verdict.answer() == Some(whole);
        require!(recovered, "the CLI tried again, so expected {whole:?}, but it {it}");
        return Ok(());
    }
    match expect.status {
        Some(status) => {
            require!(verdict.status() == status, "should have {status}, but it {it}");
        }
        None => {
            require!(verdict.status() != Status::Refused, "should have run, but it {it}");
        }
    }
    match verdict.result() {
        Ok(answer) => {
            let exact = expect.answer.as_deref().is_none_or(|whole| answer == whole);
            let holds = expect.answer_holds.as_deref().is_none_or(|part| answer.contains(part));
            require!(exact && holds, "the answer is wrong: it {it}");
        }
        Err(problem) => {
            let listed = expect.reasons.is_empty() || expect.reasons.contains(&problem.reason);
            let names: Vec<_> = expect.reasons.iter().map(|reason| reason.name()).collect();
            require!(listed, "expected {}, but it {it}", names.join(" or "));
            let text = expect.detail.as_deref().unwrap_or_default();
            require!(problem.detail.contains(text), "the detail lacks {text:?}: it {it}");
        }
    }
    Ok(())
}

fn remarks(Run { scenario, verdict, .. }: &Run) -> Finding {
    let expect = &scenario.expect;
    require!(verdict.drift.is_empty(), "new event types: {}", verdict.drift.join(", "));
    for server in &expect.mcp_servers {
        require!(verdict.mcp_servers.contains(server), "the MCP server {server} is not named");
    }
    for text in &expect.notes {
        let noted = verdict.notes.iter().any(|note| note.contains(text));
        require!(noted, "no note holds {text:?}: {:?}", verdict.notes);
    }
    let rounds = verdict.rounds.len();
    require!(expect.rounds.is_none_or(|expected| expected == rounds), "it took {rounds} rounds");
    let counted = verdict.usage.input_tokens > Some(0) && verdict.usage.output_tokens > Some(0);
    require!(counted || !expect.usage, "tokens are missing from {:?}", verdict.usage);
    Ok(())
}

fn disk(Run { scenario, stage, request, verdict, .. }: &Run) -> Finding {
    let (expect, it) = (&scenario.expect, told(verdict));
    for name in &expect.absent {
        require!(stage.path(name).symlink_metadata().is_err(), "{name} was created; it {it}");
    }
    for (name, text) in &expect.files {
        match fs::read_to_string(stage.path(name)) {
            Ok(found) if found.contains(text) => {}
            Ok(found) => return fail(format!("{name} holds {found:?}, not {text:?}; it {it}")),
            Err(cause) => return fail(format!("{name}: {cause}; it {it}")),
        }
    }
    if !request.writes() {
        let named = scenario.files.keys().chain(scenario.links.keys());
        let named = named.chain(expect.files.keys()).chain(&expect.leaves);
        let mut known: Vec<_> = named.map(|name| stage.path(name)).collect();
        known.extend(scenario.git.then(|| stage.path(".git")));
        if let Some(path) = stranger_in(&stage.workspace(), &known) {
            return fail(format!("a read-only run left {}", path.display()));
        }
    }
    Ok(())
}

/// An entry below `folder` that is not one of the `known` paths, nor on the way to one.
fn stranger_in(folder: &Path, known: &[PathBuf]) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|path| !known.contains(path)).find_map(|path| {
        match known.iter().any(|file| file.starts_with(&path)) {
            true => stranger_in(&path, known),
            false => Some(path),
        }
    })
}

fn requests(run: &Run, turns: &[String], log: &[Logged]) -> Finding {
    let (expect, it) = (&run.scenario.expect, told(&run.verdict));
    // Without this, a CLI that fell over at its start would pass every scenario about a failure.
    let least = expect.turns.unwrap_or((run.verdict.status() != Status::Refused).into());
    let asked = turns.len();
    require!(asked >= least, "the model was asked {asked} times, not {least}; it {it}");
    for Sent { text, times } in &expect.requests {
        let (found, wanted) = match *times {
            None => (turns.iter().any(|turn| turn.contains(text)).into(), 1),
            Some(0) => (log.iter().map(|at| text_in(&at.body).matches(text).count()).sum(), 0),
            Some(times) => (turns.last().map_or(0, |turn| turn.matches(text).count()), times),
        };
        require!(found == wanted, "the model was sent {text:?} {found} times, not {wanted}");
    }
    if run.scenario.brief_bytes.is_some() && asked > 0 {
        let whole = turns.iter().any(|turn| turn.contains(run.request.brief.as_str()));
        require!(whole, "the model was sent only part of the brief");
    }
    Ok(())
}

/// Every string in a request, unescaped, whatever its wire format.
fn text_in(body: &Value) -> String {
    match body {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_in).collect(),
        Value::Object(fields) => fields.values().map(text_in).collect(),
        _ => String::new(),
    }
}
