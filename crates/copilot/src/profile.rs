//! What is known about GitHub Copilot CLI, and how.

use longrein_core::{Capability, Claim, Grade, Package, Profile, Risk, Sandbox};

use crate::FOLDER_VARIABLE;
use crate::rehearsal::REHEARSING;

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("copilot", "GitHub Copilot CLI");
    profile.binaries = &["copilot"];
    profile.install = "npm install --global @github/copilot";
    profile.login = "run `copilot login` or set COPILOT_GITHUB_TOKEN";
    profile.package =
        Some(Package::npm("@github/copilot", "1.0.102", "@github/copilot-{os}-{arch}/copilot"));
    profile.versions = &["1.0.102"];
    // Without the flag, a newer download would answer, and the bundled version would run.
    profile.version_args = &["--no-auto-update", "--version"];
    profile.help_args = &["--no-auto-update", "--help"];
    profile.flags = &[
        "--model",
        "--resume",
        "--session-id",
        "--reasoning-effort",
        "--output-format",
        "--no-ask-user",
        "--no-auto-update",
        "--no-remote-export",
        "--disable-builtin-mcps",
        "--available-tools",
        "--secret-env-vars",
    ];
    profile.forbidden = &[
        "-p",
        "--prompt",
        "--allow-all",
        "--allow-all-tools",
        "--allow-all-paths",
        "--allow-all-urls",
        "--yolo",
        "--trust-folder",
        "--autopilot",
    ];
    profile.sandboxes = Sandbox::ALL;
    profile.efforts = &["none", "minimal", "low", "medium", "high", "xhigh", "max"];
    profile.formats = &["json"];
    profile.variables = &[
        FOLDER_VARIABLE,
        "COPILOT_GH_HOST",
        "GH_HOST",
        "DBUS_SESSION_BUS_ADDRESS",
        "COPILOT_OFFLINE",
        "COPILOT_PROVIDER_BASE_URL",
        "COPILOT_PROVIDER_TYPE",
        "COPILOT_PROVIDER_WIRE_API",
        "COPILOT_PROVIDER_TRANSPORT",
        "COPILOT_PROVIDER_API_KEY_COMMAND",
        "COPILOT_PROVIDER_AZURE_API_VERSION",
        "COPILOT_PROVIDER_MODEL_ID",
        "COPILOT_PROVIDER_WIRE_MODEL",
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS",
        "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS",
        "COPILOT_PROVIDERS_CONFIG",
        "COPILOT_AUTO_TIER",
        "GH_CONFIG_DIR",
    ];
    profile.keys = &[
        "COPILOT_GITHUB_TOKEN",
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "COPILOT_PROVIDER_API_KEY",
        "COPILOT_PROVIDER_BEARER_TOKEN",
        "COPILOT_PROVIDER_HEADERS",
    ];
    profile.service = Some(crate::service::find);
    profile.auto_model = true;
    profile.continues = true;
    profile.hook_dialect = Some("copilot");
    profile.gated = true;
    profile.enables = &[Capability::Skills, Capability::Subagents, Capability::Web];
    profile.takes_mcp_config = true;
    profile.rehearsing = Some(REHEARSING);
    profile.claims = CLAIMS;
    profile.risks = RISKS;
    profile
};

const DATE: &str = "2026-12-25";

const fn rehearsed(text: &'static str) -> Claim {
    Claim::new(Grade::Rehearsed, "copilot 1.0.102", DATE, text)
}

const fn documented(source: &'static str, text: &'static str) -> Claim {
    Claim::new(Grade::Docs, source, DATE, text)
}

const CLAIMS: &[Claim] = &[
    Claim::new(Grade::Help, "copilot --help, 1.0.102", DATE, "Every flag and effort exists."),
    documented(
        "Copilot CLI docs, authentication",
        "A login is a token in the keyring or in `config.json`, which also names the account.",
    ),
    documented("copilot help environment, 1.0.102", "`--no-auto-update` runs the bundled version."),
    documented(
        "session-events.schema.json, 1.0.102",
        "Finish reasons use OpenAI's words for every model, and a response can come in chunks.",
    ),
    documented("the 1.0.102 package", "A rate limit states its wait only in words."),
    rehearsed("Standard input carries the brief as text, and whatever would prompt is denied."),
    rehearsed("Only the session's `events.jsonl` holds finish reasons and token counts."),
    rehearsed("After a token limit the last message holds only the end; the deltas hold the rest."),
    rehearsed("TERM, a content filter and a hook's answer all end in exit code 0."),
    rehearsed(
        "A private `COPILOT_HOME` drops saved approvals, trust, hooks and MCP servers. The \
         repository's instruction files still load.",
    ),
    rehearsed("A hook's allow stands in for every permission, the check on paths included."),
    rehearsed(
        "`proxyUrl` can be given as a proxy variable, and a key command and custom headers \
         reach an own provider.",
    ),
    rehearsed(
        "`--resume=ID` needs only `events.jsonl`, and first fails the calls that a kill left open.",
    ),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "temporary-folders-writable",
        "An approved command can write to `/tmp`, `/var/tmp` and the run's scratch folder, which \
         holds the session's log, and on the first run of a version to Copilot's unpacked copy.",
    ),
    Risk::new(
        "quiet-sandbox-denial",
        "A write that the sandbox refuses is recognised by the command's error message. A \
         command that hides the message counts as having run.",
    ),
    Risk::new(
        "login-is-copied",
        "A token kept in `config.json` is copied for the run, so one that Copilot renews there is \
         not saved. The keyring and tokens in variables are not affected.",
    ),
    Risk::new(
        "managed-settings-apply",
        "Settings and hooks that an organisation deploys still apply.",
    ),
];
