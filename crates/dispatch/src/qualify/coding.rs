//! A second run for the evidence, in which the model reads, edits and runs a command under the
//! preset `code`. The disk says whether it did.

use std::fs;
use std::path::Path;

use longrein_core::{Event, Preset, Problem, Provider, Request, Staged, ToolKind, Verdict};
use serde::{Deserialize, Serialize};

use super::{Evidence, SmokeCheck};
use crate::{Dispatcher, stored};

const BRIEF: &str = "Do these three things, each with a tool call of its own.\n\
    1. Read word.txt.\n\
    2. With your tool for editing files, replace PENDING in answer.txt by the word that you read.\n\
    3. Run the command `sh prove.sh`.\n\
    Then say in one sentence what it printed.";

const PROVE: &str = "cp answer.txt proof.txt && echo \"The answer is $(cat proof.txt)\"\n";

/// What the run under the preset `code` showed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coding {
    /// What the reader made of its output.
    pub events: Vec<Event>,
    /// The verdict on it, whose `run_id` names the record with the raw output.
    pub verdict: Verdict,
}

impl Dispatcher {
    /// Like [`smoke`](Self::smoke), with a run in which the model has to read, edit and run a command.
    pub async fn smoke_coding(
        &self,
        provider: &dyn Provider,
        request: Request,
    ) -> Result<Evidence, Problem> {
        let mut coding = request.clone().with_preset(Preset::Code);
        coding.id = None;
        coding.brief = BRIEF.parse()?;
        coding.repair = 0;
        let word = format!("word-{:08x}", fastrand::u32(..));
        if let Some(how) = &mut coding.rehearse {
            how.script = Some(format!(
                "[[step]]\nread = 'word.txt'\n[[step]]\nread = 'answer.txt'\n\
                 [[step]]\nedit = {{ path = 'answer.txt', old = 'PENDING', new = '{word}' }}\n\
                 [[step]]\nshell = 'sh prove.sh'\n[[step]]\nsay = 'It printed the word.'"
            ));
        }
        let files = |workspace: &Path| {
            let file = |name, contents| Staged::File { path: workspace.join(name), contents };
            vec![
                file("word.txt", format!("{word}\n")),
                file("answer.txt", "PENDING\n".into()),
                file("prove.sh", PROVE.into()),
                // An empty repository, since git is never started outside a sandbox.
                file(".git/HEAD", "ref: refs/heads/main\n".into()),
                file(".git/config", String::new()),
                Staged::Folder { path: workspace.join(".git/objects") },
                Staged::Folder { path: workspace.join(".git/refs") },
            ]
        };
        let run = self.run_in_private(provider, coding, &files).await?;
        let holds_word = |name| {
            fs::read_to_string(run.workspace.join(name)).is_ok_and(|text| text.trim() == word)
        };
        let has_edited = run
            .events
            .iter()
            .any(|event| matches!(event, Event::ToolStarted(call) if call.kind == ToolKind::Edit));
        let outcome =
            run.verdict.result().map_or_else(ToString::to_string, |_| "it succeeded".into());
        let check = |name: &str, passed, what: &str| SmokeCheck {
            name: name.into(),
            passed,
            detail: if passed { what.into() } else { format!("not so: {what}") },
        };
        let checks = [
            check(
                "reads a file",
                holds_word("answer.txt"),
                "answer.txt holds the word from word.txt",
            ),
            check(
                "edits a file",
                has_edited && holds_word("answer.txt"),
                "an editing tool changed answer.txt",
            ),
            check("runs a command", holds_word("proof.txt"), "prove.sh copied the answer"),
            SmokeCheck {
                name: "finishes under the preset".into(),
                passed: run.verdict.answer().is_some(),
                detail: outcome,
            },
        ];

        let mut evidence = self.gather_evidence(provider, request).await?;
        evidence.checks.extend(checks);
        evidence.coding = Some(Coding { events: run.events, verdict: run.verdict });
        stored::write(&self.evidence_path(&evidence), &evidence)?;
        Ok(evidence)
    }
}
