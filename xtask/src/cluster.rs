//! `cargo xtask cluster`: the Slurm recipe of `docs/batch.md`, on a real Slurm with one node.
//!
//! The daemons run in the enclosure, so they have only loopback and end with this chore.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{self, root, say};
use crate::{enclosure, vendor};

const JOBS: usize = 24;
const SHARDS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(300);
const PACKAGES: [(&str, &str); 4] = [
    ("/usr/sbin/slurmctld", "slurmctld"),
    ("/usr/sbin/slurmd", "slurmd"),
    ("/usr/sbin/munged", "munge"),
    ("sbatch", "slurm-client"),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Try this program instead of building the checkout's
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
}

pub(crate) fn prove(options: &Options) -> Result<bool> {
    ensure!(cfg!(target_os = "linux"), "Slurm needs Linux");
    let built = root().join("target/cluster");
    if !enclosure::is_inside() {
        vendor::install_all(Some("grok"))?;
        vendor::install_with_apt(&PACKAGES)?;
        if options.program.is_none() {
            let install = "install --quiet --locked --force --debug --path crates/longrein --root";
            workspace::run(workspace::cargo().args(install.split(' ')).arg(&built))?;
        }
    }
    if let Some(held) = enclosure::run_again_inside()? {
        return Ok(held);
    }
    let program = options.program.clone().unwrap_or_else(|| built.join("bin/longrein"));
    let parent = enclosure::private_folder().map_or_else(std::env::temp_dir, PathBuf::from);
    let folder = tempfile::tempdir_in(parent)?;
    let mut cluster = Cluster { folder: folder.path().to_owned(), daemons: Vec::new() };
    let night = cluster.start(&program).and_then(|()| cluster.night());
    if night.is_err() {
        cluster.show_logs();
    }
    night.map(|()| true)
}

struct Cluster {
    folder: PathBuf,
    daemons: Vec<Child>,
}

impl Cluster {
    fn start(&mut self, program: &Path) -> Result<()> {
        for name in ["bin", "home", "project", "spool", "saved"] {
            fs::create_dir(self.folder.join(name))?;
        }
        // munged wants its socket where everyone can reach it.
        fs::set_permissions(&self.folder, fs::Permissions::from_mode(0o755))?;
        symlink(program.canonicalize()?, self.folder.join("bin/longrein"))?;
        symlink(vendor::folder()?.join("bin/grok").canonicalize()?, self.folder.join("bin/grok"))?;
        let (at, user, host) = (self.folder.display(), self.sh("id -un")?, self.sh("hostname -s")?);
        // With only loopback, a look-up for IPv4 alone finds no address.
        let config = format!(
            "ClusterName=trial\nSlurmctldHost={host}(127.0.0.1)\nSlurmUser={user}\nSlurmdUser={user}\n\
             CommunicationParameters=EnableIPv6\nAuthInfo=socket={at}/munge.socket,cred_expire=10\n\
             StateSaveLocation={at}/saved\nSlurmdSpoolDir={at}/spool\n\
             SlurmctldPidFile={at}/slurmctld.pid\nSlurmdPidFile={at}/slurmd.pid\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\n\
             MailProg=/bin/true\nSelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\n\
             SchedulerParameters=sched_interval=1\nSlurmdParameters=config_overrides\n\
             NodeName={host} NodeAddr=127.0.0.1 CPUs=64\n\
             PartitionName=all Nodes=ALL Default=YES State=UP\n"
        );
        fs::write(self.folder.join("slurm.conf"), config)?;
        self.sh("umask 077; head -c 128 /dev/urandom >../munge.key")?;
        let munged = format!(
            "munged --foreground --force --key-file={at}/munge.key --socket={at}/munge.socket \
             --pid-file={at}/munge.pid --seed-file={at}/munge.seed"
        );
        self.serve(&munged)?;
        self.wait_for("munged", "test -S ../munge.socket")?;
        self.serve("slurmctld -D")?;
        self.serve("slurmd -D")?;
        self.wait_for("the node", "sinfo --noheader --format=%T | grep -qx idle")?;
        say(self.sh("sinfo --version")?);
        Ok(())
    }

    fn night(&self) -> Result<()> {
        self.write_project()?;
        let [shards, submit] = recipe()?;
        fs::write(self.folder.join("project/shards.sh"), shards)?;
        let array = self.sh(&format!("{submit}\necho \"$array\""))?;
        let array = array.lines().last().context("the recipe names no array")?;

        // Every shard is now held at the gate, so the report cannot start before the requeue.
        let state = |shard| format!("\"$HOME/night/{array}/{shard}\"");
        for shard in 1..=SHARDS {
            let report = format!("longrein report {} --json", state(shard));
            self.wait_for("a worker", &format!("{report} | grep -q '\"unfinished\":[1-9]'"))?;
        }
        let report = format!("longrein report {} --json", state(1));
        self.wait_for("a success", &format!("{report} | grep -q '\"succeeded\":[1-9]'"))?;
        let victim = format!("{array}_1");
        self.sh(&format!("scancel --batch --signal=KILL {victim}"))?;
        self.wait_for("the kill", &format!("test -z \"$(squeue --noheader --jobs {victim})\""))?;
        self.sh(&format!("scontrol requeue {victim}"))?;
        say("killed and requeued shard 1");
        fs::write(self.folder.join("gate"), "")?;
        self.wait_for("the night", "test -z \"$(squeue --noheader)\"")?;

        let restarts = self.sh(&format!("scontrol show job {victim}"))?;
        ensure!(restarts.contains("Restarts=1"), "shard 1 did not run again:\n{restarts}");
        self.check(array)
    }

    /// Jobs in threes: one alone, one that waits at the gate, and one that needs that one.
    fn write_project(&self) -> Result<()> {
        let mut plan = String::from(
            "[defaults]\nprovider = 'grok'\nsandbox = 'workspace-write'\nallow = ['Bash']\n\
             transport = 'acp'\nbrief-text = 'Write your file.'\ncheck = ['test -s README']\n",
        );
        let gate = self.folder.join("gate");
        for number in 0..JOBS {
            let mut command = format!("echo {number} >>job-{number}.txt");
            writeln!(plan, "[[job]]\nname = 'job-{number}'\nrehearse = '../job-{number}.toml'")?;
            match number % 3 {
                1 => write!(command, "; until test -e {}; do sleep 1; done", gate.display())?,
                2 => writeln!(plan, "needs = ['job-{}']", number - 1)?,
                _ => {}
            }
            let script = format!("[[step]]\nshell = '{command}'\n[[step]]\nsay = 'Done.'\n");
            fs::write(self.folder.join(format!("job-{number}.toml")), script)?;
        }
        fs::write(self.folder.join("project/plan.toml"), plan)?;
        self.sh("git init -q -b main; echo Trial >README; git add README
                 git -c user.name=Trial -c user.email=trial@example.invalid commit -qm start")
            .map(drop)
    }

    fn check(&self, array: &str) -> Result<()> {
        let report = self.sh(&format!("longrein report \"$HOME/night/{array}\" --json"))?;
        let summary: Value = serde_json::from_str(report.lines().last().unwrap_or_default())?;
        ensure!(summary["succeeded"] == JOBS, "jobs were lost: {summary}");
        ensure!(self.folder.join("project/report.html").exists(), "the recipe made no report");

        let mut successes: BTreeMap<String, usize> = BTreeMap::new();
        let mut killed = 0;
        for run in fs::read_dir(self.folder.join("home/.local/state/longrein/runs"))?.flatten() {
            let read =
                |name| serde_json::from_slice::<Value>(&fs::read(run.path().join(name)).ok()?).ok();
            match (read("request.json"), read("result.json")) {
                (Some(opening), Some(closing)) if closing["verdict"]["status"] == "succeeded" => {
                    *successes.entry(opening["request"]["job"].to_string()).or_default() += 1;
                }
                (Some(_), None) => killed += 1,
                _ => {}
            }
        }
        let once = successes.len() == JOBS && successes.values().all(|count| *count == 1);
        ensure!(once, "not every job was done once: {successes:?}");
        let branches = self.sh("git for-each-ref refs/heads/longrein")?.lines().count();
        ensure!(branches == JOBS, "{JOBS} jobs left {branches} branches");
        for number in 0..JOBS {
            let merged = self.sh(&format!("git show night-{array}:job-{number}.txt"))?;
            ensure!(merged == number.to_string(), "job-{number}.txt was merged as {merged:?}");
        }
        say(format_args!(
            "{JOBS} jobs in {SHARDS} shards: each done once and merged; workers that the KILL cut \
             short: {killed}"
        ));
        Ok(())
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(self.folder.join("project")).env_clear();
        shell.env("PATH", format!("{}/bin:/usr/sbin:/usr/bin:/bin", self.folder.display()));
        shell.env("HOME", self.folder.join("home"));
        shell.env("SLURM_CONF", self.folder.join("slurm.conf"));
        shell
    }

    /// The output of a script that must succeed.
    fn sh(&self, script: &str) -> Result<String> {
        let output = self.shell(script).output()?;
        let (said, printed) =
            (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
        ensure!(output.status.success(), "`{script}` failed: {said}{printed:.2000}");
        Ok(printed.trim().to_owned())
    }

    fn serve(&mut self, line: &str) -> Result<()> {
        let name = line.split(' ').next().unwrap_or(line);
        let log = File::create(self.folder.join(format!("project/{name}.out")))?;
        let daemon =
            self.shell(&format!("exec {line}")).stdout(log.try_clone()?).stderr(log).spawn();
        self.daemons.push(daemon?);
        Ok(())
    }

    fn wait_for(&self, what: &str, condition: &str) -> Result<()> {
        let started = Instant::now();
        while self.sh(condition).is_err() {
            ensure!(started.elapsed() < PATIENCE, "waited in vain for {what}");
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    }

    fn show_logs(&self) {
        eprintln!("{}", self.sh("tail -n 20 *.out").unwrap_or_else(|cause| cause.to_string()));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for daemon in &mut self.daemons {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}

/// The two scripts under the heading "Slurm".
fn recipe() -> Result<[String; 2]> {
    let page = fs::read_to_string(root().join("docs/batch.md"))?;
    let (_, section) = page.split_once("### Slurm\n").context("docs/batch.md has no Slurm")?;
    let mut blocks = section.split("```sh\n").skip(1).filter_map(|block| block.split_once("```"));
    let mut next = || blocks.next().map(|(script, _)| script.to_owned());
    Ok(next().zip(next()).context("the Slurm recipe has not two scripts")?.into())
}

#[test]
fn the_manual_has_the_recipe() {
    let [shards, submit] = recipe().unwrap();
    assert!(shards.contains(&format!("--array=1-{SHARDS}")) && submit.starts_with("array="));
}
