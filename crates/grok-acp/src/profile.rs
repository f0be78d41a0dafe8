//! What is known about Grok Build, and how.

use std::time::Duration;

use longrein_core::{Capability, Claim, Grade, Package, Profile, Risk, Sandbox};

use crate::FOLDER_VARIABLE;
use crate::rehearsal::REHEARSING;

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("grok", "Grok Build");
    profile.binaries = &["grok"];
    profile.install = "npm install --global @xai-official/grok";
    profile.login = "run `grok login` or set XAI_API_KEY";
    profile.package = Some(Package::npm(
        "@xai-official/grok",
        "1.0.41",
        "@xai-official/grok-{os}-{arch}/bin/grok.br",
    ));
    profile.versions = &["1.0.41"];
    profile.flags = &[
        "--prompt-file",
        "--verbatim",
        "-m",
        "--reasoning-effort",
        "--permission-mode",
        "--sandbox",
        "--cwd",
        "--output-format",
        "--no-subagents",
        "--no-plan",
        "--no-alt-screen",
        "--disable-web-search",
        "--tools",
        "--disallowed-tools",
        "--allow",
        "--deny",
        "--json-schema",
        "--session-id",
        "--resume",
        "--no-leader",
    ];
    profile.subcommand_flags = &["--no-leader"];
    profile.forbidden = &[
        "-p",
        "--single",
        "--prompt-json",
        "--always-approve",
        "--yolo",
        "--trust",
        "--no-ask-user",
        "bypassPermissions",
        "off",
        "devbox",
    ];
    profile.sandboxes = Sandbox::ALL;
    profile.efforts = &["none", "minimal", "low", "medium", "high", "xhigh", "max"];
    profile.formats = &["streaming-json", "json", longrein_acp::FORMAT];
    profile.variables = &[
        FOLDER_VARIABLE,
        "GROK_EXTRA_CA_BUNDLE",
        "GROK_CLI_CHAT_PROXY_BASE_URL",
        "GROK_MODELS_BASE_URL",
        "GROK_MODELS_LIST_URL",
        "GROK_XAI_API_BASE_URL",
        "GROK_MANAGED_CONFIG_URL",
        "GROK_OIDC_ISSUER",
        "GROK_OIDC_CLIENT_ID",
        "GROK_OIDC_AUDIENCE",
        "GROK_OIDC_SCOPES",
        "GROK_AUTH_PROVIDER_COMMAND",
        "GROK_AUTH_PROVIDER_LABEL",
        "GROK_AUTH_TOKEN_TTL",
        "GROK_DISABLE_API_KEY_AUTH",
    ];
    profile.keys = &["XAI_API_KEY", "GROK_CODE_XAI_API_KEY", "GROK_DEPLOYMENT_KEY"];
    // Grok waits 600 s for a model, and prints nothing while a call's arguments stream.
    profile.deadlines.stall = Duration::from_secs(660);
    profile.service = Some(crate::service::find);
    profile.hook_dialect = Some("grok");
    profile.enables = &[Capability::Skills, Capability::Subagents, Capability::Web];
    profile.takes_mcp_config = true;
    profile.continues = true;
    profile.structured_output = true;
    profile.rehearsing = Some(REHEARSING);
    profile.claims = CLAIMS;
    profile.risks = RISKS;
    profile
};

const DATE: &str = "2026-12-25";

const fn rehearsed(text: &'static str) -> Claim {
    Claim::new(Grade::Rehearsed, "grok 1.0.41", DATE, text)
}

const fn documented(page: &'static str, text: &'static str) -> Claim {
    Claim::new(Grade::Docs, page, DATE, text)
}

const CLAIMS: &[Claim] = &[
    Claim::new(Grade::Help, "grok --help, 1.0.41", DATE, "Every flag that a plan holds exists."),
    documented("user guide 1.0.41, headless mode", "Efforts run from `none` to `max`."),
    documented("user guide 1.0.41, headless mode", "`input_tokens` leaves out cached tokens."),
    documented("user guide 1.0.41, headless mode", "`GROK_DISABLE_AUTOUPDATER` stops updates."),
    documented(
        "user guide 1.0.41, authentication",
        "The login lives in `GROK_HOME`, which a run keeps; `XAI_API_KEY` also signs in.",
    ),
    rehearsed("A `usage` line closes each response; a cut stream leaves it out or empty."),
    rehearsed(
        "After a dropped connection the retry's text follows the lost text unmarked; the \
         session's `chat_history.jsonl` holds the real answer.",
    ),
    rehearsed("Failed, denied and unapproved tools all end in exit code 0."),
    rehearsed("A leading `/` runs a command, and `@path` attaches a file despite any rule."),
    rehearsed("With `--verbatim`, a brief in a `.md` file reaches the model whole."),
    rehearsed("`--tools` and `--disallowed-tools Agent` leave only file, shell and MCP tools."),
    rehearsed(
        "Allow rules widen `dontAsk` from Claude's settings, Grok's `config.toml`, remembered \
         grants and a trusted project; so does `sandbox.auto_allow_bash`.",
    ),
    rehearsed("An untrusted project's instruction files, hooks and MCP servers do not load."),
    rehearsed("The `read-only` sandbox allows writes under the temporary folders."),
    rehearsed("Headless, no rule approves a command that redirects, substitutes or uses `&`."),
    rehearsed("Over ACP, a client's hook sees every call first, a subagent's too."),
    rehearsed("`grok agent` takes its tools from the session's `agentProfile`, not from flags."),
    rehearsed(
        "`GROK_MODELS_BASE_URL` moves the model's requests, and a model's `env_key` outranks \
         `XAI_API_KEY`.",
    ),
    rehearsed("A session continues from its history and summary, in its first folder and sandbox."),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "mcp-servers-load",
        "No flag turns off the user's MCP servers. They start and the result names them; \
         calling one needs an `Mcp(...)` rule.",
    ),
    Risk::new(
        "unruled-reads",
        "Headless, Grok reads any file and runs its list of read-only commands (`ls`, `cat`, `git log`) \
         with no rule. Use `--deny` or `--sandbox external` to narrow that.",
    ),
    Risk::new(
        "temporary-folders-writable",
        "An approved command can write to `/tmp`, `/var/tmp` and `GROK_HOME` with no preset.",
    ),
    Risk::new(
        "quiet-sandbox-denial",
        "A write that the sandbox refuses is recognised by the command's error message. A \
         command that hides the message counts as having run.",
    ),
    Risk::new(
        "retry-joins-text",
        "After a dropped connection, only the session history shows where the answer starts. \
         `judge` without `--witness`, or a Grok without `--session-id`, cannot see that.",
    ),
    Risk::new(
        "managed-rules-apply",
        "Allow rules that an organisation deploys (`managed_config.toml`, `requirements.toml`, \
         `/etc`) still apply.",
    ),
];
