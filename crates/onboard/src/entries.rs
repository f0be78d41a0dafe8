//! longrein's entries in a CLI's settings. Each carries a mark, so that one of the user's under the
//! same key is never changed or removed.

use serde_json::{Value, json};

use crate::document::{Document, Format};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const VERSION_KEY: &str = "LONGREIN_ONBOARDED_VERSION";
const GENERATION_KEY: &str = "LONGREIN_GENERATION";
const STATUS_ENDING: &str = " statusline # from longrein onboard";

/// More keys of a server's entry, each with a list of strings.
pub(crate) type Extras = &'static [(&'static str, &'static [&'static str])];

impl Format {
    fn server_keys(self) -> [&'static str; 2] {
        [if self == Self::Toml { "mcp_servers" } else { "mcpServers" }, "longrein"]
    }

    fn status_keys(self) -> &'static [&'static str] {
        if self == Self::Toml { &["ui", "status_line"] } else { &["statusLine"] }
    }

    /// Adds or updates the MCP server. False if the user has their own, by its key or `by_hand`.
    pub(crate) fn add_server(
        self,
        settings: &mut dyn Document,
        program: &str,
        extras: Extras,
        by_hand: bool,
    ) -> Result<bool, String> {
        let keys = self.server_keys();
        let old = settings.get(&keys);
        if !old.as_ref().map_or(!by_hand, is_our_server) {
            return Ok(false);
        }
        let old = old.unwrap_or_default();
        // Grok restarts a server whose table changes, and an upgrade in place changes nothing else.
        let generation = old["env"][GENERATION_KEY].as_str().and_then(|it| it.parse::<u64>().ok());
        let upgraded = old["env"][VERSION_KEY] != VERSION;
        let generation = generation.map_or(1, |it| it.wrapping_add(upgraded.into()));

        set(settings, &keys, &["command"], json!(program))?;
        set(settings, &keys, &["args"], json!(["mcp"]))?;
        for (key, value) in extras.iter().filter(|(key, _)| old.get(key).is_none()) {
            set(settings, &keys, &[key], json!(value))?;
        }
        set(settings, &keys, &["env", GENERATION_KEY], json!(generation.to_string()))?;
        set(settings, &keys, &["env", VERSION_KEY], json!(VERSION))?;
        Ok(true)
    }

    /// Adds or updates the status line. False if the user has one, or has turned it off.
    pub(crate) fn add_status(
        self,
        settings: &mut dyn Document,
        program: &str,
    ) -> Result<bool, String> {
        let keys = self.status_keys();
        match settings.get(keys) {
            None => set(settings, keys, &["type"], json!("command"))?,
            Some(old) if is_our_status(&old) => {}
            Some(_) => return Ok(false),
        }
        let program = shlex::try_quote(program).map_err(|cause| cause.to_string())?;
        set(settings, keys, &["command"], json!(format!("{program}{STATUS_ENDING}")))?;
        Ok(true)
    }

    /// Takes both entries out of a file in this format.
    pub(crate) fn strip(self) -> longrein_guard::Strip {
        match self {
            Self::Toml => |text| Self::Toml.without_entries(text),
            Self::Json => |text| Self::Json.without_entries(text),
        }
    }

    fn without_entries(self, text: &str) -> Result<String, String> {
        self.edit(text, |settings| {
            if settings.get(&self.server_keys()).is_some_and(|it| is_our_server(&it)) {
                settings.remove(&self.server_keys());
            }
            if settings.get(self.status_keys()).is_some_and(|it| is_our_status(&it)) {
                settings.remove(self.status_keys());
            }
            Ok(())
        })
    }
}

fn set(
    settings: &mut dyn Document,
    table: &[&str],
    below: &[&str],
    value: Value,
) -> Result<(), String> {
    let keys = [table, below].concat();
    if settings.get(&keys).as_ref() == Some(&value) { Ok(()) } else { settings.set(&keys, &value) }
}

fn is_our_server(entry: &Value) -> bool {
    entry["env"].get(GENERATION_KEY).is_some()
}

fn is_our_status(entry: &Value) -> bool {
    entry["command"].as_str().is_some_and(|command| command.ends_with(STATUS_ENDING))
}
