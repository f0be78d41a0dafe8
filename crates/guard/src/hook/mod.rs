//! `longrein hook` as a process: exactly one answer, given in time, whatever goes wrong.

mod answer;
mod options;
#[cfg(feature = "memory")]
mod participant;
mod pipeline;
#[cfg(feature = "memory")]
mod recall;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, ExitCode};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::{thread, time::Duration};

use longrein_hooks::{Event, Reply};

use answer::Answer;
pub(crate) use answer::SeenCall;
pub use options::HOOK_USAGE;
use options::Options;
#[cfg(feature = "memory")]
pub use participant::{Moment, Participant};
use pipeline::Steps;

/// How long past the deadline the logs may take.
const RECORDING_TIME: Duration = Duration::from_millis(500);

/// Answers the payload on standard input, given the arguments that follow `longrein hook`.
///
/// This is a program's whole `main`: it leaves a thread behind that ends the process at the
/// deadline, so return the code at once.
pub fn serve_hook(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    #[cfg(feature = "memory")]
    return serve(arguments, &|options, event| recall::reply(options, event, None));
    #[cfg(not(feature = "memory"))]
    serve(arguments, &|_, _| Reply::Allow)
}

/// As [`serve_hook`], with the program taking part in prompts and stops.
#[cfg(feature = "memory")]
pub fn serve_hook_with(
    arguments: impl Iterator<Item = OsString>,
    participant: &dyn Participant,
) -> ExitCode {
    serve(arguments, &|options, event| recall::reply(options, event, Some(participant)))
}

/// The step that keeps state between events, and answers all but the one before a tool.
type Stateful<'a> = &'a dyn Fn(&Options, &Event) -> Reply;

fn serve(arguments: impl Iterator<Item = OsString>, stateful: Stateful<'_>) -> ExitCode {
    let options = Arc::new(Options::parse(arguments));
    let no_payload = || "no whole payload came on standard input in time".to_owned();
    let problem = options.mistake.clone().unwrap_or_else(no_payload);
    let standing = Arc::new(Standing::new(Answer::Failure { event: options.hints.event, problem }));

    let (watched, flags) = (standing.clone(), options.clone());
    // Without a thread there is no deadline, but an answer in time is still the likeliest outcome.
    let _ = thread::Builder::new().spawn(move || watch(&watched, flags));

    // A person who mistypes a flag at a terminal is not about to type a payload.
    if options.mistake.is_none() || !io::stdin().is_terminal() {
        let steps = Steps { judge: &pipeline::judge, stateful };
        pipeline::run(&options, io::stdin().lock(), &standing, steps);
    }
    let (answer, code) = standing.give();
    answer.iter().for_each(|answer| survive(|| answer.record(&options)));
    ExitCode::from(code)
}

/// A panic has printed its message by the time it gets here, and the standing answer holds.
fn survive(step: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(step));
}

fn watch(standing: &Standing, options: Arc<Options>) {
    thread::sleep(options.deadline);
    let (answer, code) = standing.give();
    // Whatever held up the check, such as a dead network mount, may hold up the logs too.
    let (done, finished) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn(move || {
        match answer {
            Some(answer) => answer.record(&options),
            None => thread::sleep(RECORDING_TIME),
        }
        drop(done);
    });
    let _ = finished.recv_timeout(RECORDING_TIME);
    process::exit(code.into());
}

/// The answer that would be given now, shared with the thread that keeps the deadline.
struct Standing(Mutex<State>);

enum State {
    Ready(Answer),
    Given { code: u8 },
}

impl Standing {
    fn new(answer: Answer) -> Self {
        Self(Mutex::new(State::Ready(answer)))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, answer: Answer) {
        if let State::Ready(standing) = &mut *self.lock() {
            *standing = answer;
        }
    }

    /// Gives the answer unless the other thread has. Returns it if given here, and the exit code.
    fn give(&self) -> (Option<Answer>, u8) {
        let mut state = self.lock();
        let (answer, code) = match &*state {
            State::Ready(answer) => (Some(answer.clone()), answer.give()),
            State::Given { code } => (None, *code),
        };
        *state = State::Given { code };
        (answer, code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer_after_a_panic(event: &str) -> Answer {
        let payload = format!(r#"{{"hook_event_name":"{event}","tool_input":{{"command":"ls"}}}}"#);
        let standing = Standing::new(Answer::Failure { event: None, problem: "unread".into() });
        let reached = std::cell::Cell::new(false);
        let bug = || -> ! {
            reached.set(true);
            panic!("a bug")
        };
        let steps = Steps { judge: &|_, _| bug(), stateful: &|_, _| bug() };
        pipeline::run(&Options::parse(std::iter::empty()), payload.as_bytes(), &standing, steps);
        assert!(reached.get());
        let State::Ready(answer) = &*standing.lock() else { panic!("the answer was given") };
        answer.clone()
    }

    #[test]
    fn a_panic_in_the_check_leaves_a_deny_standing() {
        let answer = answer_after_a_panic("BeforeTool");
        let Answer::Reply { reply: Reply::Deny(reason), .. } = answer else { panic!("{answer:?}") };
        assert!(reason.contains("guard-failed"), "{reason}");
    }

    #[test]
    fn a_panic_after_a_tool_blocks_nothing() {
        let answer = answer_after_a_panic("AfterTool");
        assert!(matches!(answer, Answer::Reply { reply: Reply::Allow, .. }), "{answer:?}");
    }
}
