//! From a tool call of any kind to its events.

use std::path::{Path, PathBuf};

use crate::ToolCall;
use crate::arg::{Arg, UNKNOWN, among};
use crate::event::Use;
use crate::limits::{MAX_COMMAND_BYTES, Undecidable};
use crate::shell::{Observer, Shell};
use crate::site::{self, Site};

const LISTS: &str = "list ls glob stat info exists tree";
const READS: &str = "read get view search grep find cat show open fetch query head tail";
const REMOVES: &str = "delete remove rm move rename trash";
const WRITES: &str = "write edit create update replace patch append insert save put set";

/// Reports every event of `call` that can be told, and why the rest cannot.
pub(crate) fn analyse<'a>(
    call: &ToolCall,
    site: &'a Site<'a>,
    observer: Observer<'a>,
) -> Option<Undecidable> {
    let (texts, folder): (&[String], &Option<PathBuf>) = match call {
        ToolCall::Shell { command, cwd } => (std::slice::from_ref(command), cwd),
        ToolCall::Argv { argv, cwd } => (argv, cwd),
        _ => (&[], &None),
    };
    if texts.iter().map(String::len).sum::<usize>() > MAX_COMMAND_BYTES {
        return Some(Undecidable::TooLong);
    }
    let file = |path: &Path| site.path_arg(&path.to_string_lossy());
    let cwd = site::join(
        &site.context.cwd.to_string_lossy(),
        &folder.as_deref().map(file).unwrap_or_default().text,
    );

    let mut shell = Shell::new(site, cwd, length(call), observer);
    let unix = |text: &str| text.replace("\r\n", "\n");
    match call {
        ToolCall::Shell { command, .. } => {
            let script = Arg::new(unix(command.trim_start_matches('\u{feff}')));
            let output = shell.script(&script, &Arg::unknown());
            shell.show(&output);
        }
        ToolCall::Argv { argv, .. } => {
            let argv: Vec<_> = argv.iter().map(|arg| Arg::new(unix(arg))).collect();
            let output = shell.run(&argv, &Arg::unknown());
            shell.show(&output);
        }
        ToolCall::Read { path } => {
            // A search tool names its files by a pattern.
            let path = file(path);
            shell.touch(&Arg { glob: path.text.contains('*'), ..path }, &Use::Read, &[])
        }
        ToolCall::Write { path, content } => {
            shell.touch(&file(path), &Use::Write(Arg::new(content)), &[])
        }
        ToolCall::Edit { path, old, new } => {
            shell.touch(
                &file(path),
                &Use::Edit { old: unix(old), new: unix(new), exact: true },
                &[],
            );
        }
        ToolCall::Delete { path } => {
            let path = file(path);
            let found = site.metadata(&site::join(&site.context.cwd.to_string_lossy(), &path.text));
            shell.touch(
                &path,
                &Use::Remove { recursive: found.is_none_or(|found| found.is_dir()) },
                &[],
            );
        }
        ToolCall::Patch { text } => shell.patch_from(&Arg::new(text), &[]),
        ToolCall::Other { name, paths } => {
            for how in guessed_uses(name) {
                paths.iter().for_each(|path| shell.touch(&site.path_arg(path), &how, &[]));
            }
        }
    }
    let has_nul = texts.iter().any(|text| text.contains(UNKNOWN));
    shell.problem.or(has_nul.then_some(Undecidable::Nul))
}

fn length(call: &ToolCall) -> usize {
    match call {
        ToolCall::Shell { command: text, .. }
        | ToolCall::Write { content: text, .. }
        | ToolCall::Edit { new: text, .. }
        | ToolCall::Patch { text } => text.len(),
        ToolCall::Argv { argv: texts, .. } | ToolCall::Other { paths: texts, .. } => {
            texts.iter().map(|text| text.len() + 1).sum()
        }
        ToolCall::Read { .. } | ToolCall::Delete { .. } => 0,
    }
}

/// What an unknown tool does to the paths in its input, going by the words of its name.
fn guessed_uses(name: &str) -> Vec<Use> {
    let mut spaced = String::new();
    let camel_case = name.contains(char::is_lowercase);
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && camel_case).then_some(' '));
        spaced.push(letter.to_ascii_lowercase());
    }
    let says = |verbs| spaced.split(|c: char| !c.is_alphabetic()).any(|word| among(word, verbs));
    match () {
        () if says(REMOVES) => vec![Use::Move],
        () if says(WRITES) => vec![Use::overwrite()],
        () if says(LISTS) => Vec::new(),
        () if says(READS) => vec![Use::Read],
        () => vec![Use::Read, Use::overwrite()],
    }
}
