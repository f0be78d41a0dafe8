//! A batch on the real Grok and a scripted model, each job in a worktree of its own.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use super::batch::processes;
use super::figure::Figure;
use super::measure::time;
use super::site::Site;
use crate::vendor;

const JOBS: usize = 20;

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let grok = vendor::folder()?.join("bin/grok");
    if !grok.exists() {
        return Ok(vec![Figure::skipped("Grok")]);
    }
    site.make_repository(1)?;
    let mut plan = String::from("version = 1\n[defaults]\nallow = ['Bash(cat *)']\n");
    for number in 0..JOBS {
        let name = format!("job-{number}");
        let script = format!(
            "[[step]]\nread = 'part-0/0.txt'\n\
             [[step]]\nedit = {{ path = 'part-0/0.txt', old = 'draft', new = '{name}' }}\n\
             [[step]]\nshell = 'cat part-0/0.txt'\n\
             [[step]]\nsay = '{name}'\n"
        );
        site.write(&format!("{name}.toml"), &script)?;
        writeln!(plan, "[[job]]\nname = '{name}'\nbrief-text = 'Edit.'\nrehearse = '{name}.toml'")?;
    }
    let mut batch =
        site.longrein("batch --provider grok --sandbox workspace-write --retries 0 --json");
    batch.arg(site.write("plan.toml", &plan)?).arg("--bin").arg(grok);
    let before = processes()?.len();
    let ran = time(&mut batch)?;
    let left = processes()?.len() - before;

    let mut right = 0;
    for line in ran.stdout.lines() {
        let job: Value = serde_json::from_str(line)?;
        let Some(branch) = job["worktree"]["branch"].as_str() else { continue };
        let committed = site.git(&format!("show {branch}:part-0/0.txt"))?;
        let (name, result) = (&job["name"], &job["result"]);
        right += usize::from(
            *name == committed.trim() && *name == result["answer"] && result["tool_calls"] == 3,
        );
    }
    let value = format!("{right} right commits in {:.0} s; {left} processes left", ran.ms / 1e3);
    let figure = Figure::new(format!("{JOBS} jobs on the real Grok, 4 at a time"), value);
    Ok(vec![figure.target("all right, none left", right == JOBS && left == 0)])
}
