//! Hands a result to the user's own command.

use std::time::Duration;

use longrein_core::{Exit, LaunchPlan, Problem, one_line};
use longrein_runner::Enclosure;

use crate::Dispatcher;
use crate::capture::capture;
use crate::options::{Options, duration};

const DEFAULT_LIMIT: Duration = Duration::from_secs(60);

/// A command that is told when a run or a batch has ended.
#[derive(Clone)]
pub struct Notice {
    command: String,
    limit: Duration,
}

impl Options {
    /// What `notify` asks for.
    pub fn notice(&self) -> Result<Option<Notice>, Problem> {
        let limit = duration("--notify-timeout", self.notify_timeout.as_deref())?;
        let command = self.notify.clone().filter(|command| !command.trim().is_empty());
        Ok(command.map(|command| Notice { command, limit: limit.unwrap_or(DEFAULT_LIMIT) }))
    }
}

impl Dispatcher {
    /// Runs the command with `json` on its standard input: in the current folder, outside any
    /// boundary and with the caller's whole environment. What it started ends with it.
    pub async fn notify(&self, notice: &Notice, json: String) -> Result<(), Problem> {
        let mut plan = LaunchPlan::new("/bin/sh", ".");
        // In a variable, because a webhook's address is a secret and argv is public.
        plan.push(["-c", r#"eval "unset LONGREIN_NOTIFY; $LONGREIN_NOTIFY""#]);
        plan.stdin = Some(json + "\n");
        let mut env = self.env.clone();
        env.insert("LONGREIN_NOTIFY".into(), notice.command.clone().into());
        let ran = capture(&plan, &env, &Enclosure::None, notice.limit).await?;
        let how = match ran.exit {
            Some(Exit::Code(0)) => return Ok(()),
            Some(Exit::Code(code)) => format!("exited with code {code}"),
            Some(Exit::Signal(signal)) => format!("was ended by signal {signal}"),
            None => format!("took over {:?}; raise --notify-timeout", notice.limit),
        };
        let said = ran.stderr.lines().next_back().map(|line| format!(": {}", one_line(line, 300)));
        Err(Problem::bad_request(format!("the --notify command {how}{}", said.unwrap_or_default())))
    }
}

// Written out, because the command may hold a secret.
impl std::fmt::Debug for Notice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Notice").field("limit", &self.limit).finish_non_exhaustive()
    }
}
