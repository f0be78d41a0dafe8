//! The memory commands, run as a user or a model would run them.
#![cfg(all(feature = "cli", feature = "memory"))]

mod commands;
mod hook;
mod mcp;
mod rehearsed;
#[path = "../guard/trust.rs"]
mod trust;

use std::fs;
use std::process::Command;

use longrein_memory::{Conversation, Settings};
use longrein_settings::Places;

const CLAIM: &str = "The staging database listens on port 5433.";
const ASK: &str = "Connect to the staging database";
const HINT: &str = "When the linker misses openssl, install libssl-dev.";
const LINKER_ERROR: &str = "error: the linker cannot find openssl";
const NUDGE: &str = "this conversation has no work item";
const BLOCK: &str = "touched no work item";

/// An empty state folder beside an empty repository.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        // Whatever `TMPDIR` says, this is where Grok's sandbox lets a hook write.
        let scratch = tempfile::tempdir_in("/tmp").unwrap();
        fs::create_dir_all(scratch.path().join("repo/.git")).unwrap();
        Self(scratch)
    }

    fn with_claims() -> Self {
        let desk = Self::new();
        desk.ok(&["memory", "add", CLAIM]);
        desk.ok(&["memory", "add", HINT, "--standing"]);
        desk
    }

    fn tracking(self) -> Self {
        fs::write(self.0.path().join("repo/longrein.toml"), "[work]\ntrack = true\n").unwrap();
        self
    }

    fn places(&self) -> Places {
        Places::under(self.0.path().join("home"))
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_longrein"));
        command.args(args).current_dir(self.0.path().join("repo")).env_clear();
        command.env("LONGREIN_HOME", self.places().state()).env("HOME", self.0.path());
        command.env("LONGREIN_NAME", "ada");
        command
    }

    /// Standard output, or standard error if the command was refused.
    fn run(&self, args: &[&str], input: &str) -> Result<String, String> {
        let mut command = assert_cmd::Command::from_std(self.command(args));
        let output = command.write_stdin(input).output().unwrap();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
            Some(2) => Err(String::from_utf8(output.stderr).unwrap()),
            _ => panic!("{output:?}"),
        }
    }

    #[track_caller]
    fn ok(&self, args: &[&str]) -> String {
        self.run(args, "").unwrap()
    }

    fn tracked(&self, id: &str) -> Conversation {
        let mut settings = Settings::default();
        settings.track_work = true;
        Conversation::join(&self.places(), &self.0.path().join("repo"), id, settings).unwrap()
    }
}
