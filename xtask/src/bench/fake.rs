//! Fake workers: shell scripts that pass for a CLI, and the streams that they print.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::site::Site;

pub(super) const ANSWER: &str = "All done.";

/// The output of one provider's CLI.
pub(super) struct Grammar {
    pub(super) provider: &'static str,
    start: &'static str,
    /// A piece of text, as the model streams it.
    piece: fn(text: &str, turn: usize) -> String,
    /// The end of a response, a call that reads a file, and the call's result.
    call: fn(text: &str, turn: usize) -> String,
    /// The response that is [`ANSWER`], and the terminal event.
    end: &'static str,
}

pub(super) const GROK: Grammar = Grammar {
    provider: "grok",
    start: "",
    piece: |text, _| format!(r#"{{"type":"text","data":"{text}"}}"#),
    call: |_, turn| {
        format!(
            r#"{{"type":"usage","usage":{{"input_tokens":5372,"output_tokens":19}}}}
{{"type":"tool_call","toolCallId":"call_{turn}","kind":"read","status":"pending","toolName":"read_file","rawInput":{{"target_file":"src/lib.rs"}}}}
{{"type":"tool_call_update","toolCallId":"call_{turn}","status":"completed","content":[{{"type":"content","content":{{"type":"text","text":"1→mod parser;\n"}}}}]}}"#
        )
    },
    end: r#"{"type":"text","data":"All done."}
{"type":"usage","usage":{"input_tokens":5531,"output_tokens":4}}
{"type":"end","stopReason":"end_turn"}
"#,
};

/// It runs no hook, so it calls only a tool that needs none.
pub(super) const CLAUDE_CODE: Grammar = Grammar {
    provider: "claude-code",
    start: r#"{"type":"system","subtype":"init","session_id":"s","tools":["Read"],"permissionMode":"dontAsk"}
"#,
    piece: |text, turn| {
        format!(
            r#"{{"type":"stream_event","event":{{"type":"content_block_delta","index":0,"delta":{{"type":"text_delta","text":"{text}"}}}},"session_id":"s","parent_tool_use_id":null,"api_message_id":"msg_{turn}"}}"#
        )
    },
    call: |text, turn| {
        format!(
            r#"{{"type":"assistant","message":{{"id":"msg_{turn}","role":"assistant","content":[{{"type":"text","text":"{text}"}},{{"type":"tool_use","id":"call_{turn}","name":"TodoWrite","input":{{"todos":[]}}}}],"usage":{{"input_tokens":5372,"output_tokens":19}}}},"session_id":"s"}}
{{"type":"user","message":{{"role":"user","content":[{{"type":"tool_result","tool_use_id":"call_{turn}","content":"1\tmod parser;\n"}}]}},"session_id":"s"}}"#
        )
    },
    end: r#"{"type":"assistant","message":{"id":"last","role":"assistant","content":[{"type":"text","text":"All done."}]},"session_id":"s"}
{"type":"result","subtype":"success","is_error":false,"result":"All done.","stop_reason":"end_turn","terminal_reason":"completed","num_turns":1,"session_id":"s","usage":{"input_tokens":5531,"output_tokens":4}}
"#,
};

/// What the model says before each call, in the pieces that it streams: a word or so each.
const NARRATION: &str = r#"The parser drops the last \"field\" of a row when the file has no final newline, so I will read the module that splits rows — and its tests — before I change anything.\n "#;

impl Grammar {
    /// Writes a successful run of about `bytes`, and returns the number of its tool calls.
    pub(super) fn stream(&self, bytes: usize, to: &mut impl Write) -> io::Result<usize> {
        // Ids come round again after this many turns, so that writing is never the slow part.
        const TURNS: usize = 100;
        let mut block = String::new();
        for turn in 0..TURNS {
            let pieces = NARRATION.split_inclusive(' ').map(|text| (self.piece)(text, turn));
            block.extend(pieces.chain([(self.call)(NARRATION, turn)]).map(|line| line + "\n"));
        }
        let blocks = bytes.div_ceil(block.len());
        to.write_all(self.start.as_bytes())?;
        (0..blocks).try_for_each(|_| to.write_all(block.as_bytes()))?;
        to.write_all(self.end.as_bytes())?;
        Ok(blocks * TURNS)
    }

    /// A script that answers at once, and starts no other program.
    pub(super) fn prompt_worker(&self, site: &Site) -> Result<PathBuf> {
        self.worker(site, "prompt", &format!("printf %s '{}{}'", self.start, self.end))
    }

    /// A script that answers longrein's probes, and otherwise runs `body`.
    pub(super) fn worker(&self, site: &Site, name: &str, body: &str) -> Result<PathBuf> {
        let profile = longrein::providers().get(self.provider)?.profile().clone();
        let version = profile.versions.last().context("the profile names no version")?;
        let flags = profile.flags.join(" ");
        let probes = format!("--version) echo {version}; exit;; --help) echo '{flags}'; exit;;");
        let script = format!("#!/bin/sh\ncase $1 in {probes} esac\n{body}\n");
        site.write(&format!("{}-{name}", self.provider), &script)
    }

    /// `longrein run` on such a script.
    pub(super) fn run(&self, site: &Site, worker: &Path, flags: &str) -> Command {
        let id = self.provider;
        let mut run = site
            .longrein(&format!("run --provider {id} --model m --allow-unqualified --json {flags}"));
        run.arg("--brief").arg(site.at("brief.md")).arg("--bin").arg(worker);
        run
    }
}
