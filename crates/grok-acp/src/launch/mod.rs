//! From a request to Grok's command line.

mod acp;
mod brief;
mod grants;
mod machine;
mod rules;
mod settings;
mod survey;

use std::path::Path;

use longrein_core::{
    Access, ConversationFiles, HostFacts, LaunchPlan, Mount, Probe, Problem, Reason, Request,
    Staged,
};

pub(crate) use rules::UNRULED_WRITES;
use survey::Survey;

/// Grok's internal names for the tools to keep. One unknown name voids the whole list, so the
/// reader checks what is really on offer.
const TOOLS: &str = "read_file,grep,list_dir,search_replace,run_terminal_cmd,write";

/// Where Grok's `read-only` sandbox still allows writes.
const TEMPORARY: [&str; 5] = ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var"];

pub(crate) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut probes = Survey::new(request, host).probes();
    probes.extend(brief::probes(request, host));
    probes
}

pub(crate) fn plan(request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.set("GROK_DISABLE_AUTOUPDATER", 1);
    plan.set("GROK_SANDBOX_AUTO_ALLOW_BASH", 0);
    let adds_tools = !request.enable.is_empty() || request.mcp_config.is_some();
    if longrein_acp::is_chosen(request) || (adds_tools && request.transport.is_none()) {
        return acp::plan(request, host, plan);
    }
    if adds_tools {
        let detail = "grok takes --enable and --mcp-config only over ACP; leave out --transport";
        return Err(Problem::unsupported(detail));
    }
    if !host.nested_sandbox {
        return Err(Problem::new(
            Reason::SandboxUnavailable,
            "Grok's own sandbox cannot start here; pass --sandbox external --transport acp",
        ));
    }
    let survey = Survey::new(request, host);

    // The name matters: Grok parses a `.json` file as content blocks.
    let brief = host.scratch.join("brief.md");
    plan.push(["--prompt-file", &brief.to_string_lossy(), "--verbatim"]);
    let contents = brief::as_plain_text(request, host, &mut plan.notes);
    plan.files.push(Staged::File { path: brief, contents });

    plan.push(["-m", request.model.as_str()]);
    if let Some(effort) = &request.effort {
        plan.push(["--reasoning-effort", effort]);
    }
    plan.push(["--permission-mode", "dontAsk"]);
    let (grok_home, sandbox) = settings::confine(request, &survey, &mut plan)?;
    plan.push(["--sandbox", &sandbox]);
    plan.push(["--cwd", &request.workspace.to_string_lossy()]);
    plan.push(["--output-format", "streaming-json"]);
    plan.push(["--no-subagents", "--no-plan", "--no-alt-screen", "--disable-web-search"]);
    plan.push(["--tools", TOOLS, "--disallowed-tools", "Agent"]);
    rules::translate(request, &mut plan)?;
    if let Some(schema) = &host.schema {
        plan.push(["--json-schema", schema]);
    }

    if host.flags.contains("--session-id") {
        let session = host.conversation_id();
        plan.witnesses.push(grok_home.join("sessions/*").join(&session).join("chat_history.jsonl"));
        plan.push([if host.resume.is_some() { "--resume" } else { "--session-id" }, &session]);
        plan.conversation = Some(conversation(&grok_home).named(session));
    }
    close_temporary_workspace(request, host, &grok_home, &mut plan);
    Ok(plan)
}

fn close_temporary_workspace(
    request: &Request,
    host: &HostFacts,
    grok_home: &Path,
    plan: &mut LaunchPlan,
) {
    let is_within = |folder: &str| request.workspace.starts_with(folder);
    let exposed = TEMPORARY.into_iter().any(is_within)
        || host.env.get("TMPDIR").is_some_and(|folder| is_within(folder))
        || request.workspace.starts_with(grok_home);
    if exposed && !request.writes() {
        plan.restrictions.insert(0, Mount::new(&request.workspace, Access::ReadOnly));
        let own: [&Path; 2] = [grok_home, &host.scratch];
        let inside = own.into_iter().filter(|path| path.starts_with(&request.workspace));
        plan.restrictions.splice(1..1, inside.map(|path| Mount::new(path, Access::Writable)));
    }
}

/// Whether a launch chose this session id. Ours are UUIDs of version 8, and Grok's of version 7.
pub(crate) fn is_our_session(id: &str) -> bool {
    id.len() == 36 && id.get(13..15) == Some("-8")
}

fn conversation(grok_home: &Path) -> ConversationFiles {
    let names = ["chat_history.jsonl", "summary.json", "updates.jsonl"];
    ConversationFiles::new(
        grok_home.join("sessions"),
        names.map(|name| format!("*/{{session}}/{name}")),
    )
}
