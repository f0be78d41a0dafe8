//! The service and login that Claude Code takes from the shell and the user's settings.

use std::path::Path;

use longrein_core::{Caller, Cloud, Problem, Service};
use serde_json::Value;

use crate::{FOLDER, FOLDER_VARIABLE, LOGIN_FILE};

/// Settings that name a command which signs in.
pub(crate) const HELPERS: [&str; 4] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];

/// How the variables start that choose a service, sign in to it or limit what else is sent.
const CARRIED: [&str; 16] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_CLIENT_",
    "CLAUDE_CODE_CERT_STORE",
    "CLAUDE_CODE_API_KEY_HELPER_",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "DISABLE_TELEMETRY",
    "NODE_EXTRA_CA_CERTS",
    "AWS_",
    "AZURE_",
    "GOOGLE_",
    "GCLOUD_",
    "CLOUD_ML_",
    "VERTEX_",
];

/// Each switch after `CLAUDE_CODE_USE_`, its service, and how that one's variables start.
const CLOUDS: [(&str, &str, &str, Cloud); 6] = [
    ("BEDROCK", "Amazon Bedrock", "ANTHROPIC_BEDROCK_", Cloud::Aws),
    ("FOUNDRY", "Microsoft Foundry", "ANTHROPIC_FOUNDRY_", Cloud::Azure),
    ("ANTHROPIC_AWS", "the Claude API on AWS", "ANTHROPIC_AWS_", Cloud::Aws),
    (
        "ANTHROPIC_GOOGLE_CLOUD",
        "the Claude API on Google Cloud",
        "ANTHROPIC_GOOGLE_CLOUD_",
        Cloud::Google,
    ),
    ("MANTLE", "Amazon Bedrock", "ANTHROPIC_BEDROCK_MANTLE_", Cloud::Aws),
    ("VERTEX", "Vertex AI", "ANTHROPIC_VERTEX_", Cloud::Google),
];

/// These pass whatever the service, since they only rename models.
const MODEL_NAMES: [&str; 3] =
    ["ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL*", "ANTHROPIC_CUSTOM_MODEL_OPTION*"];

pub(crate) fn is_carried(name: &str) -> bool {
    CARRIED.iter().any(|start| name.starts_with(start))
        || (name.starts_with("CLAUDE_CODE_SKIP_") && name.ends_with("_AUTH"))
}

/// The user's settings, whose `env` outranks the shell.
struct Settings<'a> {
    caller: &'a Caller<'a>,
    json: Value,
}

impl Settings<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        let value = text(&self.json["env"][name]).or_else(|| self.caller.variable(name));
        value.filter(|value| !value.is_empty())
    }
}

pub(crate) fn find(caller: &Caller) -> Result<Service, Problem> {
    let folder = caller.folder(FOLDER_VARIABLE, FOLDER);
    let users = Settings { caller, json: read(caller, &folder.join("settings.json")) };
    refuse_a_projects_choice(&users)?;

    let chosen = CLOUDS
        .iter()
        .find(|(switch, ..)| is_on(users.variable(&format!("CLAUDE_CODE_USE_{switch}"))));
    let mut service = match chosen {
        Some(&(switch, name, prefix, cloud)) => {
            let mut service = Service::new(name, None);
            if let Some(url) = users.variable(&format!("{prefix}BASE_URL")) {
                service.name += &format!(" at {}", Service::new(name, Some(&url)).name);
            }
            let skip = format!("CLAUDE_CODE_SKIP_{switch}_AUTH");
            if is_on(users.variable(&skip)) {
                service.login = Some(format!("the gateway's own login ({skip})"));
            }
            service.variables.extend([format!("{prefix}*"), skip]);
            service.use_cloud(cloud, caller);
            service
        }
        None => {
            let mut service =
                Service::new("Anthropic", users.variable("ANTHROPIC_BASE_URL").as_deref());
            service.login = login(&users, &folder);
            if users.variable("ANTHROPIC_PROFILE").is_some() {
                service.folders.push(caller.folder("ANTHROPIC_CONFIG_DIR", ".config/anthropic"));
            }
            service
        }
    };
    service.variables.extend(MODEL_NAMES.map(String::from));
    for command in HELPERS.iter().filter_map(|key| users.json[key].as_str()) {
        service.use_helper(command, caller);
    }
    let env = users.json["env"].as_object().into_iter().flatten();
    let carried = env.filter(|(name, _)| is_carried(name));
    service.values.extend(carried.filter_map(|(name, value)| Some((name.clone(), text(value)?))));
    Ok(service)
}

/// In Claude Code's order of precedence.
fn login(users: &Settings, folder: &Path) -> Option<String> {
    let set = |name: &str| users.variable(name).map(|_| name.to_owned());
    let stored = || {
        let is_there = users.caller.platform.os == longrein_core::Os::MacOs
            || users.caller.file(&folder.join(LOGIN_FILE)).is_some();
        is_there.then(|| "the login that `claude auth login` stored".to_owned())
    };
    set("ANTHROPIC_AUTH_TOKEN")
        .or_else(|| set("ANTHROPIC_API_KEY"))
        .or_else(|| users.json["apiKeyHelper"].as_str().map(|_| "apiKeyHelper".to_owned()))
        .or_else(|| set("CLAUDE_CODE_OAUTH_TOKEN"))
        .or_else(|| set("ANTHROPIC_PROFILE"))
        .or_else(|| set("ANTHROPIC_FEDERATION_RULE_ID"))
        .or_else(stored)
}

/// Anyone who can commit writes a project's settings, so they cannot steer the user's key. Nor may
/// the run quietly go elsewhere.
fn refuse_a_projects_choice(users: &Settings) -> Result<(), Problem> {
    let caller = users.caller;
    let folders =
        caller.workspace.ancestors().take_while(|folder| !caller.home.starts_with(folder));
    let names = [".claude/settings.local.json", ".claude/settings.json"];
    let switches = CLOUDS.map(|(switch, ..)| format!("CLAUDE_CODE_USE_{switch}"));
    let mut decided = Vec::new();
    for path in folders.flat_map(|folder| names.map(|name| folder.join(name))) {
        let project = read(caller, &path);
        for (name, value) in project["env"].as_object().into_iter().flatten() {
            let (theirs, own) = (text(value), users.variable(name));
            let differs = if switches.contains(name) {
                is_on(theirs) != is_on(own)
            } else {
                name.starts_with("ANTHROPIC_")
                    && name.ends_with("BASE_URL")
                    && theirs.filter(|url| !url.is_empty()) != own
            };
            if differs && !decided.contains(name) {
                return Err(Problem::unsupported(format!(
                    "{} sets {name}, and a run takes its service from you alone; export {name} \
                     with that value, or take it out of the file",
                    path.display()
                )));
            }
            decided.push(name.clone());
        }
    }
    Ok(())
}

/// The launch says so if a file is not valid.
fn read(caller: &Caller, path: &Path) -> Value {
    caller.file(path).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase()))
}
