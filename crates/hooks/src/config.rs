//! Adding longrein's hooks to the text of a CLI's configuration, finding them, and taking them out.
//!
//! The file is the user's, so it is edited as a syntax tree that keeps comments and layout.

use std::time::Duration;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use crate::command::{earlier, program_of};
use crate::dialects::opencode;
use crate::{Dialect, EventKind, HookCommand, Switch};

const BOM: &str = "\u{feff}";

/// A configuration that cannot be edited or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The text is not JSON, even allowing for comments and trailing commas.
    #[error("not valid JSON: {0}")]
    Syntax(String),
    /// It is JSON, but no CLI would read hooks from it.
    #[error("{0}")]
    Shape(String),
    /// The hook's command line cannot be given to a shell.
    #[error("the hook's command line holds a NUL character")]
    Unquotable,
}

/// One of longrein's hooks, as found in a configuration.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The event that it is listed under.
    pub event: EventKind,
    /// The program that it starts.
    pub program: String,
    /// An earlier release wrote its line, which installing again replaces.
    pub outdated: bool,
}

impl Entry {
    /// All of longrein's hooks in `text`, in any dialect's layout.
    pub fn find_all(text: &str) -> Result<Vec<Self>, ConfigError> {
        let mut entries = Vec::new();
        for (name, list) in Document::parse(text)?.event_lists() {
            let event = EventKind::named(&name).unwrap_or(EventKind::Other);
            for (handler, program) in ours(&list) {
                let outdated = line_of(&handler).is_some_and(|line| earlier(&line).is_some());
                entries.push(Self { event, program, outdated });
            }
        }
        Ok(entries)
    }

    /// `text` without longrein's hooks, or the lists and objects that held only those.
    pub fn remove_all(text: &str) -> Result<String, ConfigError> {
        let document = Document::parse(text)?;
        for (_, list) in document.event_lists() {
            ours(&list).into_iter().for_each(|(handler, _)| remove_handler(handler, &list));
        }
        Ok(document.text())
    }
}

impl Dialect {
    /// `text` with these hooks in it once. An older entry is replaced where it stands, because
    /// Codex records trust by position.
    pub fn add_hooks(self, text: &str, command: &HookCommand) -> Result<String, ConfigError> {
        let (spec, mut document) = (self.spec(), Document::parse(text)?);
        document.in_plugin = spec.layout.in_plugin;
        let misshapen = |what: &str| ConfigError::Shape(what.to_owned());
        let top = document.root.object_value_or_set();
        if spec.layout.versioned && top.get("version").is_none() {
            top.insert(0, "version", CstInputValue::Number("1".into()));
        }
        let hooks = top.object_value_or_create("hooks");
        let hooks = hooks.ok_or_else(|| misshapen("`hooks` is not an object"))?;
        for &(event, name) in spec.events {
            let list = hooks.array_value_or_create(name);
            let list = list.ok_or_else(|| misshapen(&format!("`hooks.{name}` is not a list")))?;
            let line = command.line(self, event).ok_or(ConfigError::Unquotable)?;
            let mut present = ours(&list).into_iter().map(|(handler, _)| handler);
            match present.next() {
                Some(handler) => self.fill(&handler, event, line),
                None => {
                    let mut added = append_object(&list);
                    if spec.layout.grouped {
                        added = append_object(&added.array_value_or_set("hooks"));
                    }
                    self.fill(&added, event, line);
                }
            }
            present.for_each(|extra| remove_handler(extra, &list));
        }
        Ok(document.text())
    }

    /// What in `text`, if anything, makes this CLI ignore the whole file although it parses here.
    pub fn ignores_file(self, text: &str) -> Option<&'static str> {
        let layout = &self.spec().layout;
        let plain = text.strip_prefix(BOM).unwrap_or(text);
        if plain.len() < text.len() && !layout.reads_bom {
            return Some("a byte order mark");
        }
        let strict = serde_json::from_str::<serde::de::IgnoredAny>(plain).is_ok();
        (!strict && !layout.reads_comments).then_some("comments or trailing commas")
    }

    pub(crate) fn timeout(self, event: EventKind) -> Duration {
        let cap = self.spec().layout.end_timeout.filter(|_| event == EventKind::End);
        cap.unwrap_or(event.timeout())
    }

    fn fill(self, handler: &CstObject, event: EventKind, line: String) {
        let layout = &self.spec().layout;
        let timeout = self.timeout(event).as_millis() / layout.timeout_unit.as_millis();
        let fields = [
            ("type", "command".into()),
            (layout.command_key, line.into()),
            (layout.timeout_key, CstInputValue::Number(timeout.to_string())),
        ];
        for (key, value) in fields {
            match handler.get(key) {
                Some(field) => field.set_value(value),
                None => drop(handler.append(key, value)),
            }
        }
    }
}

impl Switch {
    /// Whether the JSON settings in `text` turn hooks off with this switch.
    pub fn is_off_in_json(&self, text: &str) -> Result<bool, ConfigError> {
        Ok(self.is_off_in(&Document::parse(text)?.root.to_serde_value().unwrap_or_default()))
    }

    /// The same, for settings that are parsed already.
    pub fn is_off_in(&self, settings: &Value) -> bool {
        // VS Code keeps the dots in its keys.
        let nested = self.key.split('.').fold(settings, |table, key| &table[key]);
        *nested == self.off || settings[self.key] == self.off
    }
}

struct Document {
    bom: &'static str,
    in_plugin: bool,
    root: CstRootNode,
}

impl Document {
    fn parse(text: &str) -> Result<Self, ConfigError> {
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        let in_plugin = opencode::unwrap(text);
        let text = in_plugin.unwrap_or(text);
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(text, &options)
            .map_err(|cause| ConfigError::Syntax(cause.to_string()))?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err(ConfigError::Shape("the file is not a JSON object".into()));
        }
        // The CLIs read the last of two equal keys and this tree finds the first.
        let top = root.object_value();
        let is_hooks = |name: &&String| *name == "hooks";
        let top_names = top.as_ref().map(names).unwrap_or_default();
        let mut events = top.and_then(|top| top.object_value("hooks")).as_ref().map(names);
        let events = events.get_or_insert_default();
        events.extend(top_names.iter().filter(is_hooks).cloned());
        events.sort();
        if let Some(pair) = events.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(ConfigError::Shape(format!("the key {:?} appears twice", pair[0])));
        }
        Ok(Self { bom, in_plugin: in_plugin.is_some(), root })
    }

    fn event_lists(&self) -> Vec<(String, CstArray)> {
        let hooks = self.root.object_value().and_then(|top| top.object_value("hooks"));
        let events = hooks.map(|hooks| hooks.properties()).unwrap_or_default();
        events.iter().filter_map(|event| event.decoded_name().zip(event.array_value())).collect()
    }

    fn text(&self) -> String {
        if self.in_plugin {
            return opencode::wrap(&self.root.to_string());
        }
        format!("{}{}", self.bom, self.root)
    }
}

fn names(object: &CstObject) -> Vec<String> {
    object.properties().iter().filter_map(|field| field.decoded_name()).collect()
}

fn append_object(list: &CstArray) -> CstObject {
    list.ensure_multiline();
    let added = list.append(CstInputValue::Object(Vec::new()));
    added.as_object().expect("an object was appended")
}

/// longrein's handlers in one event's list, whether or not they stand in groups, with their programs.
fn ours(list: &CstArray) -> Vec<(CstObject, String)> {
    let handlers = list.elements().into_iter().flat_map(|item| {
        let group = item.as_object().and_then(|group| group.array_value("hooks"));
        group.map_or(vec![item], |group| group.elements())
    });
    let program = |handler: &CstObject| program_of(&line_of(handler)?);
    let handlers = handlers.filter_map(|handler| handler.as_object());
    handlers.filter_map(|handler| program(&handler).map(|program| (handler, program))).collect()
}

fn line_of(handler: &CstObject) -> Option<String> {
    let line = handler.get("command").or(handler.get("bash"))?.value()?;
    line.as_string_lit()?.decoded_value().ok()
}

/// Removes a handler of `list`, then each container around it that is left with nothing in it.
fn remove_handler(handler: CstObject, list: &CstArray) {
    let bare = |container: CstNode| {
        container.children_exclude_trivia_and_tokens().is_empty()
            && !container.children().iter().any(CstNode::is_comment)
    };
    let own_list = handler.parent().and_then(|parent| parent.as_array());
    let grouped = handler.ancestors().count() > list.ancestors().count() + 1;
    let group = handler.ancestors().find_map(|at| at.as_object()).filter(|_| grouped);
    let (event, hooks) = (list.parent(), list.ancestors().find_map(|at| at.as_object()));
    handler.remove();
    if let Some(group) = group
        && own_list.is_some_and(|own| bare(own.into()))
    {
        group.remove();
    }
    if let Some((event, hooks)) = event.zip(hooks)
        && bare(list.clone().into())
    {
        event.remove();
        if let Some(field) = hooks.parent().filter(|_| bare(hooks.clone().into())) {
            field.remove();
        }
    }
}
