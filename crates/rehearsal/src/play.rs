//! A script fitted to one CLI, and how far it has been played.

use std::path::Path;
use std::sync::Arc;

use longrein_core::{Action, Problem, Rehearsing, ToolUse};
use serde_json::Value;

use crate::reply::Reply;
use crate::script::{Call, Script, Step, Times, mistake};
use crate::wire::Api;

pub(crate) struct Play {
    /// Each step, and how often it has been played.
    steps: Vec<(Arc<Step>, u64)>,
}

impl Play {
    /// Refuses now what could not be played later, when only the CLI would hear of it.
    pub(crate) fn new(
        script: Script,
        rehearsing: &Rehearsing,
        api: &Api,
        workspace: &Path,
    ) -> Result<Self, Problem> {
        let fit = |step: Step<Call>| {
            let Step { line, reply, times, when, wait } = step;
            let Reply { think, say, calls, fault, retry_after_seconds } = reply;
            let unsupported = |detail: &str| Problem::unsupported(mistake(line, detail).detail);
            let calls = calls.into_iter().map(|call| translate(call, rehearsing, workspace));
            let calls = calls.collect::<Option<_>>().ok_or_else(|| {
                unsupported("this CLI has no tool for the call; name one of its own with `tool`")
            })?;
            let reply = Reply { think, say, calls, fault, retry_after_seconds };
            api.check(&reply).map_err(unsupported)?;
            Ok((Arc::new(Step { line, reply, times, when, wait }), 0))
        };
        script.steps.into_iter().map(fit).collect::<Result<_, _>>().map(|steps| Self { steps })
    }

    /// Spends the first step that is left and fits the request, or says why there is none.
    pub(crate) fn next(&mut self, request: &Value) -> Result<Arc<Step>, String> {
        let mut waiting = None;
        for (step, played) in &mut self.steps {
            if step.times == Times::Count(*played) {
                continue;
            }
            if step.when.as_ref().is_none_or(|text| holds(request, text)) {
                *played += 1;
                return Ok(Arc::clone(step));
            }
            waiting.get_or_insert(step.line);
        }
        Err(match waiting {
            Some(line) => format!(
                "the script has no step for this request; check `when` of the step at line {line}, or add a step"
            ),
            None => {
                "the script has run out; add a [[step]], or repeat the last with `times`".into()
            }
        })
    }

    pub(crate) fn played(&self) -> Vec<u64> {
        self.steps.iter().map(|(_, played)| *played).collect()
    }

    pub(crate) fn go_on_from(&mut self, earlier: &[u64]) {
        for ((step, played), earlier) in self.steps.iter_mut().zip(earlier) {
            *played = match step.times {
                Times::Count(count) => count.min(*earlier),
                Times::Always => *earlier,
            };
        }
        if self.steps.iter().all(|(step, played)| step.times == Times::Count(*played)) {
            for (_, played) in &mut self.steps {
                *played = 0;
            }
        }
    }

    pub(crate) fn steps_left(&self) -> usize {
        let left = |(step, played): &&(Arc<Step>, u64)| match step.times {
            Times::Count(count) => *played < count,
            Times::Always => *played == 0,
        };
        self.steps.iter().filter(left).count()
    }
}

fn translate(call: Call, rehearsing: &Rehearsing, workspace: &Path) -> Option<ToolUse> {
    let mut action = match call {
        Call::Verbatim(tool_use) => return Some(tool_use),
        Call::Neutral(action) => action,
    };
    if let Action::Read { path } | Action::Write { path, .. } | Action::Edit { path, .. } =
        &mut action
    {
        *path = workspace.join(&*path);
    }
    (rehearsing.tool_use)(&action)
}

/// Looks in the decoded strings, so that `text` needs no JSON escapes.
fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        _ => false,
    }
}
