//! What is known about Claude Code, and how.

use longrein_core::{Capability, Claim, Grade, Package, Profile, Risk, Sandbox};

use crate::FOLDER_VARIABLE;
use crate::rehearsal::REHEARSING;

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("claude-code", "Claude Code");
    profile.binaries = &["claude"];
    profile.install = "npm install --global @anthropic-ai/claude-code";
    profile.login = "run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN";
    profile.package = Some(Package::npm(
        "@anthropic-ai/claude-code",
        "2.1.358",
        "@anthropic-ai/claude-code-{os}-{arch}/claude",
    ));
    profile.versions = &["2.1.358"];
    profile.flags = &[
        "--print",
        "--input-format",
        "--output-format",
        "--verbose",
        "--include-partial-messages",
        "--model",
        "--effort",
        "--permission-mode",
        "--permission-prompts",
        "--resume",
        "--max-budget-usd",
        "--disable-slash-commands",
        "--setting-sources",
        "--settings",
        "--strict-mcp-config",
        "--mcp-config",
        "--tools",
        "--add-dir",
        "--plugin-dir",
        "--json-schema",
    ];
    profile.forbidden = &[
        "--dangerously-skip-permissions",
        "--allow-dangerously-skip-permissions",
        "--bare",
        "--safe-mode",
        "--fallback-model",
        "bypassPermissions",
        "acceptEdits",
        "auto",
    ];
    profile.sandboxes = Sandbox::ALL;
    profile.efforts = &["low", "medium", "high", "xhigh", "max"];
    profile.formats = &["stream-json"];
    profile.variables = &[
        FOLDER_VARIABLE,
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_BETAS",
        "ANTHROPIC_CONFIG_DIR",
        "ANTHROPIC_PROFILE",
        "ANTHROPIC_FEDERATION_RULE_ID",
        "ANTHROPIC_IDENTITY_TOKEN_FILE",
        "ANTHROPIC_ORGANIZATION_ID",
        "ANTHROPIC_SERVICE_ACCOUNT_ID",
        "ANTHROPIC_WORKSPACE_ID",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
        "CLAUDE_CODE_USE_MANTLE",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_GATEWAY",
        "CLAUDE_CODE_CERT_STORE",
        "CLAUDE_CODE_CLIENT_CERT",
        "CLAUDE_CODE_CLIENT_KEY",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
    ];
    profile.keys = &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_IDENTITY_TOKEN",
        "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
    ];
    profile.plants = PLANTS;
    profile.service = Some(crate::service::find);
    profile.hook_dialect = Some("claude-code");
    profile.gated = true;
    profile.filtered_search = Some("Grep");
    profile.enables = Capability::ALL;
    profile.takes_mcp_config = true;
    profile.continues = true;
    profile.reports_cost = true;
    profile.structured_output = true;
    profile.rehearsing = Some(REHEARSING);
    profile.claims = CLAIMS;
    profile.risks = RISKS;
    profile
};

const PLANTS: &[&str] = &[
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
    ".claude",
    ".claude/.cc-writes",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/launch.json",
    ".claude/loop.md",
    ".claude/output-styles",
    ".claude/routines",
    ".claude/rules",
    ".claude/scheduled_tasks.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".claude/workflows",
    ".git/NOTES_MERGE_WORKTREE",
    ".git/config.lock",
    ".git/config.worktree",
    ".git/glab-cli",
    ".git/hooks",
    ".git/info",
    ".git/info/.claude-sandbox-noreplace",
    ".git/lfs",
    ".git/lfs/.claude-sandbox-noreplace",
    ".git/lfs/tmp",
    ".git/lfs/tmp/.claude-sandbox-noreplace",
    ".git/objects/info/.claude-sandbox-noreplace",
    ".git/objects/info/alternates",
    ".git/objects/info/commit-graphs",
    ".git/objects/info/commit-graphs/.claude-sandbox-noreplace",
    ".git/remotes",
    ".git/worktrees",
];

const DATE: &str = "2026-12-25";

const fn rehearsed(text: &'static str) -> Claim {
    Claim::new(Grade::Rehearsed, "claude 2.1.358", DATE, text)
}

const fn documented(page: &'static str, text: &'static str) -> Claim {
    Claim::new(Grade::Docs, page, DATE, text)
}

const CLAIMS: &[Claim] = &[
    Claim::new(Grade::Help, "claude --help, 2.1.358", DATE, "Every flag and effort exists."),
    documented(
        "Claude Code docs, authentication",
        "A subscription login lives in `CLAUDE_CONFIG_DIR` or the keychain, which a run keeps. \
         `apiKeyHelper` and cloud providers are set up in the user's settings.",
    ),
    documented("Claude Code docs, environment variables", "`DISABLE_AUTOUPDATER` stops updates."),
    documented("Claude API docs, prompt caching", "`input_tokens` leaves out cached tokens."),
    documented(
        "Agent SDK reference, SDKRateLimitEvent",
        "A subscription's limit comes as a `rate_limit_event`, with `resetsAt` in Unix seconds.",
    ),
    rehearsed("`subtype` is `success` and the exit code 0 for many runs that did not finish."),
    rehearsed("After a token limit or a cut the model resumes, and `result` holds only the end."),
    rehearsed("A message marked `client_composed` runs no slash command and attaches no `@path`."),
    rehearsed(
        "An empty `--setting-sources` shuts out the user's and the repository's allow rules, \
         hooks and variables. Hooks in `--settings` still run.",
    ),
    rehearsed("`CLAUDE.md` and `.claude/rules` then load only from folders given to `--add-dir`."),
    rehearsed("`--tools` removes subagents and the web; `--strict-mcp-config` removes servers."),
    rehearsed(
        "The sandbox confines commands, refuses to start without bubblewrap and socat, and shows \
         commands placeholder files in the workspace.",
    ),
    rehearsed(
        "Under `dontAsk`, a hook's allow approves a call that no rule does, a subagent's too.",
    ),
    rehearsed(
        "A cloud's switch outranks a key. Its variables, `apiKeyHelper`, a stored login and \
         custom headers work with no settings source.",
    ),
    rehearsed(
        "`--resume` needs only the session's file, and its result counts the earlier turns too.",
    ),
    rehearsed(
        "A response's output is counted only in its `message_delta`; `--max-budget-usd` acts \
         per turn.",
    ),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "unruled-reads",
        "An approved command can read any file; `--sandbox external` hides the home folder.",
    ),
    Risk::new(
        "key-visible-to-commands",
        "With no preset, a command inherits `ANTHROPIC_API_KEY` and the other keys, has the network, \
         and can list the machine's processes.",
    ),
    Risk::new(
        "quiet-sandbox-denial",
        "A write that the sandbox refuses is recognised by the command's error message. A \
         command that hides the message counts as having run.",
    ),
    Risk::new(
        "skills-bring-hooks",
        "Under `--enable skills`, a skill's header can name hooks, which are no tool calls and do \
         not pass the gate. With a repository that you do not trust, use a preset.",
    ),
    Risk::new(
        "managed-settings-apply",
        "Rules and hooks that an organisation deploys as managed settings still apply.",
    ),
];
