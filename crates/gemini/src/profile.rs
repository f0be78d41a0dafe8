//! What is known about Gemini CLI, and how.

use longrein_core::{Capability, Claim, Grade, Package, Profile, Risk, Sandbox};

use crate::rehearsal::REHEARSING;
use crate::service;

pub(crate) static PROFILE: Profile = {
    let mut profile = Profile::new("gemini", "Gemini CLI");
    profile.binaries = &["gemini"];
    profile.install = "npm install --global @google/gemini-cli";
    profile.login =
        "set GEMINI_API_KEY, or start `gemini` and choose Vertex AI or a company account";
    profile.package =
        Some(Package::npm("@google/gemini-cli", "0.72.0", "@google/gemini-cli/bundle/gemini.js"));
    profile.versions = &["0.72.0"];
    profile.flags = &[
        "-m",
        "-o",
        "--resume",
        "--acp",
        "--approval-mode",
        "--admin-policy",
        "--skip-trust",
        "--allowed-mcp-server-names",
        "-e",
    ];
    profile.forbidden = &["-p", "--prompt", "-y", "--yolo", "yolo", "auto_edit", "plan"];
    profile.sandboxes = Sandbox::ALL;
    profile.efforts = &["low", "medium", "high"];
    profile.formats = &["stream-json", longrein_acp::FORMAT];
    profile.variables = service::VARIABLES;
    profile.keys = service::KEYS;
    // Past its estimate of a million tokens, at four bytes each, Gemini calls no model.
    profile.max_brief_bytes = 3 << 20;
    profile.service = Some(service::find);
    profile.continues = true;
    profile.hook_dialect = Some("gemini");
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
    Claim::new(Grade::Rehearsed, "gemini 0.72.0", DATE, text)
}

const fn documented(page: &'static str, text: &'static str) -> Claim {
    Claim::new(Grade::Docs, page, DATE, text)
}

const SOURCE: &str = "bundled source, 0.72.0";

const CLAIMS: &[Claim] = &[
    Claim::new(Grade::Help, "gemini --help, 0.72.0", DATE, "Every flag that a plan holds exists."),
    documented(
        SOURCE,
        "A login is read through a link to `oauth_creds.json` or `gemini-credentials.json`. A \
         renewal replaces the first link, so the user's file keeps its refresh token.",
    ),
    documented(SOURCE, "Before the folder is trusted, a `.env` yields only keys and the project."),
    documented(SOURCE, "`input_tokens` includes cached tokens; thoughts are only in the total."),
    documented(SOURCE, "`general.enableAutoUpdate: false` stops updates."),
    documented("policy engine, 0.72.0", "Any system policy voids `--admin-policy`."),
    documented(
        "Gemini API, OpenAI compatibility",
        "The efforts stand for 1,024, 8,192 and 24,576 thinking tokens on Gemini 2.5.",
    ),
    rehearsed("A token limit, a filter, a cut after a tool and an empty reply end in `success`."),
    rehearsed("`BeforeModel` fires for each attempt, and `AfterModel` sees each finish reason."),
    rehearsed("A retry's text follows the lost text unmarked."),
    rehearsed("A command's exit code is in `AfterTool`, and in the stream only without output."),
    rehearsed("The admin policy beats the user's settings and keeps plan mode from the model."),
    rehearsed(
        "`--skip-trust` leaves a repository's settings unread and loads its `GEMINI.md`; with \
         `useExternal` and `ignoreLocalEnv` no `.env` of the repository's loads either.",
    ),
    rehearsed(
        "Over ACP no tool hook fires, and a rule with a pattern makes it ask about `ls` too.",
    ),
    rehearsed("A leading space disarms a slash command, and a backslash an `@path`."),
    rehearsed("An allowed command can write anywhere, so longrein's sandbox encloses the run."),
    rehearsed(
        "Over ACP only `selectedType` chooses how to sign in. Gemini exits before a full pipe \
         has drained.",
    ),
    rehearsed(
        "`--resume` takes a UUID. The chat's log repeats a message, with its tokens, as it changes.",
    ),
];

const RISKS: &[Risk] = &[
    Risk::new(
        "own-denials",
        "Headless, whatever the rules say, Gemini's edit tools refuse build files (`Cargo.toml`, \
         `package.json`, `Makefile`), and it refuses a command whose risky arguments came from \
         a tool's output. The run fails with `tool_denied`.",
    ),
    Risk::new(
        "temporary-folders-writable",
        "An approved command can write to `/tmp` and the run's scratch folder, which \
         holds the witness, in every mode. With no preset it sees the API key.",
    ),
    Risk::new(
        "quiet-sandbox-denial",
        "A write that the sandbox refuses is recognised by the command's error message. A \
         command that hides the message counts as having run.",
    ),
    Risk::new(
        "no-tool-hooks-over-acp",
        "Over ACP, Gemini runs none of your `BeforeTool` and `AfterTool` hooks. The gate still \
         sees every call.",
    ),
    Risk::new(
        "model-substituted",
        "Gemini can call another model than the one named. The result's notes then say which.",
    ),
    Risk::new(
        "managed-settings-apply",
        "Settings that an organisation deploys (`/etc/gemini-cli`) still apply. If they turn \
         hooks off, every run fails with `missing_evidence`.",
    ),
];
