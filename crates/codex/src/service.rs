//! The service and login that Codex takes from the user's `config.toml`.

use longrein_core::{Caller, Cloud, Problem, Service};
use toml::{Table, Value};

use crate::{FOLDER, FOLDER_VARIABLE, LOGIN_FILE};

pub(crate) fn find(caller: &Caller) -> Result<Service, Problem> {
    let home = caller.folder(FOLDER_VARIABLE, FOLDER);
    // The launch refuses a file that is not valid.
    let config = caller.file(&home.join("config.toml")).and_then(|text| text.parse::<Table>().ok());
    let config = Value::from(config.unwrap_or_default());
    let name = text(&config, "model_provider").unwrap_or("openai");
    let none = Table::new().into();
    let entry = config.get("model_providers").and_then(|all| all.get(name)).unwrap_or(&none);

    let mut service = match name {
        "openai" => Service::new("OpenAI", text(&config, "openai_base_url")),
        _ => Service::new(name, text(entry, "base_url")),
    };
    let headers = entry.get("env_http_headers").and_then(Value::as_table).into_iter().flatten();
    service.variables.extend(headers.filter_map(|(_, name)| name.as_str()).map(String::from));
    if let Some(key) = text(entry, "env_key") {
        service.keys.push(key.into());
        service.login = caller.variable(key).map(|_| key.to_owned());
    }
    if let Some(auth) = entry.get("auth") {
        let args = auth.get("args").and_then(Value::as_array).into_iter().flatten();
        for word in args.chain(auth.get("command")).filter_map(Value::as_str) {
            service.use_helper(word, caller);
        }
        service.login = Some(format!("the `auth` command of {name}"));
    }
    if name.starts_with("amazon-bedrock") || entry.get("aws").is_some() {
        service.use_cloud(Cloud::Aws, caller);
    }
    let uses_openai_login =
        name == "openai" || entry.get("requires_openai_auth") == Some(&true.into());
    if uses_openai_login && service.login.is_none() {
        let in_file = caller.file(&home.join(LOGIN_FILE)).is_some();
        let by_variable = caller.first_set(&["CODEX_API_KEY", "CODEX_ACCESS_TOKEN"]);
        service.keyring = by_variable.is_none()
            && match text(&config, "cli_auth_credentials_store") {
                Some("keyring") => true,
                Some("auto") => !in_file,
                _ => false,
            };
        let stored = (in_file || service.keyring).then_some("the login that `codex login` stored");
        service.login = by_variable.or(stored).map(String::from);
    }
    Ok(service)
}

fn text<'a>(table: &'a Value, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str()
}
