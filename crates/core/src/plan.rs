//! A launch as a value. Building one touches nothing; the runner carries it out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

/// Everything that starting one worker takes. All paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LaunchPlan {
    /// The program.
    pub program: PathBuf,
    /// Its arguments. Never the brief, never a secret.
    pub args: Vec<String>,
    /// The folder that it starts in: the workspace.
    pub cwd: PathBuf,
    /// Variables to set on top of the allow-list. Never a secret.
    pub env: BTreeMap<String, String>,
    /// Text for standard input, which is otherwise empty.
    #[serde(serialize_with = "as_length")]
    pub stdin: Option<String>,
    /// Files to create first, in this order, in the scratch folder or the workspace.
    pub files: Vec<Staged>,
    /// Restrictions that the CLI cannot keep by itself. Any of them makes the run need
    /// bubblewrap; the rest of the machine looks as it is.
    pub restrictions: Vec<Mount>,
    /// What the CLI needs from the home folder that the `external` sandbox hides. A path that
    /// does not exist is left out.
    pub needs: Vec<Mount>,
    /// What the CLI's own sandbox closes to commands, where they could otherwise write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<PathBuf>,
    /// The ids of open risks that this launch has, besides the profile's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub risks: Vec<&'static str>,
    /// The CLI needs a terminal. Its standard output and error stay pipes.
    pub pty: bool,
    /// Files to judge after the exit. `*` stands for any text within one part of a path, and
    /// `{session}` for the id in the reader's [`Event::Session`](crate::Event::Session).
    pub witnesses: Vec<PathBuf>,
    /// Globs of the CLI's own files that it sends the model to, such as a long output or a skill.
    /// The gate opens them to the file tools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_paths: Vec<Mount>,
    /// Where the CLI stores the conversation, if it can continue one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<crate::ConversationFiles>,
    /// The MCP servers that will load.
    pub mcp_servers: Vec<String>,
    /// Things about this launch that the result should say.
    pub notes: Vec<String>,
    /// What the provider's [`Driver`](crate::Driver) is to say, in its own notation. With any,
    /// standard input stays open.
    #[serde(serialize_with = "count", skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<String>,
    /// The profile's format that the output will have, if it is not the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

impl LaunchPlan {
    /// Runs `program` in `cwd`, with no arguments yet.
    pub fn new(program: impl Into<PathBuf>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            cwd: cwd.into(),
            env: BTreeMap::new(),
            stdin: None,
            files: Vec::new(),
            restrictions: Vec::new(),
            needs: Vec::new(),
            closed: Vec::new(),
            risks: Vec::new(),
            pty: false,
            witnesses: Vec::new(),
            tool_paths: Vec::new(),
            conversation: None,
            mcp_servers: Vec::new(),
            notes: Vec::new(),
            messages: Vec::new(),
            format: None,
        }
    }

    /// Adds arguments.
    pub fn push<T: Into<String>>(&mut self, args: impl IntoIterator<Item = T>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    /// Sets a variable.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.to_owned(), value.to_string());
    }
}

/// Something created for one run and removed after it. Missing parent folders are created.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Staged {
    /// A new file. An existing path is a refusal. The only kind allowed in the workspace.
    File {
        path: PathBuf,
        #[serde(rename = "bytes", serialize_with = "length")]
        contents: String,
    },
    /// An empty folder.
    Folder { path: PathBuf },
    /// A symbolic link to `target`, if that exists.
    Link { path: PathBuf, target: PathBuf },
    /// A copy of the file or folder `from`, if that exists.
    Copy { path: PathBuf, from: PathBuf },
    /// A folder of links to each entry of `of` (which may be missing), but those in `except`.
    Mirror { path: PathBuf, of: PathBuf, except: Vec<String> },
}

impl Staged {
    /// Where it is created.
    pub fn path(&self) -> &Path {
        match self {
            Self::File { path, .. }
            | Self::Folder { path }
            | Self::Link { path, .. }
            | Self::Copy { path, .. }
            | Self::Mirror { path, .. } => path,
        }
    }
}

/// A path and what the worker may do with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mount {
    /// The file or folder.
    pub path: PathBuf,
    /// What the worker may do.
    pub access: Access,
    /// A staged file to show in place of the one at `path`, which must exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<PathBuf>,
}

impl Mount {
    /// `path` with this access.
    pub fn new(path: impl Into<PathBuf>, access: Access) -> Self {
        Self { path: path.into(), access, stand_in: None }
    }

    /// Shows the staged file `stand_in`, read-only, in place of `path`.
    pub fn replaced(path: impl Into<PathBuf>, stand_in: PathBuf) -> Self {
        Self { stand_in: Some(stand_in), ..Self::new(path, Access::ReadOnly) }
    }
}

/// What a worker may do with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Access {
    /// It looks empty.
    Hidden,
    /// Read it.
    ReadOnly,
    /// Read and write it.
    Writable,
    /// Read it, but neither change it nor create it. Landlock cannot see to that in a writable
    /// folder.
    Protected,
    /// Replace this file, as a CLI does when it renews a login. That takes its folder, in which
    /// all else but lock files is then `Protected`.
    Renewable,
}

// A printed plan shows sizes: the contents are the brief, or settings that may hold secrets.
fn length<S: serde::Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
    text.len().serialize(to)
}

fn count<S: serde::Serializer>(messages: &[String], to: S) -> Result<S::Ok, S::Error> {
    messages.len().serialize(to)
}

fn as_length<S: serde::Serializer>(text: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    text.as_ref().map(String::len).serialize(to)
}
