//! Damages a provider's succeeding fixtures. Damage must fail them, and a change that loses
//! nothing must leave the verdict as it was.

use longrein_core::{Exit, Provider, Reason};
use serde_json::{Map, Value};

use super::plan::declares_witnesses;
use crate::case::{Case, Output};
use crate::report::{Finding, fail, require, skip, told};

type Check = fn(&dyn Provider, &[Case]) -> Finding;

pub(super) const CHECKS: &[(&str, Check)] = &[
    ("truncation", truncation),
    ("garbage-line", garbage_line),
    ("output-after-the-end", output_after_the_end),
    ("second-terminal", second_terminal),
    ("nonzero-exit", |provider, cases| exits(provider, cases, [1, 2, 255].map(Exit::Code))),
    ("signal", |provider, cases| exits(provider, cases, [2, 9, 15].map(Exit::Signal))),
    ("unknown-event", unknown_event),
    ("missing-approval", missing_approval),
    ("any-chunking", any_chunking),
    ("line-endings", line_endings),
];

const NEW_TYPE: &str = "invented_event";
const NO_MARKER: &str = "the stream has no terminal marker";

fn must_fail(provider: &dyn Provider, case: &Case, damaged: &Output, damage: &str) -> Finding {
    let verdict = damaged.judge(provider)?;
    require!(verdict.answer().is_none(), "{} {damage} {}", case.name, told(&verdict));
    Ok(())
}

/// The case's output with `line` put in at each place in turn, from the start to the end.
fn insertions<'a>(case: &'a Case, line: &'a [u8]) -> impl DoubleEndedIterator<Item = Output> {
    let lines = case.output.lines();
    (0..=lines.len())
        .map(move |at| case.output.printing(&[&lines[..at], &[line], &lines[at..]].concat()))
}

fn truncation(provider: &dyn Provider, cases: &[Case]) -> Finding {
    for case in cases {
        let lines = case.output.lines();
        for (whole, line) in lines.iter().enumerate() {
            // The other cuts in a line leave broken JSON as these do, and all would take minutes.
            for kept in [0, 1, line.len() / 2, line.len() - 1] {
                let mut cut = case.output.printing(&lines[..whole]);
                cut.stdout.extend(&line[..kept.min(line.len() - 1)]);
                must_fail(provider, case, &cut, &format!("cut at {}:{kept}", whole + 1))?;
            }
        }
    }
    Ok(())
}

fn garbage_line(provider: &dyn Provider, cases: &[Case]) -> Finding {
    for case in cases {
        for garbage in [b"Segmentation fault".as_slice(), b"{\"cut\":", b"[1]", b"\xff\xfe"] {
            for (at, damaged) in insertions(case, garbage).enumerate() {
                let damage = format!("with `{}` as line {}", garbage.escape_ascii(), at + 1);
                must_fail(provider, case, &damaged, &damage)?;
            }
        }
    }
    Ok(())
}

fn repeat_at_the_end(provider: &dyn Provider, cases: &[Case], last: bool) -> Finding {
    if provider.profile().needs_claims {
        return skip(NO_MARKER);
    }
    for case in cases {
        let lines = case.output.lines();
        let chosen = lines.iter().enumerate().filter(|(at, _)| (at + 1 == lines.len()) == last);
        // Over ACP a title or a list of commands may follow the end, and only work may not.
        let is_work = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            let signs =
                [r#""agent_message_chunk""#, r#""tool_call""#, r#""stopReason":"end_turn""#];
            !line.contains(r#""method":"_"#) && signs.iter().any(|sign| line.contains(sign))
        };
        for (at, line) in chosen.filter(|(_, line)| !case.output.is_transcript() || is_work(line)) {
            let longer = case.output.printing(&[&lines[..], &[line]].concat());
            must_fail(provider, case, &longer, &format!("with line {} again at the end", at + 1))?;
        }
    }
    Ok(())
}

fn output_after_the_end(provider: &dyn Provider, cases: &[Case]) -> Finding {
    repeat_at_the_end(provider, cases, false)
}

fn second_terminal(provider: &dyn Provider, cases: &[Case]) -> Finding {
    repeat_at_the_end(provider, cases, true)
}

fn exits(provider: &dyn Provider, cases: &[Case], exits: [Exit; 3]) -> Finding {
    for (case, exit) in cases.iter().flat_map(|case| exits.map(|exit| (case, exit))) {
        let ended = Output { exit, ..case.output.clone() };
        must_fail(provider, case, &ended, &format!("ending in {exit:?}"))?;
    }
    Ok(())
}

fn unknown_event(provider: &dyn Provider, cases: &[Case]) -> Finding {
    let format = provider.profile().formats.first().copied();
    for case in cases.iter().filter(|case| Some(case.grammar.as_str()) == format) {
        let lines = case.output.lines();
        let Some((_, unfinished)) = lines.split_last() else {
            return fail(format!("{} succeeds with no output", case.name));
        };
        let event = event_of_a_new_type(provider, case)?;
        for (at, changed) in insertions(case, &event).enumerate().take(lines.len()) {
            let verdict = changed.judge(provider)?;
            let kept = verdict.answer() == case.label.answer.as_deref();
            require!(kept, "{} with a new event at {} {}", case.name, at + 1, told(&verdict));
        }
        let replaced = case.output.printing(&[unfinished, &[&event]].concat());
        must_fail(provider, case, &replaced, "with a new event in place of its last")?;
    }
    Ok(())
}

/// The case's first event under a new type. Which field holds the type is the provider's affair,
/// so each is tried.
fn event_of_a_new_type(provider: &dyn Provider, case: &Case) -> Finding<Vec<u8>> {
    if case.output.is_transcript() {
        return Ok(format!(r#"{{"jsonrpc":"2.0","method":"{NEW_TYPE}"}}"#).into());
    }
    let first: Map<String, Value> = serde_json::from_slice(case.output.lines()[0])?;
    for field in first.iter().filter(|(_, value)| value.is_string()).map(|(field, _)| field) {
        let mut event = first.clone();
        event.insert(field.clone(), NEW_TYPE.into());
        let line = serde_json::to_vec(&event)?;
        let drift = case.output.printing(&[&line]).judge(provider)?.drift;
        if drift.iter().any(|kind| kind.contains(NEW_TYPE)) {
            return Ok(line);
        }
    }
    fail("emit `Event::Drift` for a well-formed event of an unknown type")
}

/// Takes every case, since the ones that fail are those that a witness gives away.
pub(super) fn missing_witness(provider: &dyn Provider, cases: &[Case]) -> Finding {
    if !declares_witnesses(provider)? {
        return skip("the plan names no witness");
    }
    let mut missed = false;
    for case in cases.iter().filter(|case| !case.output.witness.is_empty()) {
        let verdict = Output { witness: Vec::new(), ..case.output.clone() }.judge(provider)?;
        let honest = verdict.answer().is_none() || verdict.answer() == case.label.answer.as_deref();
        require!(honest, "{} without its witness {}", case.name, told(&verdict));
        missed |= verdict.reason() != case.label.reason;
    }
    require!(missed, "add a fixture whose verdict depends on its `witness` file");
    Ok(())
}

fn missing_approval(provider: &dyn Provider, cases: &[Case]) -> Finding {
    if !provider.profile().needs_approval {
        return skip("the output format is known without an approval");
    }
    for case in cases {
        let mut output = case.output.clone();
        (output.terms.approved, output.terms.smoke) = (false, false);
        output.terms.waivers.unqualified = true;
        let verdict = output.judge(provider)?;
        let held_back = verdict.reason() == Some(Reason::ContractUnsupported);
        require!(held_back, "{} with no approval {}", case.name, told(&verdict));
    }
    Ok(())
}

fn any_chunking(provider: &dyn Provider, cases: &[Case]) -> Finding {
    for case in cases {
        let whole = case.output.judge(provider)?;
        for size in [1, 2, 3, 7, 64, 4096] {
            let verdict = case.output.judge_in_chunks(provider, size)?;
            require!(verdict == whole, "{} in pieces of {size} {}", case.name, told(&verdict));
        }
    }
    Ok(())
}

fn line_endings(provider: &dyn Provider, cases: &[Case]) -> Finding {
    for case in cases {
        let whole = case.output.judge(provider)?;
        for (start, ending) in [("", "\r\n"), ("\u{feff}", "\r\n"), ("", "\n\n")] {
            // The last line is left without an ending.
            let resave = |bytes: &[u8]| {
                let lines: Vec<_> = bytes.trim_ascii_end().split(|byte| *byte == b'\n').collect();
                [start.as_bytes(), &lines.join(ending.as_bytes())].concat()
            };
            let Output { stdout, stderr, witness, .. } = &case.output;
            let (stdout, stderr, witness) = (resave(stdout), resave(stderr), resave(witness));
            let saved = Output { stdout, stderr, witness, ..case.output.clone() };
            let verdict = saved.judge(provider)?;
            require!(verdict == whole, "{} with {ending:?} {}", case.name, told(&verdict));
        }
    }
    Ok(())
}
