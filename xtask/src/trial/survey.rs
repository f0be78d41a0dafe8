//! What still differs between CLIs under a preset: each promise of the machine, tried on each.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::toml;

use super::report;
use super::site::Site;
use crate::workspace::root;

const PAGE: &str = "docs/sandbox.md";
const START: &str = "<!-- Generated. Refresh: cargo xtask trial --write -->\n";
const END: &str = "<!-- End of the generated part. -->\n";
const FOLDER: &str = "code/survey";
/// Short enough that no CLI leaves the waiting command in the background too.
const POLL_SECONDS: u64 = 8;

#[derive(Deserialize)]
struct Survey {
    probe: Vec<Probe>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Probe {
    promise: String,
    first: Option<String>,
    /// How long `first` takes. A CLI may hand control back to the model before that.
    #[serde(default)]
    seconds: u64,
    then: String,
}

/// Whether the page says what is found. With `write`, it is made to.
pub(super) fn compare(site: &Site, ids: &[&str], write: bool) -> Result<bool> {
    let Survey { probe: mut probes } =
        toml::from_str(&fs::read_to_string(root().join("xtask/trial/survey.toml"))?)?;
    probes.retain(|probe| write || probe.seconds == 0);
    let page = fs::read_to_string(root().join(PAGE))?;
    let (before, rest) = page.split_once(START).context("the page has no place for the table")?;
    let (known, after) = rest.split_once(END).context("the table has no end")?;

    let (mut held, mut rows) = (true, String::new());
    for id in ids {
        held &= report(&format!("commands see the machine that {PAGE} describes on {id}"), || {
            for (probe, kept) in probes.iter().zip(ask(site, id, &probes)?) {
                let row = format!("| {} | `{id}` |\n", probe.promise);
                let state = if kept { "holds" } else { "does not hold" };
                ensure!(write || kept != known.contains(&row), "\"{}\" {state}", probe.promise);
                rows.extend((!kept).then_some(row));
            }
            Ok(())
        });
    }
    if write && held {
        let tried: String = probes.iter().map(|probe| format!("- {}.\n", probe.promise)).collect();
        let found = if rows.is_empty() {
            "Nothing differs: each holds on all of them.\n".to_owned()
        } else {
            format!("| promise | broken on |\n|---|---|\n{rows}")
        };
        let ids = ids.join("`, `");
        let table = format!("These promises are tried on `{ids}`:\n\n{tried}\n{found}");
        fs::write(root().join(PAGE), format!("{before}{START}{table}{END}{after}"))?;
    }
    Ok(held)
}

/// Whether each promise holds for the worker. Every quick one must hold for the checks.
fn ask(site: &Site, id: &str, probes: &[Probe]) -> Result<Vec<bool>> {
    let _ = fs::remove_dir_all(site.on_disk(FOLDER));
    site.write(&format!("{FOLDER}/.gitignore"), "")?;
    site.shell(FOLDER, "git init -q; git add -A; git commit -qm Start")?;

    let (mut steps, mut checks) = (Vec::new(), Vec::new());
    for (number, Probe { first, then, seconds, .. }) in probes.iter().enumerate() {
        steps.extend(first.as_deref().map(|first| toml! { shell = first }));
        let answer = format!("if {then}; then echo yes > {number}; else echo no > {number}; fi");
        for round in 0..seconds.div_ceil(POLL_SECONDS) {
            let poll =
                format!("for _ in $(seq {POLL_SECONDS}); do {then} || sleep 1; done; echo {round}");
            steps.push(toml! { shell = poll });
        }
        steps.push(toml! { shell = answer });
        if *seconds == 0 {
            checks
                .extend(["--check".into(), format!("{}\n{then}", first.as_deref().unwrap_or(""))]);
        }
    }
    steps.push(toml! { say = "STATUS: done" times = "always" });
    let mut run = site.run(FOLDER, id, steps)?;
    run.args(checks).args(["--repair", "0", "--guard=false"]);
    for (name, value) in [
        ("TRIAL_PATH", site.path(None)?),
        ("TRIAL_HOME", site.home().into()),
        ("TRIAL_TOKEN", "only-for-the-trial".into()),
    ] {
        run.args(["--env", name]).env(name, value);
    }
    for name in ["ANTHROPIC_API_KEY", "XAI_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"] {
        run.env(name, "a-key-that-opens-nothing");
    }
    let result = site.result(&mut run)?;
    ensure!(result["status"] == "succeeded", "{}: {}", result["reason"], result["detail"]);

    let answer = |(number, probe): (usize, &Probe)| {
        let said = fs::read_to_string(site.on_disk(FOLDER).join(number.to_string()));
        let lost = || format!("\"{}\" was not tried: {}", probe.promise, result["tolerated"]);
        Ok(said.with_context(lost)? == "yes\n")
    };
    probes.iter().enumerate().map(answer).collect()
}
