//! `longrein run` beside `oneharness run`, on the same fake Claude Code.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::fake::{ANSWER, CLAUDE_CODE};
use super::figure::Figure;
use super::measure::{race, time};
use super::peers::ONEHARNESS;
use super::site::Site;

/// Less than `judge` gets, since oneharness needs many times the stream in memory.
const BYTES: usize = 50_000_000;

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let Some(peer) = ONEHARNESS.program() else { return Ok(vec![Figure::skipped("oneharness")]) };
    let brief = site.write("brief.md", "Do the job.\n")?;
    let ours = |worker: &Path| CLAUDE_CODE.run(site, worker, "");
    let theirs = |worker: &Path| {
        let line = "run --no-config --harness claude-code --output-format stream-json --compact";
        let mut run = site.command(&peer, line);
        run.arg("--prompt-file").arg(&brief);
        run.arg("--bin").arg(format!("claude-code={}", worker.display()));
        run
    };
    let check_ours = |mut run: Command, calls: usize| {
        time(&mut run)?.expect(&[("/answer", ANSWER.into()), ("/tool_calls", calls.into())])
    };
    let check_theirs = |mut run: Command, calls: usize| {
        let ran = time(&mut run)?;
        let seen = ran.stdout.matches(r#""kind":"tool_call""#).count();
        ensure!(seen == calls, "oneharness saw {seen} of {calls} tool calls");
        ran.expect(&[("/results/0/status", "ok".into()), ("/results/0/text", ANSWER.into())])
    };

    let prompt = CLAUDE_CODE.prompt_worker(site)?;
    let bare = || Ok(time(&mut site.command(&prompt, ""))?.ms);
    let [alone, within_ours, within_theirs] =
        race(301, [&bare, &|| check_ours(ours(&prompt), 0), &|| check_theirs(theirs(&prompt), 0)])?;

    let stream = site.at("stream");
    let calls = CLAUDE_CODE.stream(BYTES, &mut File::create(&stream)?)?;
    let long = CLAUDE_CODE.worker(site, "long", &format!("exec cat {stream:?}"))?;
    let reading =
        race(5, [&|| check_ours(ours(&long), calls), &|| check_theirs(theirs(&long), calls)])?;
    check_ours(site.metered(&ours(&long))?, calls)?;
    let our_memory = site.usage()?.megabytes;
    check_theirs(site.metered(&theirs(&long))?, calls)?;

    let added = [within_ours - alone, within_theirs - alone];
    Ok(vec![
        ONEHARNESS.beside("added to a worker that exits at once", added, "ms"),
        ONEHARNESS.compare("a worker that prints 50 MB", reading, "ms"),
        ONEHARNESS.compare("memory for that", [our_memory, site.usage()?.megabytes], "MB"),
    ])
}
