//! A large plan of chains and fans: does a job cost more when there are more of them?

use std::fmt::Write;
use std::fs::{self, File};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::batch::own_megabytes;
use super::fake::GROK;
use super::figure::Figure;
use super::site::Site;

/// It answers with its own name, and with how many answers of other jobs its brief has.
const WORKER: &str = r#"heard=0; read -r job <"$2"
while read -r line; do case $line in '## The answer of'*) heard=$((heard + 1)); esac; done <"$2"
printf '{"type":"text","data":"%s heard %s"}\n' "$job" "$heard"
echo '{"type":"usage","usage":{"output_tokens":1}}
{"type":"end","stopReason":"end_turn"}'"#;

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let (small, _) = load(site, 1000)?;
    let (large, megabytes) = load(site, 10_000)?;
    let per_job = format!("{small:.1} ms at 1,000; {large:.1} ms at 10,000");
    Ok(vec![
        Figure::new("time per job, in chains and fans", per_job)
            .target("at most 1.25× as much", large <= 1.25 * small),
        Figure::new("memory at 10,000", format!("{megabytes:.0} MB"))
            .target("under 100 MB", megabytes < 100.0),
    ])
}

/// Half of the jobs form ten chains. The other half fan out from one job, and into another.
fn needs(job: usize, jobs: usize) -> Vec<usize> {
    let hub = jobs / 2;
    match job {
        _ if job < hub => job.checked_sub(10).into_iter().collect(),
        _ if job == hub => Vec::new(),
        _ if job == jobs - 1 => (hub + 1..job).collect(),
        _ => vec![hub],
    }
}

/// Milliseconds per job, and the peak of memory.
fn load(site: &Site, jobs: usize) -> Result<(f64, f64)> {
    let mut plan = String::new();
    for job in 0..jobs {
        let needs: Vec<_> = needs(job, jobs).iter().map(usize::to_string).collect();
        writeln!(plan, "[[job]]\nname = '{job}'\nbrief-text = \"{job}\\n\"\nneeds = {needs:?}")?;
    }
    let mut batch = site.longrein(
        "batch --provider grok --model m --allow-unqualified --jobs 20 --retries 0 --json \
         --sandbox workspace-write --worktree=false",
    );
    batch.arg(site.write(&format!("plan-{jobs}.toml"), &plan)?);
    batch.arg("--bin").arg(GROK.worker(site, "counting", WORKER)?);
    let (results, log, started) = (site.at("results"), site.at("log"), Instant::now());
    let mut child = batch.stdout(File::create(&results)?).stderr(File::create(&log)?).spawn()?;
    let mut megabytes = 0.0_f64;
    while child.try_wait()?.is_none() {
        megabytes = megabytes.max(own_megabytes()?);
        std::thread::sleep(Duration::from_millis(50));
    }
    let ms = started.elapsed().as_secs_f64() * 1e3;
    ensure!(child.wait()?.success(), "the batch failed: {:.1000}", fs::read_to_string(log)?);

    // A job's line is printed as it ends.
    let mut ended = vec![false; jobs];
    for line in fs::read_to_string(&results)?.lines() {
        let line: Value = serde_json::from_str(line)?;
        let Some(job) = line["name"].as_str().and_then(|name| name.parse().ok()) else { continue };
        let (needs, answer) = (needs(job, jobs), &line["result"]["answer"]);
        ensure!(needs.iter().all(|need| ended[*need]), "job {job} ran before its needs");
        ensure!(*answer == format!("{job} heard {}", needs.len()), "job {job} said {answer}");
        ensure!(!std::mem::replace(&mut ended[job], true), "job {job} ran twice");
    }
    ensure!(ended.iter().all(|ended| *ended), "jobs are missing");
    Ok((ms / jobs as f64, megabytes))
}
