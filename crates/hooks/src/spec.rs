//! The shape of the data that describes a dialect, and what callers may read of it.

use std::time::Duration;

use serde_json::Value;

use crate::tool::ToolKind;
use crate::{
    Dialect, Event, EventKind, Location, Reply, Scope, Switch, TestStatus, ToolResult, Vendor,
};

/// All that is particular to one dialect.
pub(crate) struct Spec {
    pub id: &'static str,
    pub name: &'static str,

    /// The events to install, under the names that the configuration uses.
    pub events: &'static [(EventKind, &'static str)],
    /// Further names that a payload may carry.
    pub other_events: &'static [(EventKind, &'static str)],
    pub tools: &'static [(ToolKind, &'static [&'static str])],
    pub mcp_names: McpNames,
    /// Reads the payload's field that holds a tool's outcome.
    pub result: fn(&Value) -> ToolResult,

    /// Writes a reply that has been downgraded already; `None` prints nothing.
    pub reply: fn(&Event, &Reply) -> Option<Value>,
    /// The reply that stands in for the CLI's own approval of a call, if it takes one.
    pub approval: Option<fn() -> Value>,
    pub asks: bool,
    pub context: &'static [EventKind],

    pub folder: &'static str,
    pub folder_variable: Option<(&'static str, &'static str)>,
    pub layout: Layout,
    pub methods: &'static [Method],
    pub sources: &'static [Location],
    pub switches: &'static [Switch],
    pub variables: &'static [&'static str],
    pub vendor: Vendor,

    /// What becomes of a call whose hook crashes or times out, before longrein's own measures.
    pub fail_mode: &'static str,
    pub ask_note: &'static str,
    pub basis: &'static str,
    pub recorded: &'static str,
}

/// How a CLI names the tool of an MCP server: a prefix, the server, a separator, the tool.
#[derive(Clone, Copy)]
pub(crate) struct McpNames {
    pub prefix: &'static str,
    pub separator: &'static str,
    /// A tool of the CLI's own that reaches whichever server its input names.
    pub carrier: Option<(&'static str, Carried)>,
}

/// From a carrier's name and input to `server__tool`.
type Carried = fn(&str, &Value) -> Option<String>;

impl McpNames {
    pub(crate) const PLAIN: Self = Self { prefix: "", separator: "_", carrier: None };
}

/// One way to install.
pub(crate) struct Method {
    pub scope: Scope,
    pub file: Location,
    pub instructions: &'static [Location],
    pub trust: Option<&'static str>,
    /// Move this only together with a test of this very method on the real binary.
    pub tested: TestStatus,
}

/// How a configuration file spells a hook.
pub(crate) struct Layout {
    /// An event lists groups, each with its own `hooks`, instead of listing handlers.
    pub grouped: bool,
    /// The file needs `"version": 1`.
    pub versioned: bool,
    pub command_key: &'static str,
    pub timeout_key: &'static str,
    pub timeout_unit: Duration,
    /// The CLI warns at every start about a longer timeout for the end of a conversation.
    pub end_timeout: Option<Duration>,
    pub reads_comments: bool,
    pub reads_bom: bool,
    /// The configuration is the head of a plugin that runs it.
    pub in_plugin: bool,
}

impl Layout {
    /// Claude Code's, from which the others differ in a field or two.
    pub(crate) const GROUPED: Self = Self {
        grouped: true,
        versioned: false,
        command_key: "command",
        timeout_key: "timeout",
        timeout_unit: Duration::from_secs(1),
        end_timeout: None,
        reads_comments: false,
        reads_bom: false,
        in_plugin: false,
    };
}

impl Dialect {
    /// The value of `--dialect` and `--provider`.
    pub fn id(self) -> &'static str {
        self.spec().id
    }

    /// The CLI's own folder, relative to the user's home.
    pub const fn folder(self) -> &'static str {
        self.spec().folder
    }

    /// The variable that moves that folder, and the folder's path below the variable's value.
    pub const fn folder_variable(self) -> Option<(&'static str, &'static str)> {
        self.spec().folder_variable
    }

    /// The file that takes longrein's hooks; `None` if the CLI has no such scope.
    pub fn hook_file(self, scope: Scope) -> Option<Location> {
        self.method(scope).map(|method| method.file)
    }

    /// The files of instructions for the model in this scope. The CLI reads the first that exists.
    pub fn instruction_files(self, scope: Scope) -> &'static [Location] {
        self.method(scope).map_or(&[], |method| method.instructions)
    }

    /// What a person must still do, or know, before hooks written in this scope are live.
    pub fn trust_step(self, scope: Scope) -> Option<&'static str> {
        self.method(scope)?.trust
    }

    /// Every place from which the CLI runs hooks. A path that ends in `/` stands for the `*.json`
    /// files in that folder.
    pub fn sources(self) -> &'static [Location] {
        self.spec().sources
    }

    /// The settings that turn all of the CLI's hooks off.
    pub fn switches(self) -> &'static [Switch] {
        self.spec().switches
    }

    /// The variables that decide which hooks the CLI loads.
    pub fn variables(self) -> &'static [&'static str] {
        self.spec().variables
    }

    fn method(self, scope: Scope) -> Option<&'static Method> {
        self.spec().methods.iter().find(|method| method.scope == scope)
    }
}
