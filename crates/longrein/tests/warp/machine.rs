//! A throwaway user: a home folder, a git workspace and the fake on `PATH`.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const FAKE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/warp/fake/warp-terminal");

pub(crate) struct Machine(TempDir);

impl Machine {
    pub(crate) fn new() -> Self {
        // The sandbox hides all of /tmp, which would say little about the rest of it.
        let machine = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        for folder in ["bin", "outside", "home/.local/state/warp-terminal", "home/work"] {
            fs::create_dir_all(machine.path(folder)).unwrap();
        }
        symlink(fs::canonicalize(FAKE).unwrap(), machine.path("bin/warp-terminal")).unwrap();
        machine.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        machine.write("home/work/notes.md", "draft\n");
        machine.shell("git init -q && git add -A && git commit -qm start");
        machine
    }

    pub(crate) fn approved() -> Self {
        let machine = Self::new();
        for step in [machine.qualify(), machine.approve()] {
            assert!(step.status.success(), "{}", printed(&step));
        }
        machine
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn work(&self, name: &str) -> PathBuf {
        self.path("home/work").join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// What the fake does in every run, whatever the brief.
    pub(crate) fn fake_plays(&self, steps: &str) {
        self.write("home/.local/state/warp-terminal/fake", steps);
    }

    fn command(&self, program: &str) -> Command {
        let path = format!("{}:{}", self.path("bin").display(), env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.env_clear().env("PATH", path).env("HOME", self.path("home"));
        command.current_dir(self.work("")).stdin(Stdio::null());
        command
    }

    pub(crate) fn shell(&self, script: &str) -> String {
        let output = self.command("sh").args(["-c", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", printed(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn longrein(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_longrein"));
        command.args(args);
        command
    }

    pub(crate) fn qualify(&self) -> Output {
        self.longrein(&["qualify", "warp", "--model", "fake"]).output().unwrap()
    }

    pub(crate) fn approve(&self) -> Output {
        let args = ["approve", "warp", "--reviewer", "an automated test of the fake"];
        self.longrein(&args).output().unwrap()
    }

    /// Starts a run, in the external sandbox unless `flags` name another.
    pub(crate) fn start(&self, brief: &str, flags: &[&str]) -> Child {
        let mut command = self.longrein(&["run", "--provider", "warp", "--model", "fake"]);
        command.args(["--brief", "-", "--json"]).args(flags);
        if !flags.contains(&"--sandbox") {
            command.args(["--sandbox", "external"]);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(brief.as_bytes()).unwrap();
        child
    }

    /// Starts a run that reports success and then stays silent.
    pub(crate) fn start_and_hang(&self) -> Child {
        let child = self.start(&brief("report\nmark started\nsleep 120"), &[]);
        wait_for(&self.work("started"));
        child
    }

    /// Has the fake play `steps`, and checks how the run ends.
    #[track_caller]
    pub(crate) fn check(&self, steps: &str, flags: &[&str], expected: &str) -> Value {
        finish(self.start(&brief(steps), flags), expected)
    }
}

pub(crate) fn brief(steps: &str) -> String {
    steps.lines().map(|step| format!("fake: {step}\n")).collect()
}

/// `expected` is the status, and the reason if there is one.
#[track_caller]
pub(crate) fn finish(run: Child, expected: &str) -> Value {
    let output = run.wait_with_output().unwrap();
    let shown = printed(&output);
    let result: Value = serde_json::from_slice(&output.stdout).expect(&shown);
    let words = [&result["status"], &result["reason"]].map(Value::as_str);
    assert_eq!(words.into_iter().flatten().collect::<Vec<_>>().join(" "), expected, "{shown}");
    let code = match expected {
        "succeeded" => 0,
        "failed interrupted" => 128 + 15,
        _ if expected.starts_with("failed") => 1,
        _ => 2,
    };
    assert_eq!(output.status.code(), Some(code), "{shown}");
    assert_eq!(result["answer"].is_string(), code == 0, "{shown}");
    result
}

#[track_caller]
pub(crate) fn assert_detail(result: &Value, words: &str) {
    assert!(result["detail"].as_str().unwrap().contains(words), "no {words:?} in {result}");
}

pub(crate) fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

pub(crate) fn wait_for(path: &Path) {
    longrein_testing::eventually(&path.display().to_string(), || path.exists());
}
