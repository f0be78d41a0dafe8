//! How fast `longrein judge` reads a long stream of small events, and in how much memory.

use std::fs::File;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::fake::{ANSWER, GROK};
use super::figure::Figure;
use super::measure::{Ran, race, time, time_reading};
use super::site::Site;

const BYTES: usize = 200_000_000;
const JUDGE: &str = "judge --provider grok --exit-code 0 --json -";

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let stream = site.at("stream");
    let calls = GROK.stream(BYTES, &mut File::create(&stream)?)?;
    let jq = which::which("jq")?;
    let judge = || check(&time_reading(&mut site.longrein(JUDGE), &stream)?, calls);
    let copy = || {
        let mut jq = site.command(&jq, "-c .");
        let ran = time_reading(jq.stdout(File::create(site.workspace().join("copy"))?), &stream)?;
        let copied = site.workspace().join("copy").metadata()?.len();
        ensure!(copied == stream.metadata()?.len(), "jq printed {copied} bytes");
        Ok(ran.ms)
    };
    let [ours, theirs] = race(3, [&judge, &copy])?;
    let jq = time(&mut site.command(&jq, "--version"))?.stdout;
    let (small, large) = (piped(site, BYTES)?, piped(site, 10 * BYTES)?);

    let (lead, seconds) = (theirs / ours, ours / 1e3);
    Ok(vec![
        Figure::new(
            "200 MB of small events",
            format!("{seconds:.2} s; {lead:.1}× as fast as `jq -c .` ({})", jq.trim()),
        )
        .target("10× or more", lead >= 10.0),
        Figure::new("memory at 200 MB", format!("{small:.1} MB"))
            .target("under 32 MB", small < 32.0),
        Figure::new("memory at 2 GB", format!("{large:.1} MB"))
            .target("at most 1 MB more", large <= small + 1.0),
    ])
}

/// The peak memory for a stream that comes through a pipe.
fn piped(site: &Site, bytes: usize) -> Result<f64> {
    let mut judge = site.metered(&site.longrein(JUDGE))?;
    let started = Instant::now();
    let mut child = judge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let calls = GROK.stream(bytes, &mut child.stdin.take().context("no pipe")?)?;
    check(&Ran::new(&judge, started, child.wait_with_output()?)?, calls)?;
    Ok(site.usage()?.megabytes)
}

fn check(ran: &Ran, calls: usize) -> Result<f64> {
    ran.expect(&[("/answer", ANSWER.into()), ("/tool_calls", calls.into())])
}
