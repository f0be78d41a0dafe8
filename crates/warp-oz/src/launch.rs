//! From a request to Warp's command line, and the skill that carries the brief.
//!
//! Warp reads a prompt only from its arguments, which every user of the machine can see, or from
//! a skill in the workspace.

use longrein_core::{
    Access, Brief, HostFacts, InvocationId, LaunchPlan, Mount, Problem, Report, Request, Sandbox,
    Staged,
};

const MAX_NAME: usize = 63;

/// A brief in the form of a Warp skill.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skill {
    /// The prefix and the run's id.
    pub name: String,
    /// Where the file goes, from the workspace.
    pub path: String,
    /// The file's text.
    pub contents: String,
}

impl Skill {
    pub(crate) fn new(prefix: &str, id: &InvocationId, brief: &Brief) -> Result<Self, Problem> {
        let name = format!("{prefix}{id}");
        if name.len() > MAX_NAME {
            return Err(Problem::bad_request(format!(
                "the skill name {name} is over {MAX_NAME} characters; use a run id of at most {}",
                MAX_NAME - prefix.len()
            )));
        }
        // The body becomes the prompt, so its first line keeps a brief that starts with `/plan`
        // from being a command. Other runs in this workspace see only the description.
        let contents = format!(
            "---\nname: \"{name}\"\n\
             description: The brief of one unattended run. No other task has a use for it.\n\
             ---\nCarry out this brief.\n\n{brief}\n"
        );
        Ok(Self { path: format!(".agents/skills/{name}/SKILL.md"), name, contents })
    }
}

pub(crate) fn check_prefix(prefix: &str) -> Result<(), Problem> {
    if prefix.len() < MAX_NAME && prefix.parse::<InvocationId>().is_ok() {
        return Ok(());
    }
    Err(Problem::bad_request(format!(
        "{prefix:?} is no skill prefix; use 1 to {} lowercase letters, digits and hyphens, \
         starting with a letter or digit",
        MAX_NAME - 1
    )))
}

pub(crate) fn plan(
    request: &Request,
    host: &HostFacts,
    skill: Skill,
) -> Result<LaunchPlan, Problem> {
    refuse(request)?;
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.push(["agent", "run", "--output-format", "json", "--model", request.model.as_str()]);
    plan.push(["--cwd", &request.workspace.to_string_lossy()]);
    // By path: a name would be looked up in the home folder first.
    plan.push(["--skill", &skill.path, "--no-snapshot"]);
    let path = request.workspace.join(skill.path);
    plan.files.push(Staged::File { path, contents: skill.contents });

    plan.pty = true;
    let own = |variable, default| host.folder(variable, default).join("warp-terminal");
    plan.needs.push(Mount::new(own("XDG_STATE_HOME", ".local/state"), Access::Writable));
    plan.needs.push(Mount::new(own("XDG_CONFIG_HOME", ".config"), Access::ReadOnly));
    Ok(plan)
}

fn refuse(request: &Request) -> Result<(), Problem> {
    let refusals = [
        (
            request.sandbox != Sandbox::External,
            "Warp has no sandbox; use --sandbox external, with --read-only-workspace to forbid writes",
        ),
        (request.effort.is_some(), "Warp has no setting for effort; leave out --effort"),
        (
            !request.allow.is_empty() || !request.deny.is_empty(),
            "Warp takes no rules; leave out --allow and --deny",
        ),
        (request.guard.is_some(), "Warp cannot be given a hook; leave out --guard"),
        (request.rehearse.is_some(), "Warp talks only to its own service; leave out --rehearse"),
        (
            matches!(request.report, Report::Schema(_)),
            "Warp's answer is always a report of claims; leave out --schema",
        ),
        (
            request.model.as_str().to_ascii_lowercase().starts_with("auto-"),
            "an `auto-` model lets Warp choose; name one from `warp-terminal model list`",
        ),
    ];
    match refusals.into_iter().find(|(applies, _)| *applies) {
        Some((_, detail)) => Err(Problem::unsupported(detail)),
        None => Ok(()),
    }
}
