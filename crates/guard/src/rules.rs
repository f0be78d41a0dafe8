//! The rules in force at a site, and their ruling on a tool call.

use std::path::{Path, PathBuf};

use longrein_hooks::Operation;
use longrein_policy::{Action, Context, ExampleResult, GuardConfig, Origin, Policy, ToolCall};
use longrein_settings::{ConfigError, ConfigFile};
use serde::Serialize;

use crate::{Site, audit};

/// The ids under which the guard's own failures are reported, as if they were rules.
pub(crate) const BROKEN_RULES: &str = "broken-rules";
pub(crate) const UNREADABLE_CALL: &str = "unreadable-call";
pub(crate) const GUARD_FAILED: &str = "guard-failed";

/// What is to happen to a call, and which rule says so.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ruling {
    /// Allow, ask or deny.
    pub decision: Action,
    /// The rule behind an ask or a deny.
    pub rule: Option<String>,
    /// What was found and what to do instead.
    pub reason: Option<String>,
    /// The rules that matched but are set to log only.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logged: Vec<String>,
}

impl Ruling {
    /// The ruling on a call that cannot be decided.
    pub(crate) fn ask(rule: &str, reason: String) -> Self {
        Self {
            decision: Action::Ask,
            rule: Some(rule.into()),
            reason: Some(reason),
            logged: vec![],
        }
    }

    /// Takes the stricter of the two, and the earlier where they are level.
    fn tighten(&mut self, other: Self) {
        if other.decision > self.decision {
            (self.decision, self.rule, self.reason) = (other.decision, other.rule, other.reason);
        }
        for rule in other.logged {
            if !self.logged.contains(&rule) {
                self.logged.push(rule);
            }
        }
    }
}

/// The ruling that the hook would give on a shell command at `site`, with a person present.
pub fn check_command(site: &Site, command: &str) -> Ruling {
    let call = Operation::Shell { command: command.to_owned(), cwd: None };
    rule_at(site, None, std::iter::empty(), "", &[call])
}

/// Tries the examples of every rule in the user's and the repository's files.
pub fn check_examples(site: &Site) -> Result<Vec<ExampleResult>, ConfigError> {
    let rules = Rules::load(site, None, &site.workspace);
    rules.broken.map_or_else(|| Ok(rules.policy.check_examples(&context(site))), Err)
}

pub(crate) struct Rules {
    pub policy: Policy,
    /// A file that had to be left out. The others still apply, so that a deny stays a deny.
    pub broken: Option<ConfigError>,
}

impl Rules {
    /// The user's rules (from `user_file` if one is named) and those of the repository at `root`.
    pub(crate) fn load(site: &Site, user_file: Option<&Path>, root: &Path) -> Self {
        let user = match user_file {
            Some(path) => ConfigFile::read(path).map(Some),
            None => ConfigFile::of_user(&site.places),
        };
        let mut repository = ConfigFile::of_repository(root);
        if let (Ok(Some(user)), Ok(Some(own))) = (&user, &repository)
            && user.path() == own.path()
        {
            repository = Ok(None);
        }
        Self::from_files(user, repository)
    }

    pub(crate) fn from_files(
        user: Result<Option<ConfigFile>, ConfigError>,
        repository: Result<Option<ConfigFile>, ConfigError>,
    ) -> Self {
        let mut broken = None;
        let mut files = [user, repository].map(|file| {
            let read = |file: ConfigFile| Ok((file.section::<GuardConfig>("guard")?, file));
            let section = file.and_then(|file| file.map(read).transpose());
            section.map_err(|error| _ = broken.get_or_insert(error)).ok().flatten()
        });
        let none = GuardConfig::default();
        while files.iter().any(Option::is_some) {
            let [user, own] = files.each_ref().map(|file| file.as_ref().map_or(&none, |f| &f.0));
            let error = match Policy::new(user, own) {
                Ok(policy) => return Self { policy, broken },
                Err(error) => error,
            };
            let at = usize::from(error.origin == Origin::Repository);
            if let Some((_, file)) = files[at].take().or_else(|| files[1 - at].take()) {
                broken.get_or_insert(file.error(error.problem));
            }
        }
        Self { policy: Policy::default(), broken }
    }

    pub(crate) fn rule_on(&self, tool: &str, operations: &[Operation], at: &Context) -> Ruling {
        let mut ruling = Ruling::default();
        let guessed = operations.iter().any(|step| matches!(step, Operation::Unknown { .. }));
        for operation in operations {
            ruling.tighten(match tool_call(tool, operation) {
                Ok(call) => {
                    let mut decision = self.policy.decide(&call, at);
                    // An MCP tool's `command` may be SQL, or anything else.
                    if decision.not_shell && guessed && !names_a_shell(tool) {
                        (decision.action, decision.cause) = (Action::Allow, None);
                    }
                    let (rule, reason) = decision.cause.map(|by| (by.rule, by.reason)).unzip();
                    let logged = decision.logged.into_iter().map(|by| by.rule).collect();
                    Ruling { decision: decision.action, rule, reason, logged }
                }
                Err(why) => Ruling::ask(
                    UNREADABLE_CALL,
                    format!(
                        "This call cannot be checked: {why}. Try it in smaller, plainer steps."
                    ),
                ),
            });
        }
        if let Some(error) = &self.broken {
            let reason = format!("No call can be cleared until a person repairs {error}");
            ruling.tighten(Ruling::ask(BROKEN_RULES, reason));
        }
        ruling
    }
}

/// The ruling on a call at `site`. `also_protected` are further files that are the guard's own.
pub(crate) fn rule_at(
    site: &Site,
    user_file: Option<&Path>,
    also_protected: impl Iterator<Item = PathBuf>,
    tool: &str,
    operations: &[Operation],
) -> Ruling {
    let mut at = context(site);
    at.protected.extend(also_protected);
    let mut ruling = Rules::load(site, user_file, &site.workspace).rule_on(tool, operations, &at);
    // An agent that has gone into another repository is bound by that one's rules as well.
    if site.cwd != site.workspace
        && let Ok(Some(_)) | Err(_) = ConfigFile::of_repository(&site.cwd)
    {
        ruling.tighten(Rules::load(site, user_file, &site.cwd).rule_on(tool, operations, &at));
    }
    // The rules that claims carry come last, so they can only tighten.
    #[cfg(feature = "memory")]
    if ruling.decision != Action::Deny {
        ruling.tighten(match with_claims(site, user_file) {
            Ok(rules) => rules.map(|it| it.rule_on(tool, operations, &at)).unwrap_or_default(),
            Err(error) => Ruling::ask(
                BROKEN_RULES,
                format!("No call can be cleared until the claims' rules can be read: {error}"),
            ),
        });
    }
    ruling
}

/// The rules with those that remembered claims carry; `None` if no claim here carries one.
#[cfg(feature = "memory")]
fn with_claims(
    site: &Site,
    user_file: Option<&Path>,
) -> Result<Option<Rules>, Box<dyn std::error::Error>> {
    let carried = longrein_memory::pack_rules(&site.places, &[&site.workspace, &site.cwd])?;
    if carried.is_empty() {
        return Ok(None);
    }
    let mut rules = Rules::load(site, user_file, &site.workspace);
    carried.into_iter().try_for_each(|rule| rules.policy.add_rule(rule))?;
    Ok(Some(rules))
}

fn context(site: &Site) -> Context {
    let mut at = Context::new(&site.home, &site.workspace);
    at.cwd.clone_from(&site.cwd);
    at.variables.clone_from(&site.variables);
    at.own_repository = site.own_repository;
    at.temp.extend(site.variable("TMPDIR").map(PathBuf::from).filter(|tmp| tmp.is_absolute()));
    let folders = [site.places.config(), site.places.state(), site.places.approvals()];
    // A workspace can lie inside one of these, and its files are the agent's to change.
    let folders = folders.into_iter().filter(|folder| !site.workspace.starts_with(folder));
    at.protected.extend(folders.map(Path::to_owned));
    at.protected.push(audit::path(&site.places));
    at.protected.extend(std::env::current_exe());
    at
}

fn names_a_shell(tool: &str) -> bool {
    let name = tool.to_ascii_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    says(&["shell", "bash", "zsh", "ssh", "terminal", "process", "command", "exec"])
        && !says(&["sql", "query", "redis"])
}

fn tool_call(tool: &str, operation: &Operation) -> Result<ToolCall, &'static str> {
    Ok(match operation.clone() {
        Operation::Shell { command, cwd } => ToolCall::Shell { command, cwd },
        Operation::Argv { argv, cwd } => ToolCall::Argv { argv, cwd },
        Operation::Read { path } => ToolCall::Read { path },
        Operation::Write { path, content } => ToolCall::Write { path, content },
        Operation::Edit { path, old, new } => ToolCall::Edit { path, old, new },
        Operation::Patch { text } => ToolCall::Patch { text },
        Operation::Delete { path } => ToolCall::Delete { path },
        Operation::Unknown { paths } => ToolCall::Other { name: tool.to_owned(), paths },
        Operation::Unreadable(why) => return Err(why),
        _ => return Err("no rule understands this kind of call"),
    })
}
