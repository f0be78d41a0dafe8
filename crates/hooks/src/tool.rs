//! What a tool call does, whatever its CLI calls the tool and its arguments.
//!
//! The CLIs borrow each other's names (Copilot CLI can send Claude Code's tools with its own
//! keys), so names and keys are looked up across all of them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Dialect;
use crate::fields::{first_of, string_at, strings_in};

const COMMAND: &[&str] = &["command", "cmd"];
const FOLDER: &[&str] = &["workdir", "dir_path", "cwd", "working_directory", "directory"];
const FILE: &[&str] =
    &["file_path", "filePath", "path", "target_file", "absolute_path", "notebook_path"];
const CONTENT: &[&str] = &["content", "contents", "file_text"];
const OLD: &[&str] = &["old_string", "old_str", "oldString"];
const NEW: &[&str] = &["new_string", "new_str", "newString", "new_source", "code", "newCode"];
const PATCH: &[&str] = &["input", "patch", "patchText", "command"];
/// Parts of the keys under which an unknown tool is taken to name files.
const PATH_WORDS: &[&str] =
    &["path", "file", "dir", "folder", "source", "src", "dest", "dst", "target", "uri", "output"];

/// Shells whose language the rules cannot read, as parts of a tool's name or of its `shell`.
const FOREIGN_SHELLS: &[&str] = &["powershell", "pwsh", "cmd.exe", "nushell"];

/// The longest path that Linux accepts.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Shell,
    Read,
    /// Reads the contents of the files that it is pointed at, if any.
    Search,
    Write,
    Edit,
    Patch,
    Delete,
    /// Runs nothing and touches no file's contents.
    Inert(Role),
    /// The guard judges it by its arguments, as it does a tool that no dialect lists.
    Guessed(Role),
}

/// What the guard need not tell apart, and the gate must.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    List,
    Skill,
    Subagent,
    Web,
    /// Keeps notes for the model, or follows a command that was approved when it started.
    Bookkeeping,
    /// None of those: the gate sees what the guard sees.
    Ordinary,
}

/// One thing that a tool call does. Paths are as the model wrote them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Operation {
    /// Runs `command` in a shell, in `cwd` if the call names a folder.
    Shell { command: String, cwd: Option<PathBuf> },
    /// Runs a program and its arguments without a shell.
    Argv { argv: Vec<String>, cwd: Option<PathBuf> },
    /// Reads or searches a file.
    Read { path: PathBuf },
    /// Creates or replaces a file.
    Write { path: PathBuf, content: String },
    /// Replaces `old` with `new` in a file.
    Edit { path: PathBuf, old: String, new: String },
    /// Applies a patch.
    Patch { text: String },
    /// Removes a file or folder.
    Delete { path: PathBuf },
    /// Calls a tool that no dialect lists, with these arguments that could be paths.
    Unknown { paths: Vec<String> },
    /// Does something that cannot be told from the payload, for the reason given.
    Unreadable(&'static str),
}

pub(crate) fn operations(name: &str, input: &Value) -> Vec<Operation> {
    let kind = kind_of(name).filter(|kind| !matches!(kind, ToolKind::Guessed(_)));
    let patch = input.as_str().or_else(|| string_at(input, PATCH));
    // Copilot CLI reports a patch as an edit when its hook is configured the Claude Code way.
    let is_patch = |text: &&str| match kind {
        Some(ToolKind::Patch) => true,
        Some(ToolKind::Edit | ToolKind::Write) | None => text.starts_with("*** Begin Patch"),
        _ => false,
    };
    if let Some(text) = patch.filter(is_patch) {
        return vec![Operation::Patch { text: text.to_owned() }];
    }
    let known = match kind {
        Some(kind) => read_as(kind, input),
        None => guess(name, input),
    };
    let mut operations = known
        .unwrap_or_else(|| vec![Operation::Unreadable("the call's arguments are not as expected")]);
    // The command is judged as well, since `git push -f` means the same in every shell.
    if is_for_foreign_shell(name, input) {
        operations.insert(0, Operation::Unreadable("only the language of sh and bash can be read"));
    }
    operations
}

fn is_for_foreign_shell(name: &str, input: &Value) -> bool {
    if let (Some(name), Some(input)) = (string_at(input, &["tool_name"]), input.get("tool_input")) {
        return is_for_foreign_shell(name, input);
    }
    let names = [name, input["shell"].as_str().unwrap_or_default()].join(" ").to_ascii_lowercase();
    FOREIGN_SHELLS.iter().any(|shell| names.contains(shell))
        && first_of(input, &["command", "cmd", "input", "script", "code"]).is_some()
}

/// Letter case does not count.
pub(crate) fn kind_of(name: &str) -> Option<ToolKind> {
    let mut tools = Dialect::ALL.iter().flat_map(|dialect| dialect.spec().tools);
    let listed = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    tools.find(|(_, names)| listed(names)).map(|&(kind, _)| kind)
}

/// `None` if an argument that this kind of tool must have is missing.
fn read_as(kind: ToolKind, input: &Value) -> Option<Vec<Operation>> {
    let path = || string_at(input, FILE).map(PathBuf::from);
    let operation = match kind {
        ToolKind::Inert(_) => return Some(Vec::new()),
        ToolKind::Search => return Some(searched(input)),
        ToolKind::Edit => return edits(input),
        ToolKind::Patch | ToolKind::Guessed(_) => return None,
        // Claude Code's `Monitor` can listen to a WebSocket instead.
        ToolKind::Shell if first_of(input, COMMAND).is_none() && !input["ws"].is_null() => {
            return Some(Vec::new());
        }
        ToolKind::Shell => {
            let input =
                input.get("task").filter(|task| task["command"].is_string()).unwrap_or(input);
            run(first_of(input, COMMAND).or(input.get("input"))?, input)?
        }
        ToolKind::Read => Operation::Read { path: path()? },
        ToolKind::Delete => Operation::Delete { path: path()? },
        ToolKind::Write => match first_of(input, CONTENT) {
            Some(content) => Operation::Write { path: path()?, content: content.as_str()?.into() },
            None => return edits(input),
        },
    };
    Some(vec![operation])
}

/// A new tool, or an MCP server's, is judged by the arguments that it has in common with known ones.
fn guess(name: &str, input: &Value) -> Option<Vec<Operation>> {
    if name.is_empty() && !input.is_object() {
        return None;
    }
    let runs = first_of(input, COMMAND).is_some();
    // Grok reaches every MCP tool through one tool of its own.
    if let (Some(name), Some(input)) = (string_at(input, &["tool_name"]), input.get("tool_input"))
        && !runs
    {
        return guess(name, input);
    }
    let shapes = [ToolKind::Shell, ToolKind::Write].into_iter();
    let shapes = shapes.filter(|&kind| kind != ToolKind::Shell || runs);
    let mut found: Vec<_> = shapes.filter_map(|kind| read_as(kind, input)).flatten().collect();
    if name.is_empty() {
        return if found.is_empty() { read_as(ToolKind::Read, input) } else { Some(found) };
    }
    found.push(Operation::Unknown { paths: paths_in(input, true) });
    Some(found)
}

/// A bare name counts only under a key that speaks of files: as a query or a label, `.env` is
/// merely mentioned.
fn paths_in(value: &Value, under_a_path_key: bool) -> Vec<String> {
    let is_path_key = |key: &str| {
        let key = key.to_ascii_lowercase();
        ["to", "from", "name"].contains(&&*key) || PATH_WORDS.iter().any(|word| key.contains(word))
    };
    match value {
        Value::String(text)
            if (1..=MAX_PATH_BYTES).contains(&text.len()) && !text.contains('\n') =>
        {
            let spelt_as_one =
                ["/", "~/", "./", "../", "file://"].iter().any(|it| text.starts_with(it));
            let is_path = spelt_as_one || under_a_path_key && !text.contains("://");
            is_path.then(|| text.clone()).into_iter().collect()
        }
        Value::Array(items) => items.iter().flat_map(|it| paths_in(it, under_a_path_key)).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, it)| paths_in(it, is_path_key(key))).collect()
        }
        _ => Vec::new(),
    }
}

fn run(command: &Value, input: &Value) -> Option<Operation> {
    let cwd = string_at(input, FOLDER).map(PathBuf::from);
    if let Some(command) = command.as_str() {
        let mut command = command.to_owned();
        for argument in input["args"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            command.extend([" ", &shlex::try_quote(argument).ok()?]);
        }
        return Some(Operation::Shell { command, cwd });
    }
    let argv = command.as_array()?.iter().map(|word| word.as_str().map(str::to_owned));
    Some(Operation::Argv { argv: argv.collect::<Option<_>>()?, cwd })
}

fn searched(input: &Value) -> Vec<Operation> {
    let under = |keys: &[&str]| -> Vec<&Path> {
        keys.iter().flat_map(|key| strings_in(&input[key])).map(Path::new).collect()
    };
    let places = [under(FILE), under(&["paths", "dir_path"])].concat();
    let folder = places.first().copied().unwrap_or(Path::new(""));
    // A filter such as `.env` picks that file out of the folder.
    let filters = under(&["glob", "include", "include_pattern", "includePattern"]);
    let paths = places.iter().map(|place| place.to_path_buf());
    let paths = paths.chain(
        filters.iter().map(|filter| folder.join(filter.strip_prefix("**").unwrap_or(filter))),
    );
    paths.map(|path| Operation::Read { path }).collect()
}

fn edits(input: &Value) -> Option<Vec<Operation>> {
    let several = first_of(input, &["edits", "replacements"]).and_then(Value::as_array);
    let one = |edit: &Value| {
        Some(Operation::Edit {
            path: string_at(edit, FILE).or(string_at(input, FILE))?.into(),
            old: string_at(edit, OLD).unwrap_or_default().to_owned(),
            new: match first_of(edit, NEW) {
                Some(Value::Array(lines)) => {
                    lines.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join("\n")
                }
                Some(new) => new.as_str()?.to_owned(),
                // Removing a notebook's cell, or text in Copilot CLI, leaves the new text out.
                None => {
                    first_of(edit, OLD).or(first_of(edit, &["edit_mode", "editType"]))?;
                    String::new()
                }
            },
        })
    };
    several.map_or(std::slice::from_ref(input), Vec::as_slice).iter().map(one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_two_dialects_list_has_one_kind() {
        for dialect in Dialect::ALL {
            for &(kind, names) in dialect.spec().tools {
                for name in names {
                    assert_eq!(kind_of(name), Some(kind), "{name} of {dialect}");
                }
            }
        }
    }
}
