//! A home, a workspace and a scratch folder, and ways to run shell scripts in and around them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use longrein_core::{Exit, External, LaunchPlan, Problem, Source};
use longrein_runner::{Enclosure, Output, Worker, check_bubblewrap};
use longrein_testing::this_test;
pub(crate) use longrein_testing::{enclosed as in_pid_namespace, eventually};
use tempfile::TempDir;

pub(crate) type Environment = BTreeMap<OsString, OsString>;

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) ending: Result<Exit, Problem>,
}

pub(crate) fn environment() -> Environment {
    [("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into())].into()
}

pub(crate) fn shell(script: &str, cwd: impl AsRef<Path>) -> LaunchPlan {
    let mut plan = LaunchPlan::new("/bin/sh", cwd.as_ref());
    plan.push(["-c", script]);
    plan
}

pub(crate) fn start(plan: &LaunchPlan) -> Worker {
    Worker::start(plan, &environment(), &Enclosure::None).unwrap()
}

/// Waits for the worker's first output.
pub(crate) async fn ready(mut worker: Worker) -> Worker {
    let first = worker.next().await;
    assert!(matches!(first, Output::Bytes(Source::Stdout, b"ready\n")), "{first:?}");
    worker
}

pub(crate) async fn finish(mut worker: Worker) -> Ran {
    let (mut stdout, mut stderr) = (String::new(), String::new());
    loop {
        match worker.next().await {
            Output::Bytes(Source::Stdout, bytes) => stdout += &String::from_utf8_lossy(bytes),
            Output::Bytes(_, bytes) => stderr += &String::from_utf8_lossy(bytes),
            Output::Ended(ending) => return Ran { stdout, stderr, ending },
        }
    }
}

/// A command that runs the calling test again, with `variable` set to `value`.
pub(crate) fn this_test_again(variable: &str, value: impl AsRef<std::ffi::OsStr>) -> Command {
    // A shell starts its background jobs with INT ignored, and a child would inherit that.
    let mut command = Command::new("env");
    command.arg("--default-signal=INT").args(this_test()).env(variable, value);
    command
}

pub(crate) fn write(path: impl AsRef<Path>, contents: &str) {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
    if contents.starts_with("#!") {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

pub(crate) struct Site {
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) scratch: PathBuf,
    pub(crate) env: Environment,
    pub(crate) options: External,
    _folder: TempDir,
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::under("/tmp")
    }

    pub(crate) fn under(parent: &str) -> Self {
        let _folder = tempfile::tempdir_in(parent).unwrap();
        let root = _folder.path().to_owned();
        let home = root.join("home");
        let (workspace, scratch) = (home.join("project"), home.join("state/run-1"));
        fs::create_dir_all(&workspace).unwrap();
        write(home.join(".gitconfig"), "[include]\n\tpath = .identity\n");
        write(home.join(".identity"), "[user]\n\tname = Worker\n\temail = worker@example.com\n");
        let mut env = environment();
        env.insert("HOME".into(), home.clone().into());
        Self { root, home, workspace, scratch, env, options: External::default(), _folder }
    }

    /// Runs a script in the workspace with no runner involved, and returns what it printed.
    pub(crate) fn host(&self, script: &str) -> String {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script]).env_clear().envs(&self.env).current_dir(&self.workspace);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn enclosure(&self) -> Enclosure {
        let (home, scratch) = (self.home.clone(), self.scratch.clone());
        Enclosure::External { home, scratch, options: self.options.clone() }
    }

    pub(crate) fn start(&self, plan: &LaunchPlan) -> Result<Worker, Problem> {
        Worker::start(plan, &self.env, &self.enclosure())
    }

    pub(crate) fn plan(&self, script: &str) -> LaunchPlan {
        shell(script, &self.workspace)
    }

    /// Runs each script in the sandbox. Those in `allowed` must succeed and the others fail.
    pub(crate) async fn check(&self, allowed: &[&str], denied: &[&str]) {
        self.check_with(|_| {}, allowed, denied).await;
    }

    pub(crate) async fn check_with(
        &self,
        adjust: impl Fn(&mut LaunchPlan),
        allowed: &[&str],
        denied: &[&str],
    ) {
        check_bubblewrap(&self.env).await.unwrap();
        for script in allowed.iter().chain(denied) {
            let mut plan = self.plan(script);
            adjust(&mut plan);
            let ran = finish(self.start(&plan).unwrap()).await;
            let succeeded = ran.ending.clone().unwrap() == Exit::Code(0);
            assert_eq!(succeeded, allowed.contains(script), "{script}: {ran:?}");
        }
    }
}
