//! Rewrites the table at the end of `docs/performance.md`.

use std::{fs, thread};

use anyhow::{Context, Result};

use super::BENCHMARKS;
use super::figure::Figure;
use crate::workspace::root;

const MARK: &str = "<!-- Generated from here on. Refresh: cargo xtask bench --write -->\n";
const HEAD: &str = "| benchmark | measure | figure | target | result |\n|---|---|---|---|---|\n";

/// Replaces the rows of one benchmark.
pub(super) fn rewrite(name: &str, figures: &[Figure]) -> Result<()> {
    let path = root().join("docs/performance.md");
    let page = fs::read_to_string(&path).context("cannot read docs/performance.md")?;
    let (written, old) = page.split_once(MARK).unwrap_or((&page, ""));
    let rows = merge(old, name, figures);
    Ok(fs::write(path, format!("{written}{MARK}\nMeasured on {}.\n\n{HEAD}{rows}", hardware()?))?)
}

fn merge(old: &str, name: &str, figures: &[Figure]) -> String {
    let mut rows = String::new();
    for (benchmark, _) in BENCHMARKS {
        let start = format!("| `{benchmark}` |");
        if benchmark == name {
            rows.extend(figures.iter().map(|Figure { what, value, target, outcome }| {
                format!("{start} {what} | {value} | {target} | {} |\n", outcome.word())
            }));
        } else {
            rows.extend(old.split_inclusive('\n').filter(|row| row.starts_with(&start)));
        }
    }
    rows
}

fn hardware() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: "));
    let model = model.unwrap_or(std::env::consts::ARCH);
    let kind = if processors.contains(" hypervisor") { "virtual cores" } else { "cores" };
    let cores = thread::available_parallelism()?;
    let memory = super::measure::megabytes_in("/proc/meminfo", "MemTotal:").unwrap_or(0.0) / 1e3;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let kernel = kernel.split('.').take(2).collect::<Vec<_>>().join(".");
    Ok(format!("{cores} {kind} ({model}) with {memory:.0} GB of memory, under Linux {kernel}"))
}

#[test]
fn only_the_rows_of_the_benchmark_that_ran_change() {
    let old = "| `judge` | a | 1 |  |  |\n| `run` | b | 2 |  |  |\n| `hook` | c | 3 |  |  |\n";
    let fresh = [Figure::new("b", "9".into()).target("under 5", false)];
    assert_eq!(merge(old, "run", &fresh), old.replace("2 |  |  |", "9 | under 5 | missed |"));
}
