//! What is known about Codex, and how.

use std::time::Duration;

use longrein_core::{Capability, Claim, Grade, Package, Profile, Risk, Sandbox};

use crate::FOLDER_VARIABLE;
use crate::rehearsal::REHEARSING;

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("codex", "Codex");
    profile.binaries = &["codex"];
    profile.install = "npm install --global @openai/codex";
    profile.login = "run `codex login` or set CODEX_API_KEY";
    profile.package = Some(Package::npm("@openai/codex", "0.177.3", "@openai/codex/bin/codex.js"));
    profile.versions = &["0.177.3"];
    profile.help_args = &["exec", "--help"];
    profile.flags = &[
        "--json",
        "-m",
        "-s",
        "-C",
        "-c",
        "--add-dir",
        "--enable",
        "--disable",
        "--skip-git-repo-check",
        "--ignore-user-config",
        "--ignore-rules",
        "--output-schema",
    ];
    profile.forbidden = &[
        "--dangerously-bypass-approvals-and-sandbox",
        "--dangerously-bypass-hook-trust",
        "--approve-for-me",
        "--yolo",
        "--trust",
        "--ephemeral",
        "--cloud",
    ];
    profile.sandboxes = Sandbox::ALL;
    profile.efforts = &["none", "minimal", "low", "medium", "high", "xhigh", "max"];
    profile.formats = &["json"];
    profile.variables = &[
        FOLDER_VARIABLE,
        "CODEX_SQLITE_HOME",
        "CODEX_CA_CERTIFICATE",
        "CODEX_OSS_BASE_URL",
        "CODEX_OSS_PORT",
        "OPENAI_BASE_URL",
        "OPENAI_ORGANIZATION",
        "OPENAI_PROJECT",
        "OPENAI_FEDERATION_RULE_ID",
        "OPENAI_IDENTITY_TOKEN_FILE",
    ];
    profile.keys = &["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"];
    // Codex counts characters, of which this many bytes cannot hold more.
    profile.max_brief_bytes = 1 << 20;
    profile.service = Some(crate::service::find);
    profile.plants = &[".agents", ".aws", ".codex", ".git"];
    profile.hook_dialect = Some("codex");
    profile.gated = true;
    profile.enables = &[Capability::Skills, Capability::Subagents];
    profile.takes_mcp_config = true;
    profile.continues = true;
    profile.structured_output = true;
    // Nothing is printed until a message is whole, however long the model reasons.
    profile.deadlines.stall = Duration::from_secs(900);
    profile.rehearsing = Some(REHEARSING);
    profile.claims = CLAIMS;
    profile.risks = RISKS;
    profile
};

const DATE: &str = "2026-12-25";

const fn rehearsed(text: &'static str) -> Claim {
    Claim::new(Grade::Rehearsed, "codex 0.177.3", DATE, text)
}

const fn documented(text: &'static str) -> Claim {
    Claim::new(Grade::Docs, "openai/codex, source", DATE, text)
}

const fn helped(text: &'static str) -> Claim {
    Claim::new(Grade::Help, "codex exec --help, 0.177.3", DATE, text)
}

const CLAIMS: &[Claim] = &[
    helped("Every flag that a plan holds exists; `-c` is deprecated but has no successor."),
    helped(
        "With `--ignore-user-config` the login in `CODEX_HOME`, which a run keeps, still works.",
    ),
    documented("`input_tokens` includes cached tokens, and `output_tokens` includes reasoning."),
    documented("At a usage limit the session file holds the time at which each window resets."),
    documented("`check_for_update_on_startup=false` stops the check for updates."),
    rehearsed("A tool call that is rejected prints no event, only a line on standard error."),
    rehearsed(
        "A quick command that the sandbox denies prints nothing. `PostToolUse` sees its output, \
         and so does the session file unless a script drops it.",
    ),
    rehearsed("An `exec` script that throws shows only in the session file."),
    rehearsed("An empty reply, a refusal and a blocked prompt all end in `turn.completed`."),
    rehearsed("An `error` event that starts with `Reconnecting` announces a retry."),
    rehearsed("`PreToolUse` sees each command and patch, also from a script or a subagent."),
    rehearsed("A hook runs only if `hooks.state` holds its hash under its file's path."),
    rehearsed("Without `unified_exec_tty` no command has a terminal for unhooked typing."),
    rehearsed(
        "`--ignore-user-config` and `--ignore-rules` shut out writable roots, MCP servers, allow \
         rules and the project's `.codex`; `AGENTS.md` and `hooks.json` still load.",
    ),
    rehearsed("A leading `/` and `@path` in the brief reach the model as typed."),
    rehearsed("Codex's sandbox works inside longrein's."),
    rehearsed(
        "A provider's `env_key` and `env_http_headers`, and `auth.json`, work with \
         `--ignore-user-config`.",
    ),
    rehearsed(
        "`exec resume` needs only the session file, and starts afresh for an id that is no UUID.",
    ),
    Claim::new(
        Grade::Rehearsed,
        "codex 0.177.3",
        "2026-12-31",
        "`app-server` with no input makes the databases and exits, and `exec` works on a copy.",
    ),
    rehearsed("The session file counts each response; `turn.completed` counts the whole thread."),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "unruled-reads",
        "An approved command can read any file; `--sandbox external` hides the home folder.",
    ),
    Risk::new(
        "rules-see-text",
        "The model can name the shell that runs a command, and the gate is not told which. The \
         sandbox holds either way.",
    ),
    Risk::new(
        "quiet-sandbox-denial",
        "A write that the sandbox refuses is recognised by the command's error message. A \
         command that hides the message, or is refused the network, counts as run.",
    ),
    Risk::new(
        "shared-login",
        "Runs at the same time share one stored login. If two renew it at once, one may be \
         signed out; for a large batch, set `CODEX_API_KEY`.",
    ),
    Risk::new(
        "managed-settings-apply",
        "Settings that an organisation deploys (`/etc/codex`) still apply, with their MCP \
         servers. If they turn hooks off, a run ends after its first tool call.",
    ),
];
