//! What is known about Warp, and how. Its binary needs an account, so nothing here is observed.

use std::time::Duration;

use longrein_core::{Claim, Grade, Profile, Risk, Sandbox};

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("warp", "Warp (Oz)");
    profile.binaries = &["warp-terminal", "oz"];
    profile.install = "see https://docs.warp.dev/agents/cli/oz-cli";
    profile.login = "set WARP_API_KEY, or run `warp-terminal login` (or `oz login`)";
    profile.versions = &["0.2026.10.07.08.29.stable_00"];
    profile.help_args = &["agent", "run", "--help"];
    profile.flags = &["--output-format", "--model", "--cwd", "--skill", "--no-snapshot"];
    profile.forbidden = &[
        "run-cloud",
        "--environment",
        "-e",
        "--conversation",
        "--harness",
        "--team",
        "--prompt",
        "--api-key",
    ];
    profile.sandboxes = &[Sandbox::External];
    profile.formats = &["json"];
    profile.variables = &["XDG_STATE_HOME", "XDG_CONFIG_HOME"];
    profile.keys = &["WARP_API_KEY"];
    profile.counts_tokens = false;
    profile.needs_claims = true;
    profile.needs_approval = true;
    // Nothing is printed while the model writes a response.
    profile.deadlines.start = Duration::from_secs(300);
    profile.deadlines.quiet = Duration::from_secs(300);
    profile.deadlines.stall = Duration::from_secs(900);
    profile.claims = CLAIMS;
    profile.risks = RISKS;
    profile
};

const DATE: &str = "2026-12-25";

const fn in_help(text: &'static str) -> Claim {
    Claim::new(Grade::Help, "warp-terminal agent run --help, 0.2026.10.07.08.29", DATE, text)
}

const fn in_source(file: &'static str, text: &'static str) -> Claim {
    Claim::new(Grade::Docs, file, DATE, text)
}

const DRIVER: &str = "warpdotdev/warp, app/src/ai/agent_sdk";
const OUTPUT: &str = "warpdotdev/warp, app/src/ai/agent_sdk/driver/output.rs";
const SKILLS: &str = "warpdotdev/warp, app/src/ai/skills/resolve_skill_spec.rs";

const CLAIMS: &[Claim] = &[
    in_help("Every flag that a plan holds exists."),
    in_help("No flag sets an effort, a sandbox or a permission."),
    in_source(SKILLS, "A skill given by path is the workspace's; by name, the user's would win."),
    in_source(DRIVER, "With no `--prompt`, the skill's trimmed body is the whole prompt."),
    in_source(DRIVER, "A prompt that starts with a slash command changes the mode."),
    in_source(OUTPUT, "Each line is an object with a `type`; `agent` lines hold the model's text."),
    in_source(OUTPUT, "No line ends the run or counts tokens, and tool lines have no ids."),
    in_source(DRIVER, "A response is printed when it is finished, and not before."),
    in_source(DRIVER, "A failure exits 1 with its message on standard error; TERM and INT exit 0."),
    in_source(
        "warpdotdev/warp, crates/warp_core/src/paths.rs",
        "On Linux, state and settings are in `warp-terminal` under the XDG folders.",
    ),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "unobserved",
        "The reader follows Warp's source and is tested against a fake. Read the evidence of \
         `longrein qualify warp` before you approve it.",
    ),
    Risk::new(
        "no-terminal-marker",
        "The worker's own report is the only sign that it finished, and a signal from someone \
         else after that report goes unnoticed. Add `--check` for a test that the worker cannot \
         talk its way past.",
    ),
    Risk::new(
        "everything-approved",
        "Warp runs any command that its profile does not deny, and has web search, subagents and \
         the network. Its commands can read `WARP_API_KEY` and change its state folder.",
    ),
    Risk::new(
        "unreported-tools",
        "Some tools print no line, and a long command's end may print none, so their failures \
         do not show.",
    ),
    Risk::new(
        "configuration-loads",
        "No flag shuts out the rules, skills, MCP servers or hooks of the workspace or the \
         account, and the result cannot name them. Whatever they start stays in the sandbox.",
    ),
    Risk::new(
        "conversation-uploaded",
        "The brief and every tool's output are stored by Warp's service. `--no-snapshot` stops \
         only the upload of the workspace.",
    ),
];
