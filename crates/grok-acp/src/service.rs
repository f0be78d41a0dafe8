//! The service and login that Grok takes from the shell and from the user's `GROK_HOME`.

use longrein_core::{Caller, Problem, Service};
use toml::{Table, Value};

use crate::{FOLDER, FOLDER_VARIABLE, LOGIN_FILE};

/// The layers of settings, from the one that wins to the one that yields.
const LAYERS: [&str; 3] = ["requirements.toml", "config.toml", "managed_config.toml"];

struct Layers(Vec<Value>);

impl Layers {
    fn get(&self, path: &[&str]) -> Option<&Value> {
        self.0.iter().find_map(|layer| path.iter().try_fold(layer, |table, key| table.get(key)))
    }

    fn text(&self, path: &[&str]) -> Option<String> {
        self.get(path)?.as_str().map(String::from)
    }

    /// A key of a model's entry, or else of the provider that the entry names.
    fn of_model(&self, model: &str, key: &str) -> Option<&Value> {
        self.get(&["model", model, key]).or_else(|| {
            self.get(&["model_providers", &self.text(&["model", model, "model_provider"])?, key])
        })
    }
}

pub(crate) fn find(caller: &Caller) -> Result<Service, Problem> {
    let home = caller.workspace.join(caller.folder(FOLDER_VARIABLE, FOLDER));
    // The launch refuses a file that is not valid.
    let read = |name: &&str| caller.file(&home.join(name))?.parse::<Table>().ok().map(Value::from);
    let layers = Layers(LAYERS.iter().filter_map(read).collect());
    let entry = |key| layers.of_model(caller.model, key);

    let endpoint = |key: &str| {
        caller
            .variable(&format!("GROK_{}", key.to_uppercase()))
            .or(layers.text(&["endpoints", key]))
    };
    let url = strings(entry("base_url")).next();
    let url = url.or(endpoint("models_base_url")).or(endpoint("cli_chat_proxy_base_url"));
    let mut service = Service::new("xAI", url.or(endpoint("xai_api_base_url")).as_deref());
    service.keys.extend(strings(entry("env_key")));
    service.secrets.extend(strings(entry("api_key")));
    service.variables.extend(strings(entry("env_http_headers")));

    let named = strings(entry("auth_provider")).next();
    let helper = named.and_then(|name| layers.get(&["auth_provider", &name]));
    let command = caller.variable("GROK_AUTH_PROVIDER_COMMAND");
    let command = command.or(layers.text(&["auth", "auth_provider_command"]));
    let command = command.or(layers.text(&["grok_com_config", "auth_provider_command"]));
    for text in strings(helper).chain(command.clone()) {
        service.use_helper(&text, caller);
    }

    let own_key = service.keys.iter().find(|name| caller.variable(name).is_some()).cloned();
    let logins = [
        entry("api_key").map(|_| "the model's `api_key`".to_owned()),
        own_key,
        helper.map(|_| "the model's `auth_provider`".to_owned()),
        caller
            .file(&home.join(LOGIN_FILE))
            .map(|_| "the login that `grok login` stored".to_owned()),
        command.map(|_| "your auth provider command".to_owned()),
        caller.first_set(&["XAI_API_KEY", "GROK_CODE_XAI_API_KEY"]).map(String::from),
    ];
    service.login = logins.into_iter().flatten().next();
    Ok(service)
}

/// A string, or the strings in a list or a table.
fn strings(value: Option<&Value>) -> std::vec::IntoIter<String> {
    let found: Vec<String> = match value {
        Some(Value::String(text)) => vec![text.clone()],
        Some(Value::Array(items)) => items.iter().flat_map(|item| strings(Some(item))).collect(),
        Some(Value::Table(table)) => table.values().flat_map(|item| strings(Some(item))).collect(),
        _ => Vec::new(),
    };
    found.into_iter()
}
