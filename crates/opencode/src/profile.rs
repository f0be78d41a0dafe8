//! What is known about OpenCode, and how.

use longrein_core::{Capability, Claim, Grade, Package, Profile, Risk, Sandbox};

use crate::rehearsal::REHEARSING;

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("opencode", "OpenCode");
    profile.binaries = &["opencode"];
    profile.install = "npm install --global opencode-ai";
    profile.login = "run `opencode auth login`, or set the key of the model's service";
    profile.package =
        Some(Package::npm("opencode-ai", "1.19.5", "opencode-{os}-{arch}/bin/opencode"));
    profile.versions = &["1.19.5"];
    profile.help_args = &[];
    profile.forbidden = &["run", "--pure", "--auto"];
    profile.sandboxes = Sandbox::ALL;
    profile.formats = &[longrein_acp::FORMAT];
    profile.variables = &["XDG_CONFIG_HOME", "XDG_DATA_HOME"];
    profile.keys = &[
        "OPENCODE_API_KEY",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "XAI_API_KEY",
    ];
    profile.enables = &[Capability::Skills, Capability::Web];
    profile.takes_mcp_config = true;
    profile.hook_dialect = Some("opencode");
    profile.continues = true;
    profile.reports_cost = true;
    profile.rehearsing = Some(REHEARSING);
    profile.claims = CLAIMS;
    profile.risks = RISKS;
    profile
};

const fn rehearsed(text: &'static str) -> Claim {
    Claim::new(Grade::Rehearsed, "opencode 1.19.5", "2026-12-27", text)
}

const CLAIMS: &[Claim] = &[
    Claim::new(
        Grade::Docs,
        "bundled source, 1.19.5",
        "2026-12-27",
        "The login is `auth.json` in its data folder.",
    ),
    rehearsed("A plugin sees every tool call first, and the model reads the error that it throws."),
    rehearsed(
        "A plugin that does not load is skipped, so every tool is denied until the run's has loaded.",
    ),
    rehearsed(
        "A token limit and an empty reply end in `end_turn`; a plugin sees each finish reason.",
    ),
    rehearsed("After a cut stream it asks again at once, without end."),
    rehearsed("A non-zero exit, a command that timed out and an unknown tool are `completed`."),
    rehearsed("It imports a repository's plugins even with its project settings turned off."),
    rehearsed("Without its project settings it reads no `AGENTS.md`, so the plan names the file."),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "loopback-server",
        "While it runs, OpenCode serves its own API on loopback with no password. Any process of \
         the machine can reach the worker through it.",
    ),
    Risk::new(
        "user-plugins-load",
        "The plugins and custom tools in your own OpenCode folder load. Their tools pass the gate.",
    ),
    Risk::new(
        "temporary-folders-writable",
        "Outside the `external` sandbox, an approved command can write to `/tmp`, the run's \
         scratch folder and OpenCode's login. It also sees the API key.",
    ),
];
