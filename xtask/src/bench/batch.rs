//! A large batch on a fake worker that misbehaves: are the verdicts right, and is anything left?

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::fake::GROK;
use super::figure::Figure;
use super::measure::{field_in, megabytes_in};
use super::site::Site;

/// The worker runs its brief as a script. `answer` says the job's name.
const WORKER: &str = r#"say() { printf '{"type":"text","data":"%s"}\n' "$job"; }
answer() { say; echo '{"type":"usage","usage":{"output_tokens":1}}
{"type":"end","stopReason":"end_turn"}'; }
. "$2""#;

/// What jobs do, and the reason that each must get. Each is one job in twenty.
const MISCHIEF: [(&str, Option<&str>); 8] = [
    ("say; kill -KILL $$", Some("crashed")),
    ("answer; exit 3", Some("nonzero_exit")),
    ("say", Some("missing_terminal")),
    ("say; sleep 600", Some("stall_timeout")),
    ("echo '<html>502'; answer", Some("malformed_output")),
    ("answer; echo '{}'", Some("output_after_terminal")),
    ("sleep 600 & answer", None),
    ("trap '' TERM; (setsid sleep 600 &); answer", None),
];

/// Long enough that all hundred places are taken at once.
const HEALTHY: (&str, Option<&str>) = ("sleep 2; answer", None);

/// The last job waits for a line on this pipe, so that longrein can be looked at while idle.
const GATE: &str = "gate";

struct Load {
    wrong: usize,
    /// Processes, files and descriptors.
    left: [usize; 3],
    /// The peak of longrein and its wardens together.
    megabytes: f64,
    most_at_once: usize,
    ms_per_job: f64,
    processor_ms_per_job: f64,
}

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let worker = GROK.worker(site, "scripted", WORKER)?;
    super::measure::time(site.command("mkfifo", "").arg(site.at(GATE)))?;
    let idle = load(site, &worker, 0)?.left;
    let (small, large) = (load(site, &worker, 1000)?, load(site, &worker, 10_000)?);

    let mut figures = Vec::new();
    for (jobs, load) in [("1,000", &small), ("10,000", &large)] {
        let Load { wrong, megabytes, most_at_once, .. } = *load;
        let [processes, files, descriptors] = [0, 1, 2].map(|at| load.left[at].abs_diff(idle[at]));
        let left = format!(
            "{wrong} wrong verdicts; {processes} processes, {files} files, {descriptors} descriptors left"
        );
        figures.extend([
            Figure::new(format!("{jobs} jobs, {most_at_once} at a time"), left)
                .target("none", wrong + processes + files + descriptors == 0),
            Figure::new(format!("memory at {jobs}"), format!("{megabytes:.0} MB"))
                .target("under 100 MB", megabytes < 100.0),
        ]);
    }
    let per_job = |what, [small, large]: [f64; 2]| {
        Figure::new(what, format!("{small:.1} ms at 1,000; {large:.1} ms at 10,000"))
            .target("at most 1.25× as much", large <= 1.25 * small)
    };
    figures.extend([
        per_job("time per job", [small.ms_per_job, large.ms_per_job]),
        per_job(
            "processor time per job, with the worker's",
            [small.processor_ms_per_job, large.processor_ms_per_job],
        ),
    ]);
    Ok(figures)
}

fn load(site: &Site, worker: &Path, jobs: usize) -> Result<Load> {
    let (plan, mut wanted) = plan(site, jobs)?;
    let mut batch = site.longrein(
        "batch --provider grok --model m --allow-unqualified --jobs 100 --retries 0 --json \
         --sandbox workspace-write --worktree=false",
    );
    let mut batch = site.metered(batch.arg(plan).arg("--bin").arg(worker))?;
    let (results, log) = (site.at("results"), site.at("log"));
    let (before, started) = (processes()?.len(), Instant::now());
    let mut child = batch.stdout(File::create(&results)?).stderr(File::create(&log)?).spawn()?;

    let (mut megabytes, mut most_at_once) = (0.0_f64, 0);
    let mut ended = Lines::new(&results)?;
    while ended.count()? < jobs || !site.at("waiting").exists() {
        ensure!(
            child.try_wait()?.is_none(),
            "the batch ended early: {}",
            fs::read_to_string(&log)?
        );
        std::thread::sleep(Duration::from_millis(200));
        let (wardens, longreins) = (named("lr-warden")?, named("longrein")?);
        // A worker bears its warden's name until it has started its own program.
        let is_job = |at: &&PathBuf| parent(at).is_some_and(|it| longreins.contains(&it));
        most_at_once = most_at_once.max(wardens.iter().filter(is_job).count());
        megabytes = megabytes.max(own_megabytes()?);
    }
    let longrein = named("longrein")?.pop().context("no process is named longrein")?;
    let (alive, descriptors) = (processes()?.len(), fs::read_dir(longrein.join("fd"))?.count());
    fs::remove_file(site.at("waiting"))?;
    fs::write(site.at(GATE), "\n")?;
    let status = child.wait()?;
    let ms = started.elapsed().as_secs_f64() * 1e3;
    ensure!(most_at_once <= 100, "{most_at_once} jobs ran at a time, with --jobs 100");
    ensure!(status.code() == Some((jobs > 0).into()), "the batch ended with {status}");

    let mut wrong = 0;
    for line in fs::read_to_string(&results)?.lines() {
        let job: Value = serde_json::from_str(line)?;
        let Some(name) = job["name"].as_str() else { continue };
        let right = wanted.remove(name).is_some_and(|reason| match reason {
            Some(reason) => job["status"] == "failed" && job["reason"] == reason,
            None => job["status"] == "succeeded" && job["result"]["answer"] == name,
        });
        if !right {
            eprintln!("wrong verdict: {name} {} {}", job["reason"], job["detail"]);
            wrong += 1;
        }
    }
    Ok(Load {
        wrong: wrong + wanted.len(),
        left: [alive - before + processes()?.len() - before, stray_files(site)?, descriptors],
        megabytes,
        most_at_once,
        ms_per_job: ms / jobs as f64,
        processor_ms_per_job: site.usage()?.processor_ms / jobs as f64,
    })
}

type Wanted = BTreeMap<String, Option<&'static str>>;

fn plan(site: &Site, jobs: usize) -> Result<(PathBuf, Wanted)> {
    let (mut plan, mut wanted) = (String::from("version = 1\n"), Wanted::new());
    let (waiting, gate) = (site.at("waiting"), site.at(GATE));
    let last = format!(": > {waiting:?}; read line < {gate:?}; answer");
    let kinds = (0..jobs).map(|number| *MISCHIEF.get(number % 20).unwrap_or(&HEALTHY));
    for (number, (script, reason)) in kinds.chain([(last.as_str(), None)]).enumerate() {
        let name = format!("job-{number}");
        let brief = toml_edit::value(format!("job={name}; {script}"));
        writeln!(plan, "[[job]]\nname = '{name}'\nbrief-text = {brief}")?;
        if reason == Some("stall_timeout") {
            plan.push_str("stall-timeout = '1s'\n");
        }
        wanted.insert(name, reason);
    }
    Ok((site.write(&format!("plan-{jobs}.toml"), &plan)?, wanted))
}

/// Counts the lines of a file that grows.
struct Lines(File, usize);

impl Lines {
    fn new(path: &Path) -> Result<Self> {
        Ok(Self(File::open(path)?, 0))
    }

    fn count(&mut self) -> Result<usize> {
        let mut fresh = Vec::new();
        std::io::Read::read_to_end(&mut self.0, &mut fresh)?;
        self.1 += fresh.iter().filter(|byte| **byte == b'\n').count();
        Ok(self.1)
    }
}

/// The folders under `/proc` of the enclosure's processes.
pub(super) fn processes() -> Result<Vec<PathBuf>> {
    let is_process =
        |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit();
    Ok(fs::read_dir("/proc")?.flatten().filter(is_process).map(|entry| entry.path()).collect())
}

/// The memory of longrein and its wardens. A page that several of them share counts once.
pub(super) fn own_megabytes() -> Result<f64> {
    let own = named("longrein")?.into_iter().chain(named("lr-warden")?);
    Ok(own.filter_map(|process| megabytes_in(process.join("smaps_rollup"), "Pss:")).sum())
}

fn named(name: &str) -> Result<Vec<PathBuf>> {
    let mut all = processes()?;
    all.retain(|at| fs::read_to_string(at.join("comm")).is_ok_and(|it| it.trim_end() == name));
    Ok(all)
}

fn parent(process: &Path) -> Option<PathBuf> {
    Some(Path::new("/proc").join(field_in(process.join("status"), "PPid:")?))
}

/// What is in the workspace and the home folder, apart from records and results.
fn stray_files(site: &Site) -> Result<usize> {
    let mut find = site.command("find", ".");
    find.arg(site.at("home")).args(["-name", "runs", "-prune", "-o", "-name", "batches", "-prune"]);
    Ok(super::measure::time(find.args(["-o", "-print"]))?.stdout.lines().count())
}
