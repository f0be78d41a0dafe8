//! The guard commands, run as a user or a CLI runs them. Dangerous commands appear only as text.
#![cfg(all(feature = "cli", feature = "guard"))]

mod check;
mod doctor;
mod hook;
mod install;
#[cfg(target_os = "linux")]
#[allow(dead_code, reason = "a build may have no provider")]
mod real;
mod stored;
#[cfg(target_os = "linux")]
mod trust;
mod vendors;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::string::FromUtf8Error;

use assert_cmd::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_longrein");

/// A throwaway home with one repository in it.
struct Home {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

struct Outcome {
    code: i32,
    out: String,
    err: String,
}

impl Outcome {
    #[track_caller]
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{:?} {:?}", self.out, self.err))
    }
}

impl Home {
    fn new() -> Self {
        Self::within(std::env::temp_dir())
    }

    fn within(parent: impl AsRef<Path>) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("repo/.git")).unwrap();
        Self { _folder: folder, root }
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("HOME", &self.root).current_dir(self.root.join("repo"));
        command
    }

    /// Runs longrein with the words of `arguments`.
    fn run(&self, arguments: &str, input: impl ToString) -> Outcome {
        finish(self.command(PROGRAM).args(arguments.split_whitespace()), input)
    }

    /// Every file with its text or size, every link with its target, and every folder.
    fn snapshot(&self) -> BTreeMap<PathBuf, Option<String>> {
        let (mut all, mut folders) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                folders.extend(path.is_dir().then(|| path.clone()));
                let target = path.read_link().map(|to| to.into_os_string().into_encoded_bytes());
                let bytes = target.or_else(|_| fs::read(&path)).ok();
                let size = |error: FromUtf8Error| format!("{} bytes", error.as_bytes().len());
                all.insert(path, bytes.map(|it| String::from_utf8(it).unwrap_or_else(size)));
            }
        }
        all
    }
}

fn finish(command: &mut Command, input: impl ToString) -> Outcome {
    let output = command.write_stdin(input.to_string()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}
