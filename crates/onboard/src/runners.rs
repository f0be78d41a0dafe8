//! `runners.toml`. It names programs to start, so it is the user's and never a repository's.

use std::io;
use std::path::{Path, PathBuf};

use longrein_core::{Problem, Registry, VariableName};
use longrein_hooks::Dialect;
use longrein_settings::{Places, version_advice};
use serde::Deserialize;

use crate::acp;
use crate::harness::{CWD, MODEL, PROMPT_FILE, Worker};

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

/// One CLI. Paths start at the file's own folder, or at `~`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Harness {
    /// The id for `--provider`. A built-in id moves that CLI's places.
    pub(crate) name: String,
    /// The TOML or JSON file that lists its MCP servers.
    pub(crate) config: Option<PathBuf>,
    /// Text in `config` which shows that you have added the MCP server yourself.
    pub(crate) marker: Option<String>,
    /// Its folder of skills.
    pub(crate) skills: Option<PathBuf>,
    /// Its JSON file of hooks.
    pub(crate) hooks: Option<PathBuf>,
    /// Whose hook format it reads (default claude-code).
    dialect: Option<String>,
    /// Its folder of agents.
    pub(crate) agents: Option<PathBuf>,
    /// The program and arguments of one run, with `{prompt_file}`, `{cwd}` and `{model}`.
    #[serde(default)]
    pub(crate) headless: Vec<String>,
    /// The program and arguments that start it as an ACP agent, with `{cwd}` and `{model}`.
    #[serde(default)]
    pub(crate) acp: Vec<String>,
    /// The program and arguments that take up a conversation again, with `{cwd}`.
    #[serde(default)]
    resume: Vec<String>,
    /// Arguments that print its version, without which it cannot be qualified.
    #[serde(default)]
    pub(crate) version_args: Vec<String>,
    /// Variables that hold its credentials.
    #[serde(default)]
    pub(crate) keys: Vec<String>,
    /// Paths in the home folder that it must be able to write, such as its login.
    #[serde(default)]
    pub(crate) needs: Vec<PathBuf>,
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

impl Harness {
    pub(crate) fn dialect(&self) -> Result<Option<Dialect>, String> {
        self.dialect.as_deref().map(str::parse).transpose().map_err(|cause| format!("{cause}"))
    }

    fn check(&self) -> Result<(), String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let name = &self.name;
        if name.len() > 48 || !name.starts_with(char::is_alphanumeric) || !name.chars().all(plain) {
            return Err("a name is up to 48 ASCII letters, digits, `-` and `_`".into());
        }
        if self.marker.as_ref().is_some_and(|marker| marker.trim().is_empty()) {
            return Err("an empty `marker` is in every file; remove it".into());
        }
        if self.dialect()?.is_some() && self.hooks.is_none() {
            return Err("`dialect` goes with `hooks`".into());
        }
        for key in &self.keys {
            key.parse::<VariableName>().map_err(|problem| problem.detail)?;
        }
        if !self.headless.is_empty() && !self.acp.is_empty() {
            return Err("give `headless` or `acp`; for both, describe two harnesses".into());
        }
        check_placeholders("acp", &self.acp, &[CWD, MODEL])?;
        check_placeholders("headless", &self.headless, &[PROMPT_FILE, CWD, MODEL])?;
        check_placeholders("resume", &self.resume, &[CWD])
    }

    fn settle_in(&mut self, folder: &Path) {
        let settled = |path: &Path| match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        };
        let places = [&mut self.config, &mut self.skills, &mut self.hooks, &mut self.agents];
        for path in places.into_iter().flatten().chain(&mut self.needs) {
            *path = settled(path);
        }
        // A bare name is looked up on PATH. Any other must not be looked up in a workspace.
        let programs = [self.headless.first_mut(), self.acp.first_mut(), self.resume.first_mut()];
        for program in programs.into_iter().flatten().filter(|program| program.contains('/')) {
            *program = settled(program.as_ref()).display().to_string();
        }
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

/// A placeholder inside a longer argument could end up in a shell's or a CLI's own syntax.
fn check_placeholders(key: &str, argv: &[String], known: &[&str]) -> Result<(), String> {
    for (at, word) in argv.iter().enumerate() {
        let name = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
        };
        let holds_one = [PROMPT_FILE, CWD, MODEL].iter().any(|it| word.contains(it));
        if (holds_one || name.is_some_and(is_name)) && (at == 0 || !known.contains(&word.as_str()))
        {
            let known = known.join(", ");
            return Err(format!(
                "{word:?} in `{key}`: a placeholder is a whole argument after the program, and one \
                 of {known}"
            ));
        }
    }
    Ok(())
}

fn read(path: &Path) -> io::Result<String> {
    Ok(longrein_settings::read_text(path, MAX_BYTES)?.unwrap_or_default())
}
