//! A request's own rules: what `--allow`, `--deny`, `--protect` and `--enable` come to.
//!
//! The two halves err in opposite directions. `veto` follows a command as the guard does, to find
//! whatever it may come to. `approval` trusts only what the text spells out.

mod approval;
mod patterns;
mod readers;
mod veto;

use std::path::{Path, PathBuf};

use longrein_core::{
    Access, Capability, Gate, GateCall, GateDecision, Mount, Operation, Request, Rule, RuleTool,
};

use self::approval::Need;
use self::patterns::{CommandPattern, PathPattern, names_tool};
use self::veto::Vetoes;
use crate::analyse::analyse;
use crate::event::{Event, Use};
use crate::site::{self, Place, Site};
use crate::{Context, ToolCall};

/// The gate that holds tool calls to one request.
///
/// ```
/// use longrein_core::{Gate, GateCall, Operation, Request};
/// use longrein_policy::RequestRules;
///
/// let mut request = Request::new("model".parse()?, "Release it.".parse()?, "/home/me/project");
/// request.allow.push("Bash(git *)".parse()?);
/// request.deny.push("Bash(git tag *)".parse()?);
/// let rules = RequestRules::new(&request, "/home/me");
/// let allows = |text| rules.decide(&GateCall::new("Bash", vec![Operation::shell(text)])).allows();
/// assert!(allows("git fetch 2>&1 | tail -5"));
/// assert!(!allows("git -C . tag v1"));
/// # Ok::<(), longrein_core::Problem>(())
/// ```
#[derive(Debug, Clone)]
pub struct RequestRules {
    context: Context,
    vetoes: Vetoes,
    /// `None` where the CLI approves calls by itself.
    grants: Option<Grants>,
}

/// What a request lets a worker do.
#[derive(Debug, Clone)]
struct Grants {
    any_command: bool,
    commands: Vec<CommandPattern>,
    readable: Vec<PathPattern>,
    /// Besides the workspace.
    writable: Vec<PathPattern>,
    writes_workspace: bool,
    writes_temporary_files: bool,
    mcp_tools: Vec<String>,
    enabled: Vec<Capability>,
}

impl RequestRules {
    /// The rules of `request`, whose workspace is absolute, for a user whose home is `home`.
    pub fn new(request: &Request, home: impl Into<PathBuf>) -> Self {
        let context = Context::new(home, &request.workspace);
        let grants = Some(Grants::new(request, &context));
        Self { vetoes: Vetoes::new(request, &context), grants, context }
    }

    /// Keeps only the deny rules and protected paths, for a CLI that approves calls by itself.
    #[must_use]
    pub fn only_denying(self) -> Self {
        Self { grants: None, ..self }
    }

    /// Also approves every tool of these MCP servers.
    #[must_use]
    pub fn with_servers<'a>(mut self, names: impl IntoIterator<Item = &'a String>) -> Self {
        if let Some(grants) = &mut self.grants {
            grants.mcp_tools.extend(names.into_iter().cloned());
        }
        self
    }

    /// Also opens these paths, which are absolute globs, to the file tools.
    #[must_use]
    pub fn with_paths(mut self, paths: &[Mount]) -> Self {
        if let Some(grants) = &mut self.grants {
            for Mount { path, access, .. } in paths {
                let pattern = PathPattern::anchored(&path.to_string_lossy(), &self.context);
                grants.writable.extend((*access == Access::Writable).then(|| pattern.clone()));
                grants.readable.push(pattern);
            }
        }
        self
    }

    /// Takes it that the search tool of this name leaves out the files that may not be read.
    #[must_use]
    pub fn with_filtered_search(mut self, tool: &'static str) -> Self {
        self.vetoes.filtered_search = Some(tool);
        self
    }
}

impl Gate for RequestRules {
    fn decide(&self, call: &GateCall) -> GateDecision {
        let mut context = self.context.clone();
        context.cwd.extend(&call.cwd);
        if let Some(denial) = self.vetoes.check(call, &context) {
            return denial;
        }
        let needs = self.grants.as_ref().map(|grants| grants.lacking(call, &context));
        approval::decision(call, needs.unwrap_or_default())
    }
}

impl Grants {
    fn new(request: &Request, context: &Context) -> Self {
        let rules = |tool| request.allow.iter().filter(move |rule| rule.tool() == tool);
        let paths = |rule: &Rule| PathPattern::anchored(rule.pattern().unwrap_or("/"), context);
        let folder = |path: &PathBuf| PathPattern::folder(path);
        let (external, preset) = (&request.external, request.preset.is_some());

        let mut writable: Vec<_> = external.mount_rw.iter().map(folder).collect();
        if external.already_isolated {
            writable.extend(rules(RuleTool::Edit).map(paths));
        }
        let mut readable = writable.clone();
        readable.extend(external.mount_ro.iter().map(folder));
        readable.extend(rules(RuleTool::Read).map(paths));
        readable.extend(preset.then(|| PathPattern::folder(Path::new("/"))));
        Self {
            any_command: preset || rules(RuleTool::Bash).any(|rule| rule.pattern().is_none()),
            commands: rules(RuleTool::Bash)
                .filter_map(Rule::pattern)
                .map(CommandPattern::new)
                .collect(),
            readable,
            writable,
            writes_workspace: request.writes(),
            writes_temporary_files: preset,
            mcp_tools: rules(RuleTool::Mcp)
                .map(|rule| rule.pattern().unwrap_or("*").into())
                .collect(),
            enabled: request.enable.clone(),
        }
    }

    /// What the request would have to grant for `call` to run.
    fn lacking(&self, call: &GateCall, context: &Context) -> Vec<Need> {
        // An MCP tool's arguments are its server's affair.
        if let Some(Operation::Mcp { name }) = call.operations.first() {
            let approved = self.mcp_tools.iter().any(|pattern| names_tool(pattern, name));
            return Vec::from_iter((!approved).then(|| Need::Rule(format!("Mcp({name})"))));
        }
        let site = Site::new(context);
        let mut needs = Vec::new();
        for operation in &call.operations {
            match operation {
                Operation::Shell { .. } | Operation::Argv { .. } if self.any_command => {}
                Operation::Shell { command, cwd } => {
                    needs.extend(approval::of_script(self, &site, command, cwd.as_deref()));
                }
                Operation::Argv { argv, cwd } => {
                    let words = argv.iter().map(String::as_str);
                    match shlex::try_join(words) {
                        Ok(text) => {
                            needs.extend(approval::of_script(self, &site, &text, cwd.as_deref()))
                        }
                        Err(_) => needs.push(Need::AnyCommand),
                    }
                }
                Operation::Skill => needs.extend(self.to_use(Capability::Skills)),
                Operation::Subagent => needs.extend(self.to_use(Capability::Subagents)),
                Operation::Web { .. } => needs.extend(self.to_use(Capability::Web)),
                Operation::Unknown { .. } => {
                    needs.push(Need::Never(format!("No rule can approve the tool {}.", call.tool)));
                }
                _ => needs.extend(self.to_use_files(&call.tool, operation, &site)),
            }
        }
        needs
    }

    fn to_use(&self, capability: Capability) -> Option<Need> {
        (!self.enabled.contains(&capability)).then_some(Need::Enable(capability))
    }

    fn to_use_files(&self, tool: &str, operation: &Operation, site: &Site) -> Vec<Need> {
        let Some(call) = tool_call(tool, operation) else {
            return vec![Need::Never("This call's arguments cannot be read.".into())];
        };
        let mut needs = Vec::new();
        let problem = analyse(&call, site, &mut |event, _| match event {
            Event::File(place, Use::Read) => needs.extend(self.to_read(place, site)),
            Event::File(place, _) => needs.extend(self.to_write(place, site)),
            _ => {}
        });
        needs.extend(problem.map(|problem| Need::Never(problem.to_string())));
        needs
    }

    fn to_read(&self, place: &Place, site: &Site) -> Option<Need> {
        let granted = |pattern: &PathPattern| place.either(|path| pattern.covers(path));
        if site::within(&place.real, &site.folders().workspace) || self.readable.iter().any(granted)
        {
            return None;
        }
        let plain = place.real.starts_with('/') && !place.real.contains(['(', ')', '[', '{', '\0']);
        Some(Need::Rule(if plain { format!("Read({})", place.real) } else { "Read".into() }))
    }

    fn to_write(&self, place: &Place, site: &Site) -> Option<Need> {
        let path = &place.real;
        if site::within(path, &site.folders().workspace) {
            // With these a worker could make `git status`, which needs no rule, run any program.
            let steers_git =
                site::under(&path.to_ascii_lowercase(), ".git") || site::name(path) == "HEAD";
            return match self.writes_workspace {
                false => Some(Need::WritableWorkspace),
                true => (steers_git && !self.any_command).then_some(Need::AnyCommand),
            };
        }
        let granted = self.writable.iter().any(|pattern| pattern.covers(path))
            || self.writes_temporary_files && site.is_scratch(path);
        (!granted).then(|| Need::Mount(site::parent(path).into()))
    }
}

/// The operation as analysis takes it, if it runs something or touches files.
fn tool_call(tool: &str, operation: &Operation) -> Option<ToolCall> {
    Some(match operation.clone() {
        Operation::Shell { command, cwd } => ToolCall::Shell { command, cwd },
        Operation::Argv { argv, cwd } => ToolCall::Argv { argv, cwd },
        Operation::Read { path } | Operation::List { path } => ToolCall::Read { path },
        Operation::Write { path, content } => ToolCall::Write { path, content },
        Operation::Edit { path, old, new } => ToolCall::Edit { path, old, new },
        Operation::Patch { text } => ToolCall::Patch { text },
        Operation::Delete { path } => ToolCall::Delete { path },
        Operation::Unknown { paths } => ToolCall::Other { name: tool.into(), paths },
        _ => return None,
    })
}
