//! The service and login that Gemini takes from the shell, the user's settings and their `.env`.

use std::collections::BTreeMap;

use longrein_core::{Caller, Cloud, Problem, Service};
use serde_json::Value;

use crate::{FOLDER, FOLDER_VARIABLE, LOGIN_FILE};

pub(crate) const VARIABLES: &[&str] = &[
    FOLDER_VARIABLE,
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_GENAI_USE_GCA",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_PROJECT_ID",
    "GOOGLE_GENAI_API_VERSION",
    "GEMINI_API_KEY_AUTH_MECHANISM",
    "GEMINI_CLI_USE_COMPUTE_ADC",
    "CLOUD_SHELL",
    "CODE_ASSIST_ENDPOINT",
];
pub(crate) const KEYS: &[&str] = &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_CLI_CUSTOM_HEADERS"];

/// The variables that decide where requests go.
const ROUTES: [&str; 4] = [
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_GENAI_USE_GCA",
];

pub(crate) fn find(caller: &Caller) -> Result<Service, Problem> {
    let home = caller.folder(FOLDER_VARIABLE, "");
    let folder = home.join(FOLDER);
    // The run trusts no folder, and then Gemini takes little but keys from a `.env`.
    let saved = caller.file(&folder.join(".env")).or_else(|| caller.file(&home.join(".env")));
    let saved = read_env(&saved.unwrap_or_default());
    let variable = |name: &str| caller.variable(name).or_else(|| saved.get(name).cloned());
    refuse_a_projects_choice(caller, &variable)?;

    let settings = caller.file(&folder.join("settings.json")).unwrap_or_default();
    let settings: Value =
        jsonc_parser::parse_to_serde_value(&settings, &Default::default()).unwrap_or_default();
    let url = variable("GOOGLE_GEMINI_BASE_URL");
    let by_key =
        (url.is_some() || variable("GEMINI_API_KEY").is_some()).then_some("gemini-api-key");
    let selected = settings["security"]["auth"]["selectedType"].as_str();
    let method = selected.or(method_of_variables(&variable)).or(by_key).unwrap_or_default();
    let key = |name: &str| variable(name).map(|_| name.to_owned());
    let mut service =
        Service::new("Gemini Code Assist", variable("CODE_ASSIST_ENDPOINT").as_deref());
    match method {
        "vertex-ai" => {
            service = Service::new("Vertex AI", variable("GOOGLE_VERTEX_BASE_URL").as_deref());
            service.login = key("GOOGLE_API_KEY");
            if service.login.is_none() {
                service.use_cloud(Cloud::Google, caller);
            }
        }
        "compute-default-credentials" | "cloud-shell" => service.use_cloud(Cloud::Google, caller),
        "oauth-personal" => {
            let stored = caller.file(&folder.join(LOGIN_FILE));
            service.keys.push("GOOGLE_CLOUD_ACCESS_TOKEN".into());
            service.login =
                key("GOOGLE_CLOUD_ACCESS_TOKEN").or(stored.map(|_| "your Google login".into()));
        }
        _ => {
            service = Service::new("the Gemini API", url.as_deref());
            service.login = key("GEMINI_API_KEY");
            if service.login.is_none() && method == "gemini-api-key" && url.is_none() {
                service.login = Some("the key that you typed into Gemini".into());
                service.keyring = caller.file(&folder.join("gemini-credentials.json")).is_none()
                    && caller.variable("DBUS_SESSION_BUS_ADDRESS").is_some();
            }
        }
    }
    let is_known = |name: &str| VARIABLES.contains(&name) || KEYS.contains(&name);
    let carried = saved.into_iter().filter(|(name, _)| is_known(name) || service.passes(name));
    service.values = carried.collect();
    Ok(service)
}

/// The way to sign in that the variables choose, unless it is a key for the Gemini API.
pub(crate) fn method_of_variables(
    variable: &dyn Fn(&str) -> Option<String>,
) -> Option<&'static str> {
    let is_on = |name| variable(name).is_some_and(|value| value == "true");
    let has_key = variable("GOOGLE_GEMINI_BASE_URL").or(variable("GEMINI_API_KEY")).is_some();
    if is_on("GOOGLE_GENAI_USE_GCA") {
        Some("oauth-personal")
    } else if is_on("GOOGLE_GENAI_USE_VERTEXAI") {
        Some("vertex-ai")
    } else if !has_key && (is_on("CLOUD_SHELL") || is_on("GEMINI_CLI_USE_COMPUTE_ADC")) {
        Some("compute-default-credentials")
    } else {
        None
    }
}

/// Anyone who can commit writes a project's `.env`, so it cannot steer the user's key. Nor may the
/// run quietly go elsewhere.
fn refuse_a_projects_choice(
    caller: &Caller,
    own: &dyn Fn(&str) -> Option<String>,
) -> Result<(), Problem> {
    let folders =
        caller.workspace.ancestors().take_while(|folder| !caller.home.starts_with(folder));
    for path in folders.map(|folder| folder.join(FOLDER).join(".env")) {
        let project = read_env(&caller.file(&path).unwrap_or_default());
        let differs = |name: &&str| {
            caller.variable(name).is_none()
                && project.get(*name).is_some_and(|value| Some(value) != own(name).as_ref())
        };
        if let Some(name) = ROUTES.into_iter().find(differs) {
            return Err(Problem::unsupported(format!(
                "{} sets {name}, and a run takes its service from you alone; export {name}, or \
                 take it out of the file",
                path.display()
            )));
        }
    }
    Ok(())
}

/// The assignments of a `.env` file that fit on one line and are not empty.
fn read_env(text: &str) -> BTreeMap<String, String> {
    let assignment = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = value.trim();
        let value = match value.chars().next()? {
            quote @ ('"' | '\'' | '`') => value[1..].split(quote).next()?,
            _ => value.split('#').next()?.trim(),
        };
        (!value.is_empty()).then(|| (name.trim().to_owned(), value.to_owned()))
    };
    text.lines().filter_map(assignment).collect()
}
