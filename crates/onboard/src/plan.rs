//! An onboarding or its removal: every file read and edited in memory, then written.

use std::fs;
use std::path::{Path, PathBuf};

use longrein_guard::{Edits, Plan, Site};
use longrein_hooks::{Entry, HookCommand, Scope};

use crate::document::{Document, Format};
use crate::layout::{Hooks, Layout};
use crate::owned::{self, AGENT_PREFIX};
use crate::{Agent, Error, Runners};

/// What would change for one CLI. Making one writes nothing.
#[derive(Debug)]
pub struct Onboarding {
    writes: Writes,
    notes: Vec<String>,
}

#[derive(Debug)]
enum Writes {
    WithHooks(Box<Plan>),
    Alone(Edits),
}

impl Onboarding {
    /// Plans every part that the CLI `id` has. `program` is the absolute path of longrein.
    pub fn add(
        site: &Site,
        runners: &Runners,
        id: &str,
        program: &Path,
        agents: &[Agent],
    ) -> Result<Self, Error> {
        let layout = Layout::of(site, runners, id)?;
        // The CLIs expand variables in a server's command, and have no way to quote one.
        let Some(command) = program.to_str().filter(|path| !path.contains('$')) else {
            let path = program.display();
            let problem = format!("a CLI cannot start {path}; move it to a UTF-8 path without `$`");
            return Err(Error::Invalid(problem));
        };
        let mut plan = match layout.hooks {
            Hooks::Usual => Plan::install(site, layout.dialect, Scope::User, program)?.into(),
            _ => Self::empty(site)?,
        };
        match &layout.hooks {
            Hooks::Usual => {
                plan.notes.extend(layout.dialect.trust_step(Scope::User).map(Into::into))
            }
            Hooks::At(path) => {
                let hook = HookCommand::new(command);
                let add =
                    |text: &str| layout.dialect.add_hooks(text, &hook).map_err(|it| it.to_string());
                plan.edits().add(path.clone(), add, strip_hooks)?;
            }
            Hooks::None => plan.lacks(id, "hooks, so the guard does not run in it"),
        }
        plan.add_server(&layout, id, command)?;
        match layout.status.as_deref().and_then(|path| Some((path, format_of(path)?))) {
            Some((path, format)) => {
                let add =
                    |settings: &mut dyn Document, _: &str| format.add_status(settings, command);
                plan.add_entry(path, format, "status line", add)?;
            }
            None => plan.lacks(id, "status line"),
        }
        match &layout.agents {
            Some(folder) => plan.set_agents(&layout, folder, agents)?,
            None => plan.lacks(id, "agents"),
        }
        match &layout.skills {
            Some(folder) => plan.add_file(skill_in(folder), owned::skill())?,
            None => plan.lacks(id, "skills"),
        }
        Ok(plan)
    }

    /// Plans to take out all that [`Onboarding::add`] put in.
    pub fn remove(site: &Site, runners: &Runners, id: &str) -> Result<Self, Error> {
        let layout = Layout::of(site, runners, id)?;
        let mut plan = match layout.hooks {
            Hooks::Usual => Plan::uninstall(site, layout.dialect, Scope::User)?.into(),
            _ => Self::empty(site)?,
        };
        if let Hooks::At(path) = &layout.hooks {
            plan.edits().remove(path.clone(), strip_hooks, false)?;
        }
        for path in layout.mcp.iter().chain(&layout.status) {
            if let Some(format) = format_of(path) {
                plan.edits().remove(path.clone(), format.strip(), false)?;
            }
        }
        if let Some(folder) = &layout.agents {
            plan.set_agents(&layout, folder, &[])?;
        }
        if let Some(folder) = &layout.skills {
            plan.edits().remove(skill_in(folder), owned::strip, true)?;
        }
        Ok(plan)
    }

    /// Plans for `agents` to be all of longrein's agents in the CLI `id`; none removes them.
    pub fn agents(
        site: &Site,
        runners: &Runners,
        id: &str,
        agents: &[Agent],
    ) -> Result<Self, Error> {
        let layout = Layout::of(site, runners, id)?;
        let folder = layout.agents.as_ref().ok_or_else(|| {
            let file = runners.path().display();
            Error::Invalid(format!("{id} has no folder for agents; set `agents` in {file}"))
        })?;
        let mut plan = Self::empty(site)?;
        plan.set_agents(&layout, folder, agents)?;
        Ok(plan)
    }

    /// The changes as a unified diff, fit for a terminal; empty if there are none.
    pub fn diff(&self) -> String {
        match &self.writes {
            Writes::WithHooks(plan) => plan.diff(),
            Writes::Alone(edits) => edits.diff(),
        }
    }

    /// What is left out or left alone, and what a person has to do next.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Makes the changes, and returns the [notes](Self::notes) with any that follow from them.
    pub fn apply(mut self) -> Result<Vec<String>, Error> {
        match self.writes {
            Writes::WithHooks(plan) => self.notes.extend(plan.apply()?),
            Writes::Alone(edits) => edits.apply()?,
        }
        Ok(self.notes)
    }

    fn empty(site: &Site) -> Result<Self, Error> {
        Ok(Self { writes: Writes::Alone(Edits::new(&site.places)?), notes: Vec::new() })
    }

    fn edits(&mut self) -> &mut Edits {
        match &mut self.writes {
            Writes::WithHooks(plan) => plan.edits(),
            Writes::Alone(edits) => edits,
        }
    }

    fn lacks(&mut self, id: &str, part: &str) {
        self.notes.push(format!("Skipped: longrein knows no place in {id} for its {part}."));
    }

    fn add_server(&mut self, layout: &Layout, id: &str, command: &str) -> Result<(), Error> {
        let Some(path) = &layout.mcp else {
            self.lacks(id, "MCP server");
            return Ok(());
        };
        let marked = |text: &str| layout.marker.as_ref().is_some_and(|it| text.contains(it));
        if let Some(format) = format_of(path) {
            return self.add_entry(path, format, "MCP entry for longrein", |settings, text| {
                format.add_server(settings, command, layout.mcp_extras, marked(text))
            });
        }
        if !fs::read_to_string(path).is_ok_and(|text| marked(&text)) {
            self.notes.push(format!(
                "Skipped: longrein edits only TOML and JSON. In {}, add an MCP server that runs \
                 {command} with the argument `mcp`.",
                path.display()
            ));
        }
        Ok(())
    }

    fn add_entry(
        &mut self,
        path: &Path,
        format: Format,
        what: &str,
        add: impl FnOnce(&mut dyn Document, &str) -> Result<bool, String>,
    ) -> Result<(), Error> {
        let mut added = false;
        let edit = |text: &str| format.edit(text, |it| add(it, text).map(|done| added = done));
        self.edits().add(path.to_owned(), edit, format.strip())?;
        if !added {
            self.notes.push(format!("Kept your own {what} in {}.", path.display()));
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf, contents: String) -> Result<(), Error> {
        let (absent, mut kept) = (path.symlink_metadata().is_err(), false);
        let add = |text: &str| {
            kept = !absent && !owned::is_ours(text);
            Ok(if kept { text.to_owned() } else { contents })
        };
        self.edits().add(path.clone(), add, owned::strip)?;
        if kept {
            self.notes.push(format!("Kept your own {}.", path.display()));
        }
        Ok(())
    }

    fn set_agents(
        &mut self,
        layout: &Layout,
        folder: &Path,
        agents: &[Agent],
    ) -> Result<(), Error> {
        let present =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let named = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(AGENT_PREFIX))
        };
        let ours = |path: &PathBuf| {
            path.is_file() && fs::read_to_string(path).is_ok_and(|text| owned::is_ours(&text))
        };
        let mut stale: Vec<_> = present.filter(named).filter(ours).collect();
        for (name, contents) in agents.iter().map(|agent| agent.file(layout.agent_form)) {
            let path = folder.join(name);
            stale.retain(|other| *other != path);
            self.add_file(path, contents)?;
        }
        stale.sort();
        Ok(stale.into_iter().try_for_each(|path| self.edits().remove(path, owned::strip, true))?)
    }
}

impl From<Plan> for Onboarding {
    fn from(hooks: Plan) -> Self {
        Self { writes: Writes::WithHooks(hooks.into()), notes: Vec::new() }
    }
}

fn format_of(path: &Path) -> Option<Format> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "toml" => Some(Format::Toml),
        "json" | "jsonc" => Some(Format::Json),
        _ => None,
    }
}

fn skill_in(folder: &Path) -> PathBuf {
    folder.join("longrein/SKILL.md")
}

fn strip_hooks(text: &str) -> Result<String, String> {
    Entry::remove_all(text).map_err(|cause| cause.to_string())
}
