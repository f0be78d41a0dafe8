//! The requests that lead up to the prompt, each chosen by the answer to the one before.

use std::collections::VecDeque;

use longrein_core::{Event, Move, Problem, Reason};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::message::{parse, send, send_as};
use crate::{Opening, Turn};

pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const NEW: &str = "session/new";
pub(crate) const RESUME: &str = "session/resume";
pub(crate) const LOAD: &str = "session/load";
pub(crate) const SET_OPTION: &str = "session/set_config_option";
pub(crate) const SET_MODEL: &str = "session/set_model";
pub(crate) const CLOSE: &str = "session/close";
pub(crate) const PROMPT: &str = "session/prompt";

const VERSION: u64 = 1;
const MODELS_SHOWN: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Greeting {
    protocol_version: u64,
    agent_capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Capabilities {
    load_session: bool,
    session_capabilities: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Session {
    session_id: Option<String>,
    modes: Option<Modes>,
    models: Option<Models>,
    config_options: Option<Vec<Setting>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Modes {
    current_mode_id: String,
    available_modes: Vec<Mode>,
}

#[derive(Deserialize)]
struct Mode {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Models {
    current_model_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Setting {
    id: String,
    category: Option<String>,
    current_value: Value,
    options: Vec<Offer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Offer {
    value: String,
    name: String,
}

/// Our side of the conversation. A replay has no opening, and its moves are never asked for.
#[derive(Default)]
pub(crate) struct Handshake {
    opening: Opening,
    requests: u64,
    /// What is to be asked before the prompt.
    queue: VecDeque<(&'static str, Value)>,
    /// The first few models that the session offers.
    pub(crate) models: Vec<String>,
}

impl Handshake {
    pub(crate) fn new(opening: Opening) -> Self {
        Self { opening, ..Self::default() }
    }

    fn request(&mut self, method: &str, params: Value) -> Move {
        self.requests += 1;
        let message = json!({ "id": self.requests, "method": method, "params": params });
        let Some(servers) = params["mcpServers"].as_array() else { return send(message) };
        // A server's arguments, variables and headers can hold its key.
        let mut kept = message.clone();
        kept["params"]["mcpServers"] =
            servers.iter().map(|server| server["name"].clone()).collect();
        send_as(message, kept)
    }

    pub(crate) fn greet(&mut self) -> Move {
        let client = json!({ "name": "longrein", "version": env!("CARGO_PKG_VERSION") });
        let params =
            json!({ "protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client });
        self.request(INITIALIZE, params)
    }

    pub(crate) fn prompt(&mut self, text: String, turn: &Turn) -> Move {
        let prompt = json!([{ "type": "text", "text": text }]);
        let meta = &self.opening.prompt_meta;
        self.request(PROMPT, json!({ "sessionId": turn.session, "prompt": prompt, "_meta": meta }))
    }

    pub(crate) fn close(&mut self, turn: &Turn) -> Move {
        self.request(CLOSE, json!({ "sessionId": turn.session }))
    }

    /// The request that follows the answer to `method`. `resuming` is known in a replay too.
    pub(crate) fn next(
        &mut self,
        method: &str,
        result: Option<&RawValue>,
        resuming: bool,
        turn: &mut Turn,
    ) -> Result<Move, Problem> {
        let unreadable = |cause| {
            Problem::new(Reason::MalformedOutput, format!("unreadable answer to {method}: {cause}"))
        };
        match method {
            INITIALIZE => return self.open(parse(result).map_err(unreadable)?, resuming),
            NEW | RESUME | LOAD => self.configure(parse(result).map_err(unreadable)?, turn)?,
            _ => {}
        }
        let Some((method, mut params)) = self.queue.pop_front() else {
            let text = std::mem::take(&mut self.opening.prompt);
            return Ok(self.prompt(text, turn));
        };
        params["sessionId"] = json!(turn.session);
        Ok(self.request(method, params))
    }

    fn open(&mut self, greeting: Greeting, resuming: bool) -> Result<Move, Problem> {
        let Greeting { protocol_version: version, agent_capabilities: offers } = greeting;
        if version != VERSION {
            return Err(Problem::unsupported(format!(
                "the agent speaks version {version} of ACP, and longrein version {VERSION}"
            )));
        }
        let Opening { cwd, mcp_servers, session_meta, resume, .. } = &self.opening;
        let mut params = json!({ "cwd": cwd, "mcpServers": mcp_servers, "_meta": session_meta });
        if !resuming {
            return Ok(self.request(NEW, params));
        }
        params["sessionId"] = json!(resume);
        if offers.session_capabilities["resume"].is_object() {
            Ok(self.request(RESUME, params))
        } else if offers.load_session {
            Ok(self.request(LOAD, params))
        } else {
            Err(Problem::unsupported("the agent cannot continue a conversation; pass --repair 0"))
        }
    }

    fn configure(&mut self, session: Session, turn: &mut Turn) -> Result<(), Problem> {
        let missing = || Problem::new(Reason::MalformedOutput, "the agent named no session");
        let id = session.session_id.or(turn.session.take()).ok_or_else(missing)?;
        turn.session = Some(id.clone());
        turn.emit(Event::Session { id });

        if let (Some(mode), Some(modes)) = (&self.opening.mode, session.modes)
            && modes.current_mode_id != *mode
            && modes.available_modes.iter().any(|offered| offered.id == *mode)
        {
            self.queue.push_back(("session/set_mode", json!({ "modeId": mode })));
        }
        let mut settings = session.config_options.into_iter().flatten();
        let setting = settings.find(|setting| setting.category.as_deref() == Some("model"));
        let offers = setting.iter().flat_map(|setting| &setting.options);
        self.models = offers.take(MODELS_SHOWN).map(|offer| offer.value.clone()).collect();
        let Some(model) = self.opening.model.as_deref() else { return Ok(()) };
        if let Some(setting) = setting {
            let exact = setting.options.iter().find(|offer| offer.value == model);
            let named = setting.options.iter().find(|offer| offer.name.eq_ignore_ascii_case(model));
            let value = exact.or(named).map_or(model, |offer| &offer.value);
            if setting.current_value != value {
                self.queue
                    .push_back((SET_OPTION, json!({ "configId": setting.id, "value": value })));
            }
        } else if let Some(models) = session.models {
            if models.current_model_id != model {
                self.queue.push_back((SET_MODEL, json!({ "modelId": model })));
            }
        } else {
            let detail = "the agent offers no choice of model, so it chose its own".into();
            turn.emit(Event::Notice { detail });
        }
        Ok(())
    }
}
