//! Panels, restarts and onboarding, run as a user or a CLI runs them.
#![cfg(all(feature = "cli", feature = "memory", feature = "grok"))]

mod acp_harness;
mod automatic;
mod decisions;
mod harness;
mod onboard;
mod real;
mod supervise;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use assert_cmd::Command;
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_longrein");
const RUNNERS: &str = ".config/longrein/runners.toml";
const CONFIG: &str = ".config/longrein/longrein.toml";
const OPEN: &str = "panel open 'Retry or fail?' --option retry --option fail";

/// A throwaway home with one repository in it.
struct Home {
    _folder: tempfile::TempDir,
    root: PathBuf,
    /// Programs get no network and see no other process.
    enclosed: bool,
}

#[derive(Debug)]
struct Outcome {
    code: i32,
    out: String,
    err: String,
}

impl Outcome {
    /// Checks the exit code, and that `text` is on either stream.
    #[track_caller]
    fn check(self, code: i32, text: &str) -> Self {
        let said = self.out.contains(text) || self.err.contains(text);
        assert!(self.code == code && said, "expected {code} and {text:?}: {self:#?}");
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("repo/.git")).unwrap();
        Self { _folder: folder, root, enclosed: false }
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Adds the harness `fake`, a shell script that stands in for a CLI, with `~/shared` to write in.
    fn fake(&self, body: &str) {
        self.script("shared/fake", body);
        let headless = r#"["~/shared/fake", "--brief", "{prompt_file}", "{model}", "{cwd}"]"#;
        let table =
            format!("[[harness]]\nname = 'fake'\nheadless = {headless}\nneeds = ['~/shared']");
        self.write(RUNNERS, table);
    }

    fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = match self.enclosed {
            true => Command::from_std(enclosed(program.as_ref())),
            false => Command::new(program.as_ref()),
        };
        command.env_clear().env("HOME", &self.root).env("PATH", env::var_os("PATH").unwrap());
        command.args(shlex::split(arguments).unwrap()).current_dir(self.root.join("repo"));
        command
    }

    /// Runs longrein with `arguments`, split as a shell would.
    fn run(&self, arguments: &str) -> Outcome {
        finish(&mut self.command(PROGRAM, arguments))
    }

    /// Every file with its contents, and every folder.
    fn snapshot(&self) -> BTreeMap<PathBuf, Option<String>> {
        let (mut all, mut folders) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                folders.extend(path.is_dir().then(|| path.clone()));
                all.insert(path.clone(), fs::read_to_string(path).ok());
            }
        }
        all
    }
}

fn enclosed(program: &Path) -> std::process::Command {
    let mut bwrap = longrein_testing::enclosure();
    bwrap.arg(program);
    bwrap
}

fn finish(command: &mut Command) -> Outcome {
    let output = command.timeout(std::time::Duration::from_secs(300)).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Outcome { code: output.status.code().unwrap_or(-1), out, err }
}
