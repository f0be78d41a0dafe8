//! A running worker: its output as it arrives, then its exit once the whole tree is gone.

mod pipes;
mod tether;
mod warden;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::task::{Context, Poll};
use std::time::Duration;

use longrein_core::{Exit, LaunchPlan, Problem, Reason, Source};

use self::pipes::{Feed, Stream, Terminal};
use self::tether::Tether;
use crate::Environment;
use crate::sandbox::{Enclosure, Launch, Walls, missing_workspace};

/// What a [`Worker`] does next.
#[derive(Debug)]
pub enum Output<'a> {
    /// It printed these bytes, which need not be whole lines.
    Bytes(Source, &'a [u8]),
    /// It has ended, everything that it printed has been handed over, and no descendant is alive.
    /// An error means that its exit is unknown or that this could not be ensured.
    Ended(Result<Exit, Problem>),
}

/// A program and all its descendants. Dropping it kills them. That takes a moment, and if it
/// takes longer the wait goes on in a thread of its own.
pub struct Worker {
    tether: Tether,
    streams: [Stream; 2],
    feed: Option<Feed>,
    terminal: Option<Terminal>,
    buffer: Box<[u8]>,
    /// Set when the tree is gone; the streams may still hold output then.
    ending: Option<Result<Exit, Problem>>,
}

impl Worker {
    /// Starts the plan's program with exactly the variables in `env`.
    ///
    /// # Panics
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn start(
        plan: &LaunchPlan,
        env: &Environment,
        enclosure: &Enclosure,
    ) -> Result<Self, Problem> {
        let launch = Launch::new(plan, env, enclosure)?;
        let mut command = Command::new(&launch.argv[0]);
        let mut env = env.clone();
        let walls = launch.raise(&mut env)?;
        command.args(&launch.argv[1..]).env_clear().envs(env).current_dir(&plan.cwd);
        Self::spawn(command, plan, walls)
            .map_err(|error| start_problem(Path::new(&launch.argv[0]), &plan.cwd, &error))
    }

    fn spawn(mut command: Command, plan: &LaunchPlan, walls: Walls) -> io::Result<Self> {
        let (stdout, stdout_end) = Stream::open(Source::Stdout)?;
        let (stderr, stderr_end) = Stream::open(Source::Stderr)?;
        let (feed, stdin_end) = Feed::open(plan.stdin.as_deref(), !plan.messages.is_empty())?;
        let terminal = plan.pty.then(Terminal::open).transpose()?;
        command.stdin(stdin_end).stdout(stdout_end).stderr(stderr_end);
        let tether = Tether::spawn(command, terminal.as_ref().map(Terminal::worker_end), walls)?;
        let buffer = vec![0; 64 * 1024].into();
        Ok(Self { tether, streams: [stdout, stderr], feed, terminal, buffer, ending: None })
    }

    /// Waits for more output or for the end, which it repeats if called again. Cancel-safe.
    pub async fn next(&mut self) -> Output<'_> {
        match poll_fn(|context| self.poll(context)).await {
            Ok((source, length)) => {
                let bytes = &self.buffer[..length];
                if source == Source::Stderr {
                    self.tether.walls.hear(bytes);
                }
                Output::Bytes(source, bytes)
            }
            Err(ending) => {
                let ending = std::mem::replace(&mut self.tether.walls, Walls::None).lower(ending);
                self.ending = Some(ending.clone());
                Output::Ended(ending)
            }
        }
    }

    /// Adds to the standard input of a plan that has [`messages`](LaunchPlan::messages). The bytes
    /// are written while [`next`](Self::next) is awaited.
    pub fn send(&mut self, bytes: &[u8]) {
        if let Some(feed) = &mut self.feed {
            feed.push(bytes);
        }
    }

    /// Closes the standard input, once all that was sent is written.
    pub fn close_input(&mut self) {
        if let Some(feed) = &mut self.feed {
            feed.close();
        }
    }

    /// Sends TERM to the worker's process group now, and KILL to the whole tree after `grace`.
    /// A later call can only bring that moment forward.
    pub fn terminate(&mut self, grace: Duration) {
        if self.ending.is_none() {
            self.tether.terminate(grace);
        }
    }

    /// Bytes in the buffer, or else the ending.
    fn poll(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<(Source, usize), Result<Exit, Problem>>> {
        if self.ending.is_none()
            && let Poll::Ready(ending) = self.tether.poll(context)
        {
            self.ending = Some(ending);
            self.streams.iter_mut().for_each(Stream::seal);
        }
        self.feed.take_if(|feed| feed.poll(context).is_ready());
        if let Some(terminal) = &mut self.terminal {
            terminal.discard(context, &mut self.buffer);
        }
        // Taking turns keeps a flood on one stream from starving the other.
        self.streams.swap(0, 1);
        for stream in &mut self.streams {
            match stream.read(context, &mut self.buffer) {
                Ok(0) => {}
                Ok(length) => return Poll::Ready(Ok((stream.source, length))),
                Err(error) => {
                    self.tether.abandon();
                    let detail = format!("cannot read the worker's output: {error}");
                    self.ending = Some(Err(Problem::new(Reason::MalformedOutput, detail)));
                    break;
                }
            }
        }
        self.ending.clone().map_or(Poll::Pending, |ending| Poll::Ready(Err(ending)))
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").field("ending", &self.ending).finish_non_exhaustive()
    }
}

fn start_problem(program: &Path, cwd: &Path, error: &io::Error) -> Problem {
    if !cwd.is_dir() {
        return missing_workspace(cwd);
    }
    let (reason, advice) = match error.kind() {
        ErrorKind::NotFound if program.exists() => {
            (Reason::BinaryUnusable, "; the interpreter or loader that it names is missing")
        }
        ErrorKind::NotFound => (Reason::BinaryMissing, "; install it, or name it with --bin"),
        ErrorKind::InvalidInput => (Reason::BadRequest, ""),
        _ if error.raw_os_error() == Some(libc::EMFILE) => {
            (Reason::BinaryUnusable, "; raise `ulimit -n`, or run fewer workers at once")
        }
        _ => (Reason::BinaryUnusable, ""),
    };
    Problem::new(reason, format!("cannot start {}: {error}{advice}", program.display()))
}
