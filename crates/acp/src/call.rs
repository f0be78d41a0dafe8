//! One tool call as its updates have told it, and what it does.

use std::path::{Path, PathBuf};

use longrein_core::{GateCall, Operation, ToolOutcome};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::message::{Content, Location, ToolUpdate};
use crate::{Conventions, Kind};

const FILE: &[&str] =
    &["file_path", "filePath", "filepath", "target_file", "path", "absolute_path", "notebook_path"];
const FOLDER: &[&str] = &["workdir", "cwd", "directory", "dir_path", "target_directory"];
const REFUSED_WRITES: [&str; 4] = ["Read-only file", "EROFS", "Permission denied", "EACCES"];

/// A tool call.
#[derive(Debug, Default)]
pub struct Call {
    id: String,
    /// From a hook, or else the first title: agents open a call under the tool's name.
    name: String,
    title: String,
    kind: String,
    status: String,
    input: Value,
    output: Option<Box<RawValue>>,
    meta: Value,
    text: String,
    changes: Vec<Content>,
    locations: Vec<Location>,
}

impl Call {
    pub(crate) fn update(&mut self, update: ToolUpdate) {
        self.id = update.tool_call_id;
        if let Some(title) = update.title {
            if self.name.is_empty() {
                self.name.clone_from(&title);
            }
            self.title = title;
        }
        self.kind = update.kind.unwrap_or(std::mem::take(&mut self.kind));
        self.status = update.status.unwrap_or(std::mem::take(&mut self.status));
        self.output = update.raw_output.or(self.output.take());
        self.meta = update.meta.unwrap_or(self.meta.take());
        // A permission request can hold fewer arguments than the call did.
        match (&mut self.input, update.raw_input) {
            (Value::Object(known), Some(Value::Object(more))) => known.extend(more),
            (input, Some(more)) => *input = more,
            (_, None) => {}
        }
        if let Some(locations) = update.locations.filter(|locations| !locations.is_empty()) {
            self.locations = locations;
        }
        if let Some(mut content) = update.content {
            let texts = content.iter_mut().filter_map(|part| part.content.take()?.text);
            self.text = texts.collect::<Vec<_>>().join("\n");
            content.retain(|part| part.path.is_some());
            if !content.is_empty() {
                self.changes = content;
            }
        }
    }

    /// A call as a hook announces it.
    pub(crate) fn announced(id: String, name: String, input: Value) -> Self {
        Self { id, name, input, ..Self::default() }
    }

    /// The agent's id for the call.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name, as far as the agent tells it.
    pub fn name(&self) -> &str {
        let stated = [&self.meta["toolName"], &self.meta["claudeCode"]["toolName"]];
        stated.into_iter().find_map(Value::as_str).unwrap_or(&self.name)
    }

    /// The latest title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The arguments; null if the agent sends none.
    pub fn input(&self) -> &Value {
        &self.input
    }

    /// The call's `_meta`.
    pub fn meta(&self) -> &Value {
        &self.meta
    }

    /// The latest text that the agent showed for the call.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The raw output, if there is one of this shape.
    pub fn output<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.output.as_ref()?.get()).ok()
    }

    /// The event for its output. The protocol has no field for an exit code, so agents made some.
    pub(crate) fn printed(&self) -> longrein_core::Event {
        let raw: Value = self.output().unwrap_or_default();
        let exit_code = raw["exit_code"].as_i64().or(raw["metadata"]["exit"].as_i64());
        longrein_core::Event::tool_output(&self.id, exit_code, &self.text)
    }

    /// Whether the agent says that it ran to its end.
    pub fn completed(&self) -> bool {
        self.status == "completed"
    }

    pub(crate) fn is_pending(&self) -> bool {
        ["", "pending"].contains(&self.status.as_str())
    }

    pub(crate) fn has_ended(&self) -> bool {
        !self.is_pending() && self.status != "in_progress"
    }

    /// The outcome that its status and text state.
    pub fn outcome(&self) -> ToolOutcome {
        if self.completed() {
            return ToolOutcome::Done;
        }
        let raw = self.output.as_ref().map_or("it failed", |raw| raw.get());
        let detail = if self.text.is_empty() { raw } else { &self.text }.to_owned();
        if REFUSED_WRITES.iter().any(|sign| detail.contains(sign)) {
            return ToolOutcome::Denied { detail };
        }
        ToolOutcome::Failed { detail }
    }

    /// The kind that `conventions` list for its tool, or else the one that it states.
    pub fn kind(&self, conventions: &Conventions) -> Kind {
        let listed = conventions.tools.iter().find(|(_, names)| names.contains(&self.name()));
        listed.map_or_else(|| self.stated_kind(), |(kind, _)| *kind)
    }

    fn stated_kind(&self) -> Kind {
        match self.kind.as_str() {
            "execute" => Kind::Shell,
            "read" => Kind::Read,
            "search" => Kind::Search,
            "edit" => Kind::Edit,
            "delete" | "move" => Kind::Delete,
            "fetch" => Kind::Web,
            "think" => Kind::Inert,
            _ => Kind::Other,
        }
    }

    /// What the call does, if its tool is of this kind.
    pub fn as_kind(&self, kind: Kind) -> GateCall {
        if let Some(name) = self.name().strip_prefix("mcp__") {
            return self.as_mcp(name, &self.input);
        }
        let paths = self.paths().into_iter();
        let operations: Vec<_> = match kind {
            Kind::Inert => return GateCall::new(self.name(), Vec::new()),
            Kind::Shell => self.command().into_iter().collect(),
            Kind::Read => paths.map(|path| Operation::Read { path }).collect(),
            Kind::Delete => paths.map(|path| Operation::Delete { path }).collect(),
            Kind::List => self.listed().map(|path| Operation::List { path }).collect(),
            Kind::Search => self.searched().map(|path| Operation::Read { path }).collect(),
            Kind::Edit => self.edits(),
            Kind::Web => {
                let target = string(&self.input, &["url", "query"]).unwrap_or(&self.title);
                vec![Operation::Web { target: target.into() }]
            }
            Kind::Skill => vec![Operation::Skill],
            Kind::Subagent => vec![Operation::Subagent],
            Kind::Other => {
                let paths = paths.map(|path| path.display().to_string()).collect();
                vec![Operation::Unknown { paths }]
            }
        };
        if operations.is_empty() {
            let why = "the agent did not send the call's arguments".into();
            return GateCall::new(self.name(), vec![Operation::Unreadable { why }]);
        }
        GateCall::new(self.name(), operations)
    }

    /// What the call does, if it is one of the MCP tool `server__tool` with these arguments.
    pub fn as_mcp(&self, name: &str, input: &Value) -> GateCall {
        let inner = Self::announced(String::new(), String::new(), input.clone());
        let mut operations = vec![Operation::Mcp { name: name.into() }];
        operations.extend(inner.command());
        let paths: Vec<_> = inner.paths().iter().map(|path| path.display().to_string()).collect();
        operations.extend((!paths.is_empty()).then_some(Operation::Unknown { paths }));
        GateCall::new(self.name(), operations)
    }

    fn paths(&self) -> Vec<PathBuf> {
        match string(&self.input, FILE) {
            Some(path) => vec![path.into()],
            None => self.locations.iter().map(|location| (&location.path).into()).collect(),
        }
    }

    fn folder(&self) -> PathBuf {
        let named = string(&self.input, FOLDER).map(PathBuf::from);
        named.or_else(|| self.paths().into_iter().next()).unwrap_or_else(|| ".".into())
    }

    fn command(&self) -> Option<Operation> {
        let cwd = string(&self.input, FOLDER).map(PathBuf::from);
        match &self.input["command"] {
            Value::String(command) => Some(Operation::Shell { command: command.clone(), cwd }),
            Value::Array(words) => {
                let argv = words.iter().map(|word| word.as_str().map(str::to_owned));
                Some(Operation::Argv { argv: argv.collect::<Option<_>>()?, cwd })
            }
            _ if self.input.is_null() && !self.title.is_empty() => {
                Some(Operation::shell(&self.title))
            }
            _ => None,
        }
    }

    /// The folder, and a pattern that leads out of it.
    fn listed(&self) -> impl Iterator<Item = PathBuf> {
        let leaves = |pattern: &&str| pattern.starts_with(['/', '~']) || pattern.contains("..");
        let far = string(&self.input, &["pattern"]).filter(leaves);
        [self.folder()].into_iter().chain(far.map(|pattern| self.folder().join(pattern)))
    }

    /// The folder, and what a filter such as `.env` picks out of it.
    fn searched(&self) -> impl Iterator<Item = PathBuf> {
        let folder = self.folder();
        let filter = string(&self.input, &["glob", "include", "include_pattern"]);
        let picked = filter.map(|filter| folder.join(filter.trim_start_matches("**/")));
        [folder].into_iter().chain(picked)
    }

    fn edits(&self) -> Vec<Operation> {
        if let Some(text) = string(&self.input, &["patchText", "patch"]) {
            return vec![Operation::Patch { text: text.into() }];
        }
        let old = string(&self.input, &["old_string", "oldString"]);
        let new = string(&self.input, &["content", "new_string", "newString"]);
        if let (Some(path), Some(new)) = (string(&self.input, FILE), new) {
            return vec![change(path.as_ref(), old, new)];
        }
        if self.changes.is_empty() {
            return self.paths().iter().map(|path| change(path, None, "")).collect();
        }
        let shown = self.changes.iter().filter_map(|part| {
            let new = part.new_text.as_deref().unwrap_or_default();
            Some(change(part.path.as_ref()?.as_ref(), part.old_text.as_deref(), new))
        });
        shown.collect()
    }
}

fn change(path: &Path, old: Option<&str>, new: &str) -> Operation {
    match old.filter(|old| !old.is_empty()) {
        Some(old) => Operation::Edit { path: path.into(), old: old.into(), new: new.into() },
        None => Operation::Write { path: path.into(), content: new.into() },
    }
}

fn string<'a>(input: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| input[key].as_str())
}
