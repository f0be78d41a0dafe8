//! The flags of `longrein hook`.
//!
//! They are read by hand: building a full command-line parser would take longer than the answer,
//! and its usage errors exit 2, which blocks a prompt or a stop.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use longrein_hooks::{Hints, Scope};

/// The flags, as `--help` shows them.
pub const HOOK_USAGE: &str = "\
Options:
      --dialect <ID>       The CLI, for a payload that does not tell
      --event <EVENT>      The event, for a payload that does not tell: start, prompt, before-tool,
                           after-tool, tool-failure, compaction, stop, subagent-stop or end
      --scope <SCOPE>      The scope in which this hook was installed, for `hooks verify`
      --unattended         Nobody can be asked, so an ask is a deny (implied by LONGREIN_RUN_ID)
      --workspace <DIR>    The project's folder, instead of the one that the CLI reports
      --config <FILE>      Read this instead of the user's longrein.toml
      --seen <FILE>        Append a JSON line for every call that is about to run, allowed or not
                           [default: $LONGREIN_SEEN]
      --deadline <TIME>    Fail closed after this long; keep it below the CLI's timeout [default: 4s]
  -h, --help               Print help";

#[derive(Debug, Clone)]
pub(super) struct Options {
    pub hints: Hints,
    pub scope: Option<Scope>,
    pub unattended: bool,
    pub run_id: Option<String>,
    pub workspace: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub seen: Option<PathBuf>,
    pub deadline: Duration,
    /// The first usage error. The other flags are still read, since they say how to fail.
    pub mistake: Option<String>,
}

impl Options {
    pub(super) fn parse(arguments: impl Iterator<Item = OsString>) -> Self {
        let run_id = std::env::var_os("LONGREIN_RUN_ID").filter(|id| !id.is_empty());
        let mut options = Self {
            hints: Hints::default(),
            scope: None,
            unattended: run_id.is_some(),
            run_id: run_id.map(|id| id.to_string_lossy().into_owned()),
            workspace: None,
            config: None,
            seen: std::env::var_os("LONGREIN_SEEN").and_then(|it| std::path::absolute(it).ok()),
            // Inside the shortest timeout that any CLI applies by default, which is Grok's 5 s.
            deadline: Duration::from_secs(4),
            mistake: None,
        };
        let mut arguments = arguments.peekable();
        while let Some(argument) = arguments.next() {
            let argument = argument.to_string_lossy();
            let (flag, joined) = argument.split_once('=').unzip();
            let flag = flag.unwrap_or(&argument);
            let value = || {
                let next = || arguments.next_if(|next| !next.as_encoded_bytes().starts_with(b"--"));
                joined.map(OsString::from).or_else(next).ok_or("it needs a value")
            };
            if let Err(problem) = options.set(flag, value) {
                options.mistake.get_or_insert(format!("{flag}: {problem}"));
            }
        }
        options
    }

    fn set(
        &mut self,
        flag: &str,
        value: impl FnOnce() -> Result<OsString, &'static str>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        match flag {
            "--unattended" => self.unattended = true,
            "--dialect" => self.hints.dialect = Some(value()?.to_string_lossy().parse()?),
            "--event" => self.hints.event = Some(value()?.to_string_lossy().parse()?),
            "--scope" => self.scope = Some(value()?.to_string_lossy().parse()?),
            "--deadline" => self.deadline = humantime::parse_duration(&value()?.to_string_lossy())?,
            "--workspace" => self.workspace = Some(std::path::absolute(value()?)?),
            "--config" => self.config = Some(std::path::absolute(value()?)?),
            "--seen" => self.seen = Some(std::path::absolute(value()?)?),
            _ => return Err("unknown argument; see `longrein hook --help`".into()),
        }
        Ok(())
    }
}
