//! `cargo xtask trial`: real projects get fixed on the real CLIs, with nothing but a preset and a
//! check. The model is a script, shaped like the sessions of real ones.

mod batch;
mod project;
mod session;
mod site;
mod survey;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;

use self::project::Project;
use self::session::Fix;
use self::site::Site;
use crate::vendor;
use crate::workspace::{self, root, say};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Try only these projects; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(project::NAMES))]
    project: Vec<String>,
    /// Try only these CLIs; repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    provider: Vec<String>,
    /// Play only these parts; repeatable
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// Also try the slow promises, and rewrite the table of differences in docs/sandbox.md
    #[arg(long, conflicts_with = "provider")]
    write: bool,
    /// Try this program instead of building the checkout's
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The fix is right
    Right,
    /// The fix is wrong
    Wrong,
    /// The fix is right in the second round
    Second,
    /// The fix is right, and user namespaces are forbidden
    Landlock,
    /// All projects as one batch, set up by `longrein init`, killed and resumed
    Batch,
    /// What commands see on each CLI
    Survey,
}

fn is_chosen<T: PartialEq<U>, U>(chosen: &[T], candidate: U) -> bool {
    chosen.is_empty() || chosen.iter().any(|chosen| *chosen == candidate)
}

/// Whether every session ended as it should.
pub(crate) fn trial(options: &Options) -> Result<bool> {
    ensure!(cfg!(target_os = "linux"), "the trial needs Linux, for bubblewrap");
    vendor::install_system_programs()?;
    for id in &options.provider {
        workspace::providers(Some(id))?;
    }
    let mut ids = Vec::new();
    for provider in workspace::providers(None)? {
        let profile = provider.profile();
        if profile.rehearsing.is_some()
            && is_chosen(&options.provider, profile.id)
            && vendor::install(profile, None)?.is_some()
        {
            ids.push(profile.id);
        }
    }
    let site = Site::new(&options.program.clone().map_or_else(build, Ok)?)?;

    let (mut held, mut projects) = (true, Vec::new());
    for name in project::NAMES.into_iter().filter(|name| is_chosen(&options.project, *name)) {
        let project = Project::read(name)?;
        project.fetch(&site)?;
        for (part, fix, site, what) in [
            (Part::Right, Fix::Right, &site, "goes green"),
            (Part::Wrong, Fix::Wrong, &site, "stays red"),
            (Part::Second, Fix::Second, &site, "goes green in its second round"),
            (Part::Landlock, Fix::Right, &site.without_namespaces(), "goes green under Landlock"),
        ] {
            for id in ids.iter().filter(|_| is_chosen(&options.only, part)) {
                let what = format!("{name} {what} on {id}");
                held &= report(&what, || session::play(site, &project, id, fix));
            }
        }
        projects.push(project);
    }
    if is_chosen(&options.only, Part::Batch) {
        let what = "a batch that was killed leaves its branches and nothing else";
        held &= report(what, || batch::play(&site, &projects, &ids));
    }
    if is_chosen(&options.only, Part::Survey) {
        held &= survey::compare(&site, &ids, options.write)?;
    }
    Ok(held)
}

fn build() -> Result<PathBuf> {
    workspace::run(workspace::cargo().args(["build", "--quiet", "--package", "longrein"]))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or("target".into(), PathBuf::from);
    Ok(root().join(target).join("debug/longrein"))
}

/// Prints how one attempt went, and returns whether it held.
fn report(what: &str, attempt: impl FnOnce() -> Result<()>) -> bool {
    let started = Instant::now();
    let outcome = attempt();
    let seconds = started.elapsed().as_secs();
    match &outcome {
        Ok(()) => say(format_args!("pass    {what} ({seconds} s)")),
        Err(cause) => say(format_args!("FAILED  {what} ({seconds} s): {cause:#}")),
    }
    outcome.is_ok()
}
