//! What a call would do, step by step. Analysis produces events; rules see nothing else.

use crate::arg::Arg;
use crate::scope::Scope;
use crate::site::Place;

#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    /// A program starts. Its wrappers have had events of their own.
    Run(&'a Command<'a, 'a>),
    /// A command whose files are not followed: a module or script that an interpreter is given, or
    /// what runs in a container or on another machine.
    Implied(&'a Command<'a, 'a>),
    /// A file is used.
    File(&'a Place, &'a Use),
    /// Text that nobody has seen is run as code.
    UnseenCode,
    /// A program's token or key is part of what the call prints.
    ShownCredential,
}

pub(crate) struct Command<'a, 's> {
    /// See [`Arg::program`].
    pub(crate) program: &'a str,
    /// What follows the program.
    pub(crate) args: &'a [Arg],
    pub(crate) stdin: &'a Arg,
    pub(crate) scope: &'s Scope,
}

/// What happens to a file. Text may hold [`crate::arg::UNKNOWN`].
#[derive(Debug, Clone)]
pub(crate) enum Use {
    /// Its contents are shown or copied.
    Read,
    /// Its contents become this.
    Write(Arg),
    /// This is added at its end.
    Append(Arg),
    /// Some text takes the place of other text. When not `exact`, they are a pattern and a script.
    Edit { old: String, new: String, exact: bool },
    /// It is deleted.
    Remove { recursive: bool },
    /// It is moved elsewhere, with all that it holds.
    Move,
    /// Its owner or permissions change, in a way that may stop it from being read or run.
    Restrict,
}

impl Use {
    pub(crate) fn overwrite() -> Self {
        Self::Write(Arg::unknown())
    }

    /// Whether it affects all that a folder holds.
    pub(crate) fn takes_contents(&self) -> bool {
        matches!(self, Self::Remove { recursive: true } | Self::Move | Self::Restrict)
    }

    /// The text that it puts into the file.
    pub(crate) fn added(&self) -> Option<&str> {
        match self {
            Self::Write(text) | Self::Append(text) => Some(&text.text),
            Self::Edit { new, .. } => Some(new),
            _ => None,
        }
    }

    /// The file's whole text afterwards, if that can be told.
    pub(crate) fn apply(&self, before: &str) -> Option<String> {
        match self {
            Self::Write(text) => Some(text.text.clone()),
            Self::Append(text) => Some(format!("{before}{}", text.text)),
            Self::Edit { old, new, exact: true } if !old.is_empty() => {
                // Some tools replace every occurrence, so assume that this one does.
                let before = before.replace("\r\n", "\n");
                let count = before.matches(old.as_str()).count();
                (count > 0 && count * new.len() <= 1 << 22).then(|| before.replace(old, new))
            }
            Self::Edit { new, exact: true, .. } => Some(format!("{before}{new}")),
            _ => None,
        }
    }
}
