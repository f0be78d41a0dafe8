//! A throwaway home and workspace, with a fake `grok` whose behaviour each test writes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use longrein_testing::{enclosed, said, wait_until};
use serde_json::Value;

/// `say TEXT` streams a piece of the answer and `end` affirms success.
const FAKE: &str = r#"#!/bin/sh
echo "$1" >>"$0.calls"
case $1 in
--version) echo "grok VERSION (fake)"; exit ;;
--help) echo "FLAGS"; exit ;;
inspect) echo '{}'; exit ;;
esac
brief=$2
say() { printf '{"type":"text","data":"%s"}\n' "$1"; }
end() { printf '%s\n' '{"type":"usage","usage":{"output_tokens":1}}' '{"type":"end","stopReason":"end_turn"}'; }
"#;

pub(crate) struct Site {
    pub(crate) root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Site {
    pub(crate) fn new(behaviour: &str) -> Self {
        // Best not under /tmp, where a read-only run needs bubblewrap and every run can write.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let site = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        site.write("work/brief.md", "Do the job.\n");
        site.write("work/.git/HEAD", "ref: refs/heads/main\n");
        site.write("home/.profile", "");
        site.fake("1.0.41", behaviour);
        site
    }

    pub(crate) fn fake(&self, version: &str, behaviour: &str) {
        let flags = longrein::providers().get("grok").unwrap().profile().flags.join(" ");
        self.write(
            "bin/grok",
            &(FAKE.replace("VERSION", version).replace("FLAGS", &flags) + behaviour),
        );
    }

    pub(crate) fn write(&self, path: &str, contents: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Another process writes a script, or a thread that forks now would keep it busy.
        let mut writer = Command::new("sh");
        writer.args(["-c", r#"printf %s "$1" >"$0""#]).arg(&path).arg(contents);
        if contents.starts_with("#!") {
            assert!(writer.status().unwrap().success());
            return fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        fs::write(&path, contents).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub(crate) fn env(&self) -> [(&'static str, PathBuf); 3] {
        let path = format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.root.display());
        let at = |name| self.root.join(name);
        [("HOME", at("home")), ("LONGREIN_HOME", at("longrein")), ("PATH", path.into())]
    }

    /// `longrein` with these arguments, split as a shell would.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(assert_cmd::cargo::cargo_bin!("longrein"));
        command.args(shlex::split(line).unwrap()).current_dir(self.root.join("work"));
        command.env_clear().envs(self.env());
        command
    }

    pub(crate) fn run_command(&self, flags: &str) -> Command {
        self.command(&format!(
            "run --provider grok --model m --brief brief.md --allow-unqualified {flags}"
        ))
    }

    pub(crate) fn run(&self, flags: &str) -> Value {
        result(&mut self.run_command(&format!("--json {flags}")))
    }

    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_slice(&self.command(line).output().unwrap().stdout).unwrap()
    }
}

/// The JSON result of a command, whose exit code must agree with it.
pub(crate) fn result(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    let result: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let status = ["succeeded", "failed", "refused"][output.status.code().unwrap() as usize];
    assert_eq!(result["status"], status, "{result}");
    assert_eq!(result["answer"].is_string(), status == "succeeded");
    result
}

#[track_caller]
pub(crate) fn assert_problem(result: &Value, reason: &str, words: &str) {
    let fits = result["reason"] == reason && result["detail"].as_str().unwrap().contains(words);
    assert!(fits, "expected {reason} and {words:?} in {result}");
}

/// How many processes of this PID namespace run `sleep`.
pub(crate) fn sleepers() -> usize {
    let is_sleep =
        |at: &Path| fs::read(at.join("cmdline")).is_ok_and(|line| line.starts_with(b"sleep\0"));
    fs::read_dir("/proc").unwrap().flatten().filter(|entry| is_sleep(&entry.path())).count()
}
