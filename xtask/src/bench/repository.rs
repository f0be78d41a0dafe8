//! What a job's own repository, `changed_files` and the check of a plan cost.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::fake::GROK;
use super::figure::Figure;
use super::measure::{race, time};
use super::site::Site;
use crate::vendor;

const LARGE: usize = 100_000;
const JOBS: usize = 41;
const PLANNED: usize = 1000;

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    site.write("brief.md", "Do the job.\n")?;
    site.make_repository(20)?;
    let bin = vendor::folder()?.join("bin");
    let mut figures = vec![small_job(site, &bin.join("claude"))?, plan(site, &bin.join("grok"))?];
    site.make_repository(LARGE)?;
    site.git("gc --quiet")?;
    figures.extend([making(site)?, changed_files(site)?]);
    Ok(figures)
}

fn ratio(what: &str, ours: f64, theirs: f64, of: &str) -> Figure {
    Figure::new(what, format!("{ours:.0} ms; {:.2}× {of}", ours / theirs))
}

fn small_job(site: &Site, claude: &Path) -> Result<Figure> {
    if !claude.exists() {
        return Ok(Figure::skipped("Claude Code"));
    }
    let script =
        "[[step]]\nwrite = { path = 'made.txt', content = 'made' }\n[[step]]\nsay = 'Done.'";
    let script = site.write("script.toml", script)?;
    let run = |flags| {
        let line = format!("run --provider claude-code --sandbox workspace-write --json {flags}");
        let ran =
            time(site.longrein(&line).arg("--bin").arg(claude).arg("--rehearse").arg(&script))?;
        ran.expect(&[("/changed_files", json!(["made.txt"]))])
    };
    let plain = || {
        let ms = run("")?;
        fs::remove_file(site.workspace().join("made.txt"))?;
        Ok(ms)
    };
    let [plain, job] = race(JOBS, [&plain, &|| run("--worktree")])?;
    let branches = site.git("for-each-ref refs/heads/longrein")?.lines().count();
    ensure!(branches == JOBS, "{JOBS} jobs left {branches} branches");
    let figure = ratio("the real Claude Code with `--worktree`", job, plain, "a plain run");
    Ok(figure.target("at most 1.3×", job <= 1.3 * plain))
}

fn plan(site: &Site, grok: &Path) -> Result<Figure> {
    if !grok.exists() {
        return Ok(Figure::skipped("Grok"));
    }
    // With settings of the user's, a run has to ask Grok what they grant.
    fs::create_dir_all(site.at("home/.grok"))?;
    site.write("home/.grok/config.toml", "[ui]\n")?;
    let mut plan = String::new();
    for job in 0..PLANNED {
        writeln!(
            plan,
            "[[job]]\nname = '{job}'\nbrief-text = 'Job {job}.'\ncheck = ['test {job}']"
        )?;
    }
    let plan = site.write("plan.toml", &plan)?;
    let check = || {
        let line = "batch --provider grok --model m --allow-unqualified --sandbox workspace-write";
        let ran = time(site.longrein(line).arg("--dry-run").arg(&plan).arg("--bin").arg(grok))?;
        ensure!(ran.stdout.lines().count() == PLANNED, "jobs are missing: {:.300}", ran.stdout);
        Ok(ran.ms / 1e3)
    };
    let [seconds] = race(5, [&check])?;
    fs::remove_dir_all(site.at("home/.grok"))?;
    let figure =
        Figure::new("checking a plan of 1,000 jobs for the real Grok", format!("{seconds:.2} s"));
    Ok(figure.target("under 2 s", seconds < 2.0))
}

/// Up to the start of the set-up, which notes the time and then refuses the run.
fn making(site: &Site) -> Result<Figure> {
    let worker = GROK.prompt_worker(site)?;
    let ours = || {
        let mut run = GROK.run(site, &worker, "--sandbox workspace-write --worktree");
        let last = format!("part-{}/{}.txt", (LARGE - 1) / 20, LARGE - 1);
        run.arg("--setup").arg(format!("test -e {last} && date +%s%3N; false"));
        let started = std::time::UNIX_EPOCH.elapsed()?.as_secs_f64() * 1e3;
        let result: serde_json::Value = serde_json::from_slice(&run.output()?.stdout)?;
        let ready = result["detail"].as_str().and_then(|detail| detail.lines().last());
        let ready = ready.and_then(|line| line.parse::<f64>().ok());
        ready.map(|ready| ready - started).ok_or_else(|| anyhow::anyhow!("no set-up ran: {result}"))
    };
    let theirs = || {
        let folder = site.at("linked");
        let ran = time(site.command("git", "worktree add --quiet --detach").arg(&folder))?;
        time(site.command("git", "worktree remove --force").arg(&folder))?;
        Ok(ran.ms)
    };
    let [ours, theirs] = race(3, [&ours, &theirs])?;
    let figure = ratio("making a repository of 100,000 files", ours, theirs, "`git worktree add`");
    Ok(figure.target("at most 1.5×", ours <= 1.5 * theirs))
}

fn changed_files(site: &Site) -> Result<Figure> {
    let answer = GROK.prompt_worker(site)?;
    let edit = format!("echo $$ >>part-0/0.txt; echo draft >part-0/1.txt; exec {answer:?}");
    let worker = GROK.worker(site, "editing", &edit)?;
    let ours = || {
        let ran = time(&mut GROK.run(site, &worker, "--sandbox workspace-write"))?;
        ran.expect(&[("/changed_files", json!(["part-0/0.txt"]))])
    };
    let theirs = || Ok(time(&mut site.command("git", "status --porcelain"))?.ms);
    let [ours, theirs] = race(7, [&ours, &theirs])?;
    let figure =
        ratio("a run that writes there, for `changed_files`", ours, theirs, "`git status`");
    Ok(figure.target("at most 5×", ours <= 5.0 * theirs))
}
