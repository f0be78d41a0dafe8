//! `cargo xtask bench`: the figures of `docs/performance.md`, measured on the program as `dist` builds it.
//!
//! Each benchmark checks every answer that it times. A wrong one is an error, and gives no figure.

mod batch;
mod fake;
mod figure;
mod gate;
mod hook;
mod judge;
mod measure;
mod needs;
mod oneharness;
mod page;
mod peers;
mod prompt;
mod rehearsed;
mod repository;
mod run;
mod safety_net;
mod site;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;

use self::figure::{Figure, Outcome};
use self::site::Site;
use crate::workspace::{root, say};
use crate::{enclosure, vendor};

type Benchmark = fn(&Site) -> Result<Vec<Figure>>;

const BENCHMARKS: [(&str, Benchmark); 11] = [
    ("judge", judge::measure),
    ("run", run::measure),
    ("hook", hook::measure),
    ("gate", gate::measure),
    ("prompt", prompt::measure),
    ("batch", batch::measure),
    ("needs", needs::measure),
    ("repository", repository::measure),
    ("rehearsed", rehearsed::measure),
    ("oneharness", oneharness::measure),
    ("cc-safety-net", safety_net::measure),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only these; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.map(|(name, _)| name)))]
    only: Vec<String>,
    /// Rewrite their rows in docs/performance.md
    #[arg(long)]
    write: bool,
    /// Measure this program instead of building the checkout's
    #[arg(long, value_name = "PATH", conflicts_with = "write")]
    program: Option<PathBuf>,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only == name)
    }
}

/// Whether every output was right and no target was missed.
pub(crate) fn bench(options: &Options) -> Result<bool> {
    ensure!(cfg!(target_os = "linux"), "the benchmarks need Linux, for /proc and bubblewrap");
    let folder = root().join("target/bench");
    if !enclosure::is_inside() {
        std::fs::create_dir_all(&folder)?;
        install(options, &folder)?;
    }
    if let Some(held) = enclosure::run_again_inside()? {
        return Ok(held);
    }

    let program = options.program.clone().unwrap_or_else(|| folder.join("bin/longrein"));
    let mut held = true;
    for (name, benchmark) in BENCHMARKS.into_iter().filter(|(name, _)| options.wants(name)) {
        say(name);
        match Site::new(&program, &folder).and_then(|site| benchmark(&site)) {
            Ok(figures) => {
                figures.iter().for_each(say);
                held &= figures.iter().all(|figure| figure.outcome != Outcome::Missed);
                if options.write {
                    page::rewrite(name, &figures)?;
                }
            }
            Err(cause) => {
                say(format_args!("  FAILED   {cause:#}"));
                held = false;
            }
        }
    }
    Ok(held)
}

/// Everything that needs the network, which the enclosure lacks.
fn install(options: &Options, folder: &std::path::Path) -> Result<()> {
    vendor::install_system_programs()?;
    vendor::install_with_apt(&[("jq", "jq"), ("time", "time")])?;
    let fetch = |name, install: fn() -> Result<()>| {
        if options.wants(name)
            && let Err(cause) = install()
        {
            eprintln!("warning: {name} will be skipped: {cause:#}");
        }
    };
    fetch("gate", || vendor::install_all(Some("claude-code")).map(drop));
    fetch("rehearsed", || vendor::install_all(Some("grok")).map(drop));
    fetch("repository", || {
        ["grok", "claude-code"]
            .into_iter()
            .try_for_each(|id| vendor::install_all(Some(id)).map(drop))
    });
    fetch("run", || vendor::install_all(None).map(drop));
    fetch("oneharness", || peers::ONEHARNESS.install());
    fetch("cc-safety-net", || peers::SAFETY_NET.install());
    if options.program.is_some() {
        return Ok(());
    }
    eprintln!("Building longrein into {}", folder.display());
    std::fs::create_dir_all(folder.join("bin"))?;
    std::fs::copy(crate::dist::program()?, folder.join("bin/longrein"))?;
    Ok(())
}
