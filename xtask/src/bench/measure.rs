//! Times whole processes, and reads their memory.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Runs something once, checks what it did and returns the milliseconds that it took.
pub(super) type Entrant<'a> = &'a dyn Fn() -> Result<f64>;

/// Each entrant's median. They take turns, so that a busy moment of the machine hits all alike.
pub(super) fn race<const N: usize>(rounds: usize, entrants: [Entrant; N]) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    let mut order: Vec<_> = (0..N).collect();
    let mut chance = fastrand::Rng::with_seed(1);
    for _ in 0..rounds {
        // What ran just before decides how warm the processor's caches are.
        chance.shuffle(&mut order);
        for &index in &order {
            times[index].push(entrants[index]()?);
        }
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[rounds / 2]
    }))
}

/// A process that has ended.
pub(super) struct Ran {
    /// From before its start to its exit.
    pub(super) ms: f64,
    pub(super) stdout: String,
}

impl Ran {
    /// The process must have exited 0.
    pub(super) fn new(command: &Command, started: Instant, output: Output) -> Result<Self> {
        let ms = started.elapsed().as_secs_f64() * 1e3;
        let (status, said) = (output.status, String::from_utf8_lossy(&output.stderr));
        let stdout = String::from_utf8(output.stdout)?;
        ensure!(status.success(), "{command:?} failed ({status}): {stdout:.1000} {said:.1000}");
        Ok(Self { ms, stdout })
    }

    pub(super) fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout)
            .with_context(|| format!("not JSON: {:.300}", self.stdout))
    }

    /// The time, if the output is JSON that holds each value at its pointer.
    pub(super) fn expect(&self, wanted: &[(&str, Value)]) -> Result<f64> {
        let json = self.json()?;
        for (pointer, value) in wanted {
            let holds = json.pointer(pointer) == Some(value);
            ensure!(holds, "{pointer} is not {value} in {:.1000}", self.stdout);
        }
        Ok(self.ms)
    }
}

pub(super) fn time(command: &mut Command) -> Result<Ran> {
    let started = Instant::now();
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    Ran::new(command, started, output)
}

pub(super) fn time_reading(command: &mut Command, input: &Path) -> Result<Ran> {
    time(command.stdin(File::open(input)?))
}

/// The value on the `FIELD VALUE` line of a file under `/proc`.
pub(super) fn field_in(file: impl AsRef<Path>, field: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    Some(text.lines().find_map(|line| line.strip_prefix(field))?.trim().to_owned())
}

/// A `FIELD N kB` line of a file under `/proc`, in MB.
pub(super) fn megabytes_in(file: impl AsRef<Path>, field: &str) -> Option<f64> {
    Some(megabytes(field_in(file, field)?.strip_suffix(" kB")?.parse().ok()?))
}

pub(super) fn megabytes(kibibytes: f64) -> f64 {
    kibibytes * 1024.0 / 1e6
}
