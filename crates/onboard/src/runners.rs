//! `runners.toml`. It names programs to start, so it is the user's and never a repository's.

use std::io;
use std::path::{Path, PathBuf};

use longrein_core::{Problem, Registry};
use longrein_hooks::Dialect;
use longrein_settings::{Places, version_advice};
use serde::Deserialize;

use crate::acp;
use crate::harness::Worker;
use crate::table::{CWD, Harness};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// The CLIs that the user has described.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Runners {
    #[serde(skip)]
    path: PathBuf,
    /// The version of this format: 1.
    version: Option<u32>,
    /// One table for each CLI.
    harness: Vec<Harness>,
}

impl Runners {
    /// Reads `runners.toml` beside the user's `longrein.toml`. No file describes no CLI.
    pub fn load(places: &Places) -> Result<Self, Problem> {
        let path = places.config().join("runners.toml");
        let parsed = read(&path).map_err(|cause| cause.to_string()).and_then(|text| parse(&text));
        let mut runners = parsed.map_err(|problem| {
            Problem::bad_request(format!("{}: {}", path.display(), problem.trim_end()))
        })?;
        runners.harness.iter_mut().for_each(|harness| harness.settle_in(places.config()));
        Ok(Self { path, ..runners })
    }

    /// Where the file is, or would be.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The arguments that take up a conversation of the harness `name` in `cwd` again. `None` if
    /// there is no such harness, and empty if it has none.
    pub fn resume(&self, name: &str, cwd: &str) -> Option<Vec<String>> {
        let words = self.get(name)?.resume.iter();
        Some(words.map(|word| if word == CWD { cwd } else { word }.to_owned()).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Harness> {
        self.harness.iter().find(|harness| harness.name.eq_ignore_ascii_case(name))
    }

    /// Adds a provider for each harness that has `headless` or `acp`. Only OpenCode's is ever replaced.
    ///
    /// A profile lives as long as the program, so each call leaks a few hundred bytes for each.
    pub fn register(&self, registry: &mut Registry) -> Result<(), Problem> {
        for harness in &self.harness {
            let key = match (harness.headless.is_empty(), harness.acp.is_empty()) {
                (true, true) => continue,
                (true, false) => "acp",
                (false, _) => "headless",
            };
            // Before OpenCode was built in, users could only run it from such a table.
            if harness.name == "opencode" && key == "headless" {
                registry.register(Worker::new(harness.clone()));
                continue;
            }
            if is_built_in(&harness.name) || registry.get(&harness.name).is_ok() {
                return Err(Problem::bad_request(format!(
                    "{}: longrein reads the output of {} itself, and `{key}` would judge it on \
                     less; remove that key, or give the harness another name",
                    self.path.display(),
                    harness.name
                )));
            }
            if harness.acp.is_empty() {
                registry.register(Worker::new(harness.clone()));
            } else {
                registry.register(acp::Worker::new(harness.clone()));
            }
        }
        Ok(())
    }
}

/// A provider's id is reserved whether or not this build has its crate.
fn is_built_in(name: &str) -> bool {
    // Hooks are rehearsed through the CLI's provider. Warp has a provider and no hooks.
    name == "warp" || name.parse::<Dialect>().is_ok_and(|dialect| dialect.vendor().rehearsable)
}

fn parse(text: &str) -> Result<Runners, String> {
    let table: toml::Table = toml::from_str(text).map_err(|cause| cause.to_string())?;
    if table.get("version").is_some_and(|version| version.as_integer() != Some(VERSION.into())) {
        return Err(version_advice(VERSION));
    }
    let mut runners: Runners = toml::from_str(text).map_err(|cause| cause.to_string())?;
    runners.harness.iter_mut().for_each(|harness| harness.name.make_ascii_lowercase());
    for (at, harness) in runners.harness.iter().enumerate() {
        let name = &harness.name;
        harness.check().map_err(|problem| format!("the harness {name:?}: {problem}"))?;
        if runners.harness[..at].iter().any(|earlier| earlier.name == *name) {
            return Err(format!("the harness {name:?} is described twice; merge the two"));
        }
    }
    Ok(runners)
}

fn read(path: &Path) -> io::Result<String> {
    Ok(longrein_settings::read_text(path, MAX_BYTES)?.unwrap_or_default())
}
