//! A throwaway home with no git identity, a checkout, and a folder of briefs for the fake.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

pub(crate) use longrein_testing::{enclosed, said, wait_until};
use serde_json::Value;

pub(crate) const FAKE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/batch/fake-grok.sh");
pub(crate) const WRITE: &str = "--sandbox workspace-write";

pub(crate) struct Site {
    pub(crate) root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Site {
    pub(crate) fn new(briefs: &[(&str, &str)]) -> Self {
        // Not under /tmp, where a read-only run needs bubblewrap.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let site = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        site.write("home/.profile", "");
        site.write("work/notes.txt", "draft\n");
        site.write("work/.gitignore", "*.log\n");
        let run =
            format!("provider = 'grok'\nmodel = 'm'\nbin = '{FAKE}'\nallow-unqualified = true");
        site.write("longrein/longrein.toml", &format!("[run]\n{run}\n"));
        site.git("init -q -b main");
        site.commit();
        briefs.iter().for_each(|(name, text)| site.write(&format!("briefs/{name}.md"), text));
        site
    }

    pub(crate) fn write(&self, path: &str, contents: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub(crate) fn entries(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// How often the fake has run `count NAME`.
    pub(crate) fn count(&self, name: &str) -> usize {
        self.read(&format!("home/{name}")).lines().count()
    }

    pub(crate) fn program(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(line).unwrap()).current_dir(self.root.join("work")).env_clear();
        command
            .env("HOME", self.root.join("home"))
            .env("LONGREIN_HOME", self.root.join("longrein"));
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
    }

    #[track_caller]
    pub(crate) fn git(&self, line: &str) -> String {
        let output = self.program("git", line).output().unwrap();
        assert!(output.status.success(), "git {line}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Runs a script in the checkout as its user, who has a git identity for that long.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        let mut shell = self.program("sh", "-ec");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "Test");
            shell.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        let output = shell.arg(script).output().unwrap();
        assert!(output.status.success(), "{script}: {}", said(&output));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// The files in which a job's branch differs from `main`.
    #[track_caller]
    pub(crate) fn changed(&self, job: &Value) -> String {
        let branch = job["worktree"]["branch"].as_str();
        let branch = branch.unwrap_or_else(|| panic!("no branch: {job:#}"));
        self.git(&format!("diff --name-only --no-renames main {branch}"))
    }

    pub(crate) fn commit(&self) {
        self.git("add --all");
        self.git("-c user.name=Test -c user.email=test@example.invalid commit -q -m start");
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_longrein"), line)
    }

    pub(crate) fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// All that a command prints. It must exit with `code`.
    #[track_caller]
    pub(crate) fn said(&self, line: &str, code: i32) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{}", said(&output));
        said(&output)
    }

    /// The jobs that a command reports, by name. Its summary and exit code must agree with them.
    #[track_caller]
    pub(crate) fn jobs(&self, line: &str) -> Value {
        let output = self.command(&format!("{line} --json")).output().unwrap();
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        let mut lines: Vec<_> = lines.map(Result::unwrap).collect();
        let summary = lines.pop().unwrap_or_default();
        assert_eq!(summary["jobs"], lines.len(), "{}", said(&output));
        let all = lines.iter().all(|job| job["status"] == "succeeded");
        assert_eq!(summary["status"] == "succeeded", all);
        assert_eq!(output.status.code(), Some(i32::from(!all)), "{}", said(&output));
        lines.into_iter().map(|job| (job["name"].as_str().unwrap().to_owned(), job)).collect()
    }

    #[track_caller]
    pub(crate) fn batch(&self, flags: &str) -> Value {
        self.jobs(&format!("batch ../briefs --backoff 1ms {flags}"))
    }
}

/// Each job as `name=status`, sorted by name.
pub(crate) fn statuses(jobs: &Value) -> String {
    let jobs = jobs.as_object().unwrap().iter();
    let mut jobs: Vec<_> =
        jobs.map(|(name, job)| format!("{name}={}", text(&job["status"]))).collect();
    jobs.sort();
    jobs.join(" ")
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
