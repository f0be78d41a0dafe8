//! A workspace, a home and a way to run shell scripts as workers.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use longrein_core::{Exit, LaunchPlan, Problem, Source};
use longrein_runner::{Enclosure, Output, Worker};

pub(crate) type Environment = BTreeMap<OsString, OsString>;

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) ending: Result<Exit, Problem>,
}

pub(crate) fn environment() -> Environment {
    [("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into())].into()
}

pub(crate) fn shell(script: &str, cwd: impl AsRef<Path>) -> LaunchPlan {
    let mut plan = LaunchPlan::new("/bin/sh", cwd.as_ref());
    plan.push(["-c", script]);
    plan
}

pub(crate) fn start(plan: &LaunchPlan) -> Worker {
    Worker::start(plan, &environment(), &Enclosure::None).unwrap()
}

pub(crate) async fn finish(mut worker: Worker) -> Ran {
    let (mut stdout, mut stderr) = (String::new(), String::new());
    loop {
        match worker.next().await {
            Output::Bytes(Source::Stdout, bytes) => stdout += &String::from_utf8_lossy(bytes),
            Output::Bytes(_, bytes) => stderr += &String::from_utf8_lossy(bytes),
            Output::Ended(ending) => return Ran { stdout, stderr, ending },
        }
    }
}
