//! The worker's `settings.json`: what grants nothing from the user's, and the run's own hooks.

use std::path::Path;

use jsonc_parser::ParseOptions;
use longrein_core::{Capability, HostFacts, LaunchPlan, Problem, Request, Staged};
use serde_json::{Map, Value, json};

use crate::{DIALECT, rehearsal};

/// The user's settings that an ordinary run keeps.
const KEPT: [&[&str]; 7] = [
    &["security", "auth"],
    &["privacy"],
    &["billing"],
    &["context", "fileName"],
    &["context", "fileFiltering"],
    &["hooksConfig", "disabled"],
    &["hooks"],
];

/// A settings file, which may hold comments. A missing one is empty.
pub(super) fn read(host: &HostFacts, path: &Path) -> Result<Value, Problem> {
    let text = host.file(path).unwrap_or("{}").trim_start_matches('\u{feff}');
    let options = ParseOptions {
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    // The message leaves out the text itself, which may hold a key.
    let settings = jsonc_parser::parse_to_serde_value::<Map<String, Value>>(text, &options);
    settings.map(Value::Object).map_err(|cause| {
        let (path, line) = (path.display(), cause.line_display());
        Problem::bad_request(format!("{path}, line {line}: not a valid JSON object; mend the file"))
    })
}

pub(super) fn for_run(
    request: &Request,
    host: &HostFacts,
    users: &Value,
    plan: &mut LaunchPlan,
) -> Result<Value, Problem> {
    let mut settings = if request.as_installed() { users.clone() } else { kept(users) };
    if request.is_guarded() {
        merge(&mut settings, json!({ "hooksConfig": { "enabled": true } }));
    }
    let fixed = json!({
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        // Gemini's own check of the login loads the repository's `.env` as a trusted one.
        "security": { "auth": { "useExternal": true } },
        "advanced": { "ignoreLocalEnv": true },
        // With these on, an `@word` in the brief attaches any file or agent of a similar name.
        "context": {
            "fileFiltering": { "enableRecursiveFileSearch": false },
            "includeDirectories": super::sandbox::mounted_folders(request, host),
        },
        "experimental": { "enableAgents": request.enable.contains(&Capability::Subagents) },
        // A quiet command is the run's deadline's affair.
        "tools": { "shell": { "inactivityTimeout": 0 } },
        "hooks": hooks(request, host, plan)?,
    });
    merge(&mut settings, fixed);
    if request.limits.max_repeats.is_some() {
        // Gemini's own count stops at five, whatever the calls return.
        merge(&mut settings, json!({ "model": { "disableLoopDetection": true } }));
    }
    if request.enable.contains(&Capability::Skills) {
        merge(&mut settings, json!({ "skills": { "enabled": true } }));
    }
    // Over ACP the servers are named when the session opens.
    if !longrein_acp::is_chosen(request) && !host.mcp_servers.is_empty() {
        merge(&mut settings, json!({ "mcpServers": host.mcp_servers }));
        plan.mcp_servers.extend(host.mcp_servers.keys().cloned());
    }
    // Over ACP, Gemini does not ask the variables how to sign in.
    if users["security"]["auth"]["selectedType"].is_null()
        && let Some(method) =
            crate::service::method_of_variables(&|name| host.env.get(name).cloned())
    {
        merge(&mut settings, json!({ "security": { "auth": { "selectedType": method } } }));
    }
    if let Some(effort) = &request.effort {
        merge(&mut settings, thinking(request.model.as_str(), effort)?);
    }
    if let Some(stage) = &host.rehearsal {
        merge(&mut settings, rehearsal::point_at(&stage.url, plan));
    }
    Ok(settings)
}

fn kept(users: &Value) -> Value {
    let mut kept = json!({ "skills": { "enabled": false } });
    // The run needs hooks on, so the user's are left out if the user has turned them off.
    let hooks_are_on = users["hooksConfig"]["enabled"] != false;
    for path in KEPT.iter().filter(|path| path[0] != "hooks" || hooks_are_on) {
        let value = path.iter().fold(users, |table, key| &table[key]);
        if !value.is_null() {
            merge(&mut kept, path.iter().rfold(value.clone(), |value, key| json!({ *key: value })));
        }
    }
    kept
}

/// Tables merge key by key and lists are joined; any other value is replaced.
fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(table), Value::Object(more)) => {
            for (key, value) in more {
                merge(table.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(list), Value::Array(more)) => list.extend(more),
        (value, more) => *value = more,
    }
}

/// The gate's hook, and those that write the witness which `stream::witness` reads.
fn hooks(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) -> Result<Value, Problem> {
    let folder = host.scratch.join("witness");
    let quoted = shlex::try_quote(&folder.to_string_lossy()).map(String::from);
    let quoted = quoted.ok().filter(|path| !path.contains('$')).ok_or_else(|| {
        Problem::unsupported(
            "Gemini expands a `$` in a hook's path; set LONGREIN_HOME to a folder without",
        )
    })?;
    plan.witnesses.push(folder.join("*"));
    plan.files.push(Staged::Folder { path: folder });

    // A payload repeats the whole conversation, and ends with the one field that matters.
    let keep_last = |field: &str, kind: &str, file: &str| {
        let script = format!(r#"s/.*"{field}":/{{"type":"{kind}","payload":/"#);
        format!("{{ LC_ALL=C sed '{script}'; echo; }} >>{quoted}/{file}")
    };
    let group = |matcher: &str, command: &str| {
        let mut entry = DIALECT.hook_entry(command);
        entry["matcher"] = matcher.into();
        json!([entry])
    };
    let attempt = format!(r#"cat >/dev/null; echo '{{"type":"attempt"}}' >>{quoted}/model"#);
    let mut hooks = json!({
        "BeforeModel": group("*", &attempt),
        "AfterModel": group("*", &keep_last("llm_response", "chunk", "model")),
        // Commands can run side by side, so each hook has a file of its own.
        "AfterTool": group(super::SHELL, &keep_last("tool_response", "command", "shell-$$")),
    });
    if !longrein_acp::is_chosen(request) {
        hooks["BeforeTool"] = group("*", host.gate_command());
    }
    Ok(hooks)
}

/// No flag sets the effort; an override of the model's configuration does.
fn thinking(model: &str, effort: &str) -> Result<Value, Problem> {
    let config = match model.strip_prefix("gemini-").map(str::as_bytes) {
        Some([b'2', b'.', b'5', ..]) => {
            let budget = match effort {
                "low" => 1024,
                "medium" => 8192,
                _ => 24576,
            };
            json!({ "thinkingBudget": budget })
        }
        Some([b'3'..=b'9', ..]) => json!({ "thinkingLevel": effort.to_uppercase() }),
        _ => {
            let detail = format!("how {model} takes an effort is not known; leave out --effort");
            return Err(Problem::unsupported(detail));
        }
    };
    // Gemini may call the model by a longer name, so the override is for the main conversation.
    Ok(json!({ "modelConfigs": { "customOverrides": [{
        "match": { "overrideScope": "core" },
        "modelConfig": { "generateContentConfig": { "thinkingConfig": config } },
    }] } }))
}
