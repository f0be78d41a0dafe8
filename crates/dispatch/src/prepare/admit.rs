//! Checks a request against a profile, and a plan against the binary, before anything starts.

use std::path::PathBuf;

use longrein_core::{
    External, LaunchPlan, Problem, Profile, Reason, Report, Request, Rule, RuleTool,
};

use crate::Installation;
use crate::machine::{admit_workspace, real};

/// Refuses what the profile does not offer, makes the paths real, and returns remarks.
pub(super) fn admit(profile: &Profile, request: &mut Request) -> Result<Vec<String>, Problem> {
    let id = profile.id;
    profile.model(request.model.as_str())?;
    admit_workspace(request)?;
    if !profile.sandboxes.contains(&request.sandbox) {
        let offered: Vec<_> = profile.sandboxes.iter().map(|mode| mode.name()).collect();
        let (asked, offered) = (request.sandbox, offered.join(" or "));
        let detail = format!("{id} has no {asked} sandbox; pass --sandbox {offered}");
        return Err(Problem::unsupported(detail));
    }
    if let Some(asked) = request.transport.filter(|asked| !profile.has_transport(*asked)) {
        return Err(Problem::unsupported(format!(
            "{id} has no {asked} transport; leave out --transport"
        )));
    }
    if let Some(effort) = &mut request.effort {
        effort.make_ascii_lowercase();
        if profile.efforts.is_empty() {
            return Err(Problem::unsupported(format!("{id} has no efforts; leave out --effort")));
        }
        if !profile.efforts.contains(&effort.as_str()) {
            let known = profile.efforts.join(", ");
            return Err(Problem::bad_request(format!(
                "{id} has no effort {effort:?}; use {known}"
            )));
        }
    }
    admit_tools(profile, request)?;
    if profile.needs_claims && matches!(request.report, Report::Schema(_)) {
        let detail =
            format!("{id} affirms success only with a report of claims; leave out --schema");
        return Err(Problem::unsupported(detail));
    }
    let limits = request.limits;
    let waits = [limits.start_timeout, limits.stall_timeout, limits.timeout, limits.check_timeout];
    if waits.into_iter().flatten().any(|wait| wait.is_zero()) {
        return Err(Problem::bad_request("a timeout of zero ends every run; give one like 90s"));
    }
    if request.checks.iter().any(|command| command.trim().is_empty() || command.contains('\0')) {
        return Err(Problem::bad_request("an empty --check would always pass; give a command"));
    }
    admit_proof(request)?;
    let edits = request.allow.iter().find(|rule| rule.tool() == RuleTool::Edit);
    let idle = edits.filter(|_| !request.writes());
    Ok(idle
        .map(|rule| format!("the rule {rule} cannot lift a read-only sandbox"))
        .into_iter()
        .collect())
}

pub(super) fn require_proof(profile: &Profile, request: &Request) -> Result<(), Problem> {
    if !profile.needs_proof || !request.checks.is_empty() || request.report != Report::Text {
        return Ok(());
    }
    Err(Problem::unsupported(format!(
        "{} can say that it has finished when it has not; add --check, --claims or --schema",
        profile.id
    )))
}

fn admit_tools(profile: &Profile, request: &mut Request) -> Result<(), Problem> {
    let id = profile.id;
    let asks = profile.hook_dialect.is_some() || profile.formats.contains(&"acp");
    if request.is_guarded() && !asks && request.preset.is_none() {
        return Err(Problem::unsupported(format!("{id} runs no hooks; leave out --guard")));
    }
    if let Some(what) = request.enable.iter().find(|what| !profile.enables.contains(what)) {
        let detail =
            format!("{id} has no {what} that the gate could watch; leave out --enable {what}");
        return Err(Problem::unsupported(detail));
    }
    if let Some(path) = &mut request.mcp_config {
        if !profile.takes_mcp_config {
            let detail =
                format!("{id} cannot be given MCP servers for one run; leave out --mcp-config");
            return Err(Problem::unsupported(detail));
        }
        *path = real(path, "the file of MCP servers", "--mcp-config")?;
    }
    // No rule lifts a sandbox, so the gate would deny what such a rule promises.
    let External { mount_rw, already_isolated, .. } = &request.external;
    let is_closed = |rule: &&Rule| {
        let path =
            rule.path(&request.workspace, "/~".as_ref()).filter(|_| rule.tool() == RuleTool::Edit);
        let in_home = rule.pattern().is_some_and(|glob| glob.starts_with("~/"));
        let is_open = |path: &PathBuf| {
            mount_rw.iter().chain([&request.workspace]).any(|at| path.starts_with(at))
        };
        path.is_some_and(|path| !is_open(&path)) && (!in_home || mount_rw.is_empty())
    };
    match request.allow.iter().find(is_closed) {
        Some(rule) if profile.gated && request.writes() && !already_isolated => {
            Err(rule
                .refusal(id, "it is outside the workspace; use --sandbox external --mount-rw PATH"))
        }
        _ => Ok(()),
    }
}

/// Refuses what could never hold, or would do nothing.
fn admit_proof(request: &Request) -> Result<(), Problem> {
    let in_place = request.own_repository.is_none();
    let detail = if request.expect_red && request.checks.is_empty() {
        "--expect-red needs a check that fails at first; pass --check"
    } else if request.require_changes && !request.writes() {
        "the workspace is read-only, so the worker cannot change it; let it write, or pass \
         --require-changes=false"
    } else if request.limits.max_repeats.is_some_and(|cap| cap < 2) {
        "a --max-repeats below 2 ends a run at its first call; give one like 10"
    } else if request.limits.max_tokens == Some(0) {
        "a --max-tokens of zero ends every run; give one like 500000"
    } else if request
        .setup
        .iter()
        .any(|command| command.trim().is_empty() || command.contains('\0'))
    {
        "an empty --setup does nothing; give a command"
    } else if in_place && (!request.copy.is_empty() || request.base.is_some()) {
        "--copy and --base are about a job's own repository; add --worktree"
    } else if in_place && !request.setup.is_empty() && !request.writes() {
        "--setup would write to a workspace that this run may only read; add --worktree"
    } else {
        return Ok(());
    };
    Err(Problem::bad_request(detail))
}

/// Refuses a plan with a flag that the profile does not allow or the binary does not list.
pub(super) fn vet(profile: &Profile, cli: &Installation, plan: &LaunchPlan) -> Result<(), Problem> {
    let mut missing = Vec::new();
    for arg in &plan.args {
        let is_flag = arg.starts_with('-') && !["-", "--"].contains(&arg.as_str());
        let word = if is_flag { arg.split('=').next().unwrap_or(arg) } else { arg };
        if profile.forbidden.contains(&word) || (is_flag && !profile.flags.contains(&word)) {
            let detail =
                format!("the profile of {} does not allow the argument {word}", profile.id);
            return Err(Problem::unsupported(detail));
        }
        let listed = profile.help_args.is_empty()
            || cli.flags.contains(word)
            || profile.subcommand_flags.contains(&word);
        if is_flag && !listed && !missing.contains(&word) {
            missing.push(word);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let (binary, missing) = (cli.binary.display(), missing.join(", "));
    let (name, known) = (profile.name, profile.versions.join(" or "));
    let detail = format!("the help of {binary} does not list {missing}; install {name} {known}");
    Err(Problem::new(Reason::BinaryUnusable, detail))
}

/// Why a version may run.
pub(crate) enum Admission {
    Approved,
    /// An earlier release's approval was extended to it.
    Carried {
        note: String,
    },
}
