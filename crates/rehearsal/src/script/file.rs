//! The TOML form of a script, and the mistakes that can be made in it.

use std::path::PathBuf;
use std::time::Duration;

use longrein_core::{Action, Problem, ToolUse};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::{Call, Script, Step, Times, mistake};
use crate::reply::{Fault, Reply};

const VERSION: i64 = 1;

pub(super) fn parse(text: &str) -> Result<Vec<Step<Call>>, Problem> {
    if text.len() > Script::MAX_BYTES {
        let limit = Script::MAX_BYTES >> 20;
        return Err(Problem::bad_request(format!("the script is over {limit} MiB; shorten it")));
    }
    // A multi-line string must mean the same whichever editor saved it.
    let text = Text::new(text.replace("\r\n", "\n"));

    // The version is read alone, since a newer script may hold keys that are unknown here.
    if let Some(version) = text.read::<Header>()?.version
        && *version.get_ref() != VERSION
    {
        let detail = format!(
            "this longrein reads scripts of version {VERSION}, not {}; upgrade it or change `version`",
            version.get_ref()
        );
        return Err(mistake(text.line_at(version.span().start), &detail));
    }

    let mut steps: Vec<Step<Call>> = Vec::new();
    let mut endless = None;
    for table in text.read::<ScriptTable>()?.step {
        let line = text.line_at(table.span().start);
        if let Some(earlier) = endless {
            let detail = format!(
                "this step is never reached; give the one at line {earlier} a `when`, or a number for `times`"
            );
            return Err(mistake(line, &detail));
        }
        let step = table.into_inner().into_step(line).map_err(|detail| mistake(line, &detail))?;
        endless = (step.times == Times::Always && step.when.is_none()).then_some(line);
        steps.push(step);
    }
    if steps.is_empty() {
        return Err(Problem::bad_request(
            "the script has no step; add a line [[step]] and, under it, say = \"Done.\"",
        ));
    }
    Ok(steps)
}

/// The script's text, with an index of its lines.
struct Text {
    text: String,
    line_ends: Vec<usize>,
}

impl Text {
    fn new(text: String) -> Self {
        Self { line_ends: text.match_indices('\n').map(|(at, _)| at).collect(), text }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            let line = self.line_at(error.span().map_or(0, |span| span.start));
            // The usual cause is `[step]`, which serde's words do not help to find.
            let list = "a list in [ ]; a step starts with [[step]]";
            mistake(line, &error.message().replace("a sequence", list))
        })
    }
}

#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptTable {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    step: Vec<Spanned<StepTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a [[step]] table")]
struct StepTable {
    say: Option<String>,
    think: Option<String>,
    read: Option<PathBuf>,
    write: Option<WriteTable>,
    edit: Option<EditTable>,
    shell: Option<String>,
    tool: Option<ToolTable>,
    #[serde(default)]
    calls: Vec<CallTable>,
    fail: Option<Fault>,
    retry_after: Option<Span>,
    wait: Option<Span>,
    times: Option<Times>,
    when: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CallTable {
    Read(PathBuf),
    Write(WriteTable),
    Edit(EditTable),
    Shell(String),
    Tool(ToolTable),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ path = \"…\", content = \"…\" }")]
struct WriteTable {
    path: PathBuf,
    content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ path = \"…\", old = \"…\", new = \"…\" }")]
struct EditTable {
    path: PathBuf,
    old: String,
    new: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ name = \"…\", input = { … } }")]
struct ToolTable {
    name: String,
    input: Option<serde_json::Value>,
}

impl StepTable {
    fn into_step(self, line: usize) -> Result<Step<Call>, String> {
        let mut calls: Vec<_> = [
            self.read.map(CallTable::Read),
            self.write.map(CallTable::Write),
            self.edit.map(CallTable::Edit),
            self.shell.map(CallTable::Shell),
            self.tool.map(CallTable::Tool),
        ]
        .into_iter()
        .flatten()
        .collect();
        if calls.len() + usize::from(!self.calls.is_empty()) > 1 {
            return Err("a step takes one of `read`, `write`, `edit`, `shell`, `tool` and `calls`; \
                start a new [[step]], or list them in order: calls = [{ read = \"…\" }, { shell = \"…\" }]"
                .into());
        }
        calls.extend(self.calls);

        let acts = self.think.is_some() || !calls.is_empty();
        let speaks = self.say.as_ref().is_some_and(|text| !text.is_empty());
        match self.fail {
            None if !acts && self.say.is_none() => {
                Err("this step does nothing; give it `say`, `think`, a tool call or `fail`")
            }
            Some(Fault::Status(_)) if acts => {
                Err("an HTTP error holds no thought or tool call; move those to another step")
            }
            Some(Fault::Empty | Fault::ContextFull) if acts || speaks => {
                Err("this fault sends no text, thought or tool call; move those to another step")
            }
            Some(Fault::RefusalText) if !speaks => {
                Err("\"refusal-text\" needs the words of the refusal; add `say`")
            }
            Some(Fault::Status(_)) => Ok(()),
            _ if self.retry_after.is_some() => {
                Err("`retry-after` goes with an HTTP error; add one, such as fail = 429")
            }
            _ => Ok(()),
        }?;

        let reply = Reply {
            think: self.think.unwrap_or_default(),
            say: self.say.unwrap_or_default(),
            calls: calls.into_iter().map(CallTable::into_call).collect::<Result<_, _>>()?,
            fault: self.fail,
            // The header counts whole seconds.
            retry_after_seconds: self.retry_after.map(|span| span.0.as_secs_f64().ceil() as u64),
        };
        let times = self.times.unwrap_or(Times::Count(1));
        let wait = self.wait.map_or(Duration::ZERO, |span| span.0);
        Ok(Step { line, reply, times, when: self.when, wait })
    }
}

impl CallTable {
    fn into_call(self) -> Result<Call, String> {
        Ok(Call::Neutral(match self {
            Self::Read(path) => Action::Read { path },
            Self::Write(WriteTable { path, content }) => Action::Write { path, content },
            Self::Edit(EditTable { path, old, new }) => Action::Edit { path, old, new },
            Self::Shell(command) => Action::Shell { command },
            Self::Tool(ToolTable { name, input }) => {
                let input = input.unwrap_or_else(|| serde_json::json!({}));
                if !input.is_object() && !input.is_string() {
                    return Err("a tool's `input` is a table, or a string of free text".into());
                }
                return Ok(Call::Verbatim(ToolUse::new(name, input)));
            }
        }))
    }
}

/// Reads a key that takes more than one TOML type, with one message for every wrong value.
fn read_value<'de, D: serde::Deserializer<'de>, T>(
    deserializer: D,
    read: impl FnOnce(&Value) -> Option<T>,
    wanted: &str,
) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    read(&value).ok_or_else(|| serde::de::Error::custom(format!("{value} is not {wanted}")))
}

impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let names: Vec<_> = Self::NAMED.iter().map(|(name, _)| format!("{name:?}")).collect();
        let wanted = format!("a fault; use {} or a number from 400 to 599", names.join(", "));
        let read = |value: &Value| match value {
            Value::Integer(status @ 400..=599) => Some(Self::Status(*status as u16)),
            Value::String(word) => Self::NAMED.iter().find(|known| known.0 == word).map(|k| k.1),
            _ => None,
        };
        read_value(deserializer, read, &wanted)
    }
}

impl<'de> Deserialize<'de> for Times {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |value: &Value| match value {
            Value::Integer(count @ 1..) => Some(Self::Count(count.unsigned_abs())),
            Value::String(word) if word == "always" => Some(Self::Always),
            _ => None,
        };
        read_value(deserializer, read, "a count; use a number from 1 up, or \"always\"")
    }
}

/// A length of time: `"500ms"`, or a number of seconds.
struct Span(Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |value: &Value| match value {
            Value::Integer(seconds @ 0..) => Some(Duration::from_secs(seconds.unsigned_abs())),
            Value::String(text) => humantime::parse_duration(text).ok(),
            _ => None,
        };
        read_value(deserializer, read, "a duration; write it like \"500ms\" or \"2s\"").map(Self)
    }
}
