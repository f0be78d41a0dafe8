//! Deny rules and protected paths, which hold whatever approves a call.

use std::collections::VecDeque;
use std::fs;

use longrein_core::{GateCall, GateDecision, Operation, Request, Rule, RuleTool, one_line};

use super::patterns::{CommandPattern, PathPattern, line, names_tool};
use super::{readers, tool_call};
use crate::Context;
use crate::analyse::analyse;
use crate::arg::Arg;
use crate::effects::git::Git;
use crate::event::{Command, Event, Use};
use crate::site::{self, Place, Site};

const DENY: &str = "deny";
const PROTECT: &str = "protect";

/// How many names are looked at to learn whether a folder holds a match.
const MAX_ENTRIES: usize = 50_000;

#[derive(Debug, Clone, Default)]
pub(super) struct Vetoes {
    commands: Vec<(Rule, CommandPattern)>,
    reads: Vec<(Rule, PathPattern)>,
    edits: Vec<(Rule, PathPattern)>,
    mcp_tools: Vec<Rule>,
    protected: Vec<PathPattern>,
    unprotected: Vec<PathPattern>,
    pub(super) filtered_search: Option<&'static str>,
}

impl Vetoes {
    pub(super) fn new(request: &Request, context: &Context) -> Self {
        let mut vetoes = Self::default();
        for rule in &request.deny {
            let paths = || PathPattern::at_any_depth(rule.pattern().unwrap_or("/"), context);
            let command = || CommandPattern::new(rule.pattern().unwrap_or("*"));
            match rule.tool() {
                RuleTool::Bash => vetoes.commands.push((rule.clone(), command())),
                RuleTool::Read => vetoes.reads.push((rule.clone(), paths())),
                RuleTool::Edit => vetoes.edits.push((rule.clone(), paths())),
                _ => vetoes.mcp_tools.push(rule.clone()),
            }
        }
        for line in &request.protect {
            let exception = line.strip_prefix('!');
            // As in `.gitignore`, a leading `/` stands for the workspace.
            let glob = exception.unwrap_or(line);
            let glob = if glob.starts_with('/') { format!(".{glob}") } else { glob.into() };
            let list =
                if exception.is_some() { &mut vetoes.unprotected } else { &mut vetoes.protected };
            list.push(PathPattern::at_any_depth(&glob, context));
        }
        vetoes
    }

    pub(super) fn check(&self, call: &GateCall, context: &Context) -> Option<GateDecision> {
        let site = Site::new(context);
        call.operations.iter().find_map(|operation| match operation {
            Operation::Mcp { name } => {
                let names = |rule: &&Rule| names_tool(rule.pattern().unwrap_or("*"), name);
                self.mcp_tools.iter().find(names).map(|rule| denial(rule, "this tool"))
            }
            _ => self.operation(call, operation, &site),
        })
    }

    fn operation(
        &self,
        call: &GateCall,
        operation: &Operation,
        site: &Site,
    ) -> Option<GateDecision> {
        let has_deny_rules =
            !(self.commands.is_empty() && self.reads.is_empty() && self.edits.is_empty());
        if !has_deny_rules && self.protected.is_empty() {
            return None;
        }
        let mut found = match operation {
            Operation::Shell { command, .. } => self.command(&[command.trim().into()]),
            Operation::Unreadable { why } if has_deny_rules => {
                return Some(GateDecision::deny(
                    DENY,
                    format!("This call cannot be checked: {why}."),
                ));
            }
            _ => None,
        };
        let searches = !matches!(operation, Operation::List { .. })
            && self.filtered_search != Some(call.tool.as_str());
        let problem = analyse(&tool_call(&call.tool, operation)?, site, &mut |event, by| {
            found = found.take().or_else(|| match event {
                Event::Run(command) => self.program(command, by, site),
                Event::Implied(command) => self.command(&spellings(command, &[])),
                Event::File(place, Use::Read) => self.read(place, searches),
                Event::File(place, change) => self.change(place, change, by),
                _ => None,
            });
        });
        // What an MCP tool calls a command need not be shell.
        let is_mcp = matches!(call.operations.first(), Some(Operation::Mcp { .. }));
        let problem = problem.filter(|_| has_deny_rules && !is_mcp);
        found.or(problem.map(|problem| GateDecision::deny(DENY, problem.to_string())))
    }

    /// `spellings` are of one command.
    fn command(&self, spellings: &[String]) -> Option<GateDecision> {
        let mut rules = self.commands.iter();
        let (rule, _) =
            rules.find(|(_, pattern)| spellings.iter().any(|text| pattern.denies(text)))?;
        Some(denial(rule, "this command"))
    }

    fn program(&self, command: &Command, argv: &[Arg], site: &Site) -> Option<GateDecision> {
        self.command(&spellings(command, argv)).or_else(|| {
            // A search that names no folder covers the current one.
            let reading = readers::reading(argv).filter(|reading| reading.searches)?;
            let places = |path| site.places(command.scope.cwd(), path, true);
            reading.paths.iter().flat_map(places).find_map(|place| self.read(&place, true))
        })
    }

    fn read(&self, place: &Place, searches: bool) -> Option<GateDecision> {
        self.reads.iter().find_map(|(rule, pattern)| {
            if place.either(|path| pattern.covers(path)) {
                return Some(denial(rule, &format!("reading `{}`", shown(&place.path))));
            }
            let held = match searches.then(|| held_in(&place.real, pattern))? {
                Held::Nothing => return None,
                Held::Match(path) => format!("holds `{}`", shown(&path)),
                Held::TooMuchToTell => "may hold a file".into(),
            };
            let reason = format!(
                "`{}` {held}, which the rule {rule} keeps from being read. Search narrower \
                 folders, or name the files.",
                shown(&place.path)
            );
            Some(GateDecision::deny(DENY, reason))
        })
    }

    fn change(&self, place: &Place, change: &Use, by: &[Arg]) -> Option<GateDecision> {
        let hit = |pattern: &PathPattern| {
            if place.either(|path| pattern.covers(path)) {
                return Some(shown(&place.path));
            }
            let takes_all = matches!(change, Use::Remove { recursive: true } | Use::Move);
            match takes_all.then(|| held_in(&place.real, pattern))? {
                Held::Match(path) => Some(shown(&path)),
                _ => None,
            }
        };
        if let Some((rule, path)) = self.edits.iter().find_map(|(rule, it)| Some((rule, hit(it)?)))
        {
            return Some(denial(rule, &format!("changing `{path}`")));
        }
        // Git is how a worker puts back a protected file that a script has changed.
        let restores = matches!(change, Use::Edit { exact: false, .. })
            && by.first().is_some_and(|program| program.program() == "git");
        let is_exempt =
            restores || self.unprotected.iter().any(|pattern| pattern.covers(&place.real));
        let path = self.protected.iter().filter(|_| !is_exempt).find_map(hit)?;
        let reason = format!(
            "`{path}` is protected: the run fails unless it ends as it began. Make the change \
             elsewhere, or say why the task cannot be done without it."
        );
        Some(GateDecision::deny(PROTECT, reason))
    }
}

/// The command as `written`, without its program's folder, and without git's global options.
fn spellings(command: &Command, written: &[Arg]) -> Vec<String> {
    let spell = |start: &[&str], args: &[Arg]| {
        line(start.iter().copied().chain(args.iter().map(|arg| arg.text.as_str())))
    };
    let mut spellings = vec![spell(&[], written), spell(&[command.program], command.args)];
    spellings.extend(Git::read(command).map(|git| spell(&["git", git.subcommand], git.args)));
    spellings
}

fn denial(rule: &Rule, what: &str) -> GateDecision {
    GateDecision::deny(DENY, format!("The rule {rule} forbids {what}. Do the task without it."))
}

fn shown(path: &str) -> String {
    one_line(path, 300)
}

enum Held {
    Nothing,
    Match(String),
    TooMuchToTell,
}

fn held_in(folder: &str, pattern: &PathPattern) -> Held {
    let Some(start) = pattern.reach_within(folder) else { return Held::Nothing };
    if pattern.covers(start) && fs::symlink_metadata(start).is_ok() {
        return Held::Match(start.into());
    }
    let (mut folders, mut seen) = (VecDeque::from([start.to_owned()]), 0);
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let path = entry.path().to_string_lossy().into_owned();
            seen += 1;
            if pattern.covers(&path) {
                return Held::Match(path);
            } else if seen > MAX_ENTRIES {
                return Held::TooMuchToTell;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && site::name(&path) != ".git"
            {
                folders.push_back(path);
            }
        }
    }
    Held::Nothing
}
