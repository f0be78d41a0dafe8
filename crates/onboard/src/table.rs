//! A `[[harness]]` table of `runners.toml`.

use std::path::{Path, PathBuf};

use longrein_core::VariableName;
use longrein_hooks::Dialect;
use serde::Deserialize;

pub(crate) const PROMPT_FILE: &str = "{prompt_file}";
pub(crate) const CWD: &str = "{cwd}";
pub(crate) const MODEL: &str = "{model}";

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
    pub(crate) resume: Vec<String>,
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

impl Harness {
    pub(crate) fn dialect(&self) -> Result<Option<Dialect>, String> {
        self.dialect.as_deref().map(str::parse).transpose().map_err(|cause| format!("{cause}"))
    }

    pub(crate) fn check(&self) -> Result<(), String> {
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

    pub(crate) fn settle_in(&mut self, folder: &Path) {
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
