//! What the gate adds to one tool call, measured inside a real run: the worker's one command starts
//! the run's own hook, as the CLI would, many times over.

use anyhow::{Context, Result};
use serde_json::json;

use super::figure::Figure;
use super::hook::{HARMLESS, payload};
use super::measure::time;
use super::site::Site;
use crate::vendor;

const CALLS: usize = 501;

/// Writes the microseconds that each call took. A wrong answer ends it.
const LOOP: &str = r#"hook=$(ls "$HOME"/../../"$LONGREIN_RUN_ID"/gate/ask.sh)
for _ in $(seq "$1"); do
    start=${EPOCHREALTIME/./}
    /bin/sh -c '/bin/sh "$0" || exit 2' "$hook" <call.json >/tmp/reply
    end=${EPOCHREALTIME/./}
    grep -q '"allow"' /tmp/reply || exit
    echo $((end - start))
done >times.txt
"#;

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let claude = vendor::folder()?.join("bin/claude");
    if !claude.exists() {
        return Ok(vec![Figure::skipped("Claude Code")]);
    }
    site.make_repository(1)?;
    std::fs::copy(payload(site, "call", HARMLESS)?, site.workspace().join("call.json"))?;
    std::fs::write(site.workspace().join("loop.sh"), LOOP)?;
    let steps = format!("[[step]]\nshell = 'bash loop.sh {CALLS}'\n[[step]]\nsay = 'Timed.'\n");
    let mut run = site.longrein("run --provider claude-code --preset code --json --deny");
    run.args(["Bash(git push *)", "--rehearse"]).arg(site.write("script.toml", &steps)?);
    time(run.arg("--bin").arg(claude))?.expect(&[("/answer", json!("Timed."))])?;

    let times = std::fs::read_to_string(site.workspace().join("times.txt"))?;
    let mut times = times.lines().map(str::parse).collect::<Result<Vec<u32>, _>>()?;
    times.sort_unstable();
    let median =
        times.get(CALLS / 2).filter(|_| times.len() == CALLS).context("a call was denied")?;
    let ms = f64::from(*median) / 1e3;
    let figure = Figure::new("one call under `code`, shell included", format!("{ms:.2} ms"));
    Ok(vec![figure.target("at most 5 ms", ms <= 5.0)])
}
