//! The service and login that Copilot takes from the shell and from the user's `COPILOT_HOME`.

use std::path::Path;

use longrein_core::{Caller, Problem, Service};
use serde_json::Value;

use crate::{FOLDER, FOLDER_VARIABLE};

const PROVIDERS: &str = "COPILOT_PROVIDERS_CONFIG";
const KEY_COMMAND: &str = "COPILOT_PROVIDER_API_KEY_COMMAND";

pub(crate) fn find(caller: &Caller) -> Result<Service, Problem> {
    let home = caller.folder(FOLDER_VARIABLE, FOLDER);
    let config = read(caller, &home.join("config.json"));
    let url = caller.variable("COPILOT_PROVIDER_BASE_URL");
    let host =
        caller.first_set(&["COPILOT_GH_HOST", "GH_HOST"]).and_then(|name| caller.variable(name));
    let name = format!("GitHub Copilot on {}", host.as_deref().unwrap_or("github.com"));
    let mut service = Service::new(&name, url.as_deref());
    if url.is_some() {
        let keys = [KEY_COMMAND, "COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY"];
        service.login = Some(caller.first_set(&keys).unwrap_or("no key").into());
        service.use_helper(&caller.variable(KEY_COMMAND).unwrap_or_default(), caller);
    } else {
        sign_in_to_github(caller, &config, &mut service);
    }

    // The worker has a `COPILOT_HOME` of its own, so these two settings travel as variables.
    let providers = caller.variable(PROVIDERS).map_or(home.join("providers.json"), Into::into);
    if caller.file(&providers).is_some() {
        service.name += &format!(" or a provider in {}", providers.display());
        service.values.push((PROVIDERS.into(), providers.display().to_string()));
        service.keyring = false;
    }
    let settings = read(caller, &home.join("settings.json"));
    let proxies = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"];
    if let Some(proxy) = settings["proxyUrl"].as_str().or(config["proxyUrl"].as_str())
        && caller.first_set(&proxies).is_none()
    {
        service.values.extend(proxies[..2].iter().map(|&name| (name.into(), proxy.into())));
    }
    Ok(service)
}

/// In Copilot's order of precedence.
fn sign_in_to_github(caller: &Caller, config: &Value, service: &mut Service) {
    let stored = ["copilotTokens", "authTokens"].iter().filter_map(|key| config[key].as_object());
    let stored: Vec<_> = stored.flat_map(|tokens| tokens.values()).collect();
    let xdg = caller.folder("XDG_CONFIG_HOME", ".config");
    let gh = caller.variable("GH_CONFIG_DIR").map_or(xdg.join("gh"), Into::into);
    if let Some(name) = caller.first_set(&["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"]) {
        service.login = Some(name.into());
    } else if !stored.is_empty() || config["lastLoggedInUser"].is_object() {
        service.login = Some("the login that `copilot login` stored".into());
        service.keyring = stored.is_empty();
        service.secrets.extend(stored.iter().filter_map(|token| token.as_str()).map(String::from));
    } else if let Some(hosts) =
        caller.file(&gh.join("hosts.yml")).filter(|hosts| hosts.contains("user"))
    {
        let tokens = hosts.lines().filter_map(|line| line.trim().strip_prefix("oauth_token:"));
        service.secrets.extend(tokens.map(String::from));
        service.login = Some("the login of `gh`".into());
        service.keyring = service.secrets.is_empty();
        service.values.push(("GH_CONFIG_DIR".into(), gh.display().to_string()));
        service.folders.push(gh);
    }
}

fn read(caller: &Caller, path: &Path) -> Value {
    serde_json::from_str(&without_comments(&caller.file(path).unwrap_or_default()))
        .unwrap_or_default()
}

/// Copilot heads its files with lines of comment.
pub(crate) fn without_comments(json: &str) -> String {
    let lines = json.trim_start_matches('\u{feff}').lines();
    let lines: Vec<_> =
        lines.map(|line| if line.trim().starts_with("//") { "" } else { line }).collect();
    lines.join("\n")
}
