//! What differs between agents, as data.

/// What a tool does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Runs a command.
    Shell,
    /// Reads a file.
    Read,
    /// Searches the contents of files.
    Search,
    /// Lists names.
    List,
    /// Creates, changes or patches files.
    Edit,
    /// Removes or moves files.
    Delete,
    /// Fetches a page or searches the web.
    Web,
    /// Loads a skill.
    Skill,
    /// Starts a subagent.
    Subagent,
    /// Has no effect, like a to-do list.
    Inert,
    /// None of these, such as an MCP server's tool.
    Other,
}

/// What differs between agents, as data.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Conventions {
    /// The agent's tools, by name. Any other has the kind that its call states.
    pub tools: &'static [(Kind, &'static [&'static str])],
    /// The request that announces each call before it runs, if the agent has one. Its parameters
    /// are `sessionId`, `toolUseId`, `toolName` and `toolInput`, and the answer to a denied call
    /// is `{"decision": "deny", "systemMessage": REASON}`.
    pub hook: Option<&'static str>,
    /// How a permission request is turned down.
    pub rejection: Rejection,
    /// The launch makes the agent ask about every call, so one that runs unasked fails the run.
    /// Otherwise the gate judges such a call after it has run.
    pub always_asks: bool,
    /// It may be slow to exit, so it is ended once it has answered `session/close`.
    pub lingers: bool,
}

impl Conventions {
    /// An agent of which only the protocol is known.
    pub const PLAIN: Self = Self {
        tools: &[],
        hook: None,
        rejection: Rejection::Plain,
        always_asks: false,
        lingers: false,
    };
}

/// How the model learns why a call was denied. The protocol has no field for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// In another prompt, if the rejection ends the turn.
    Plain,
    /// Under this key of the answer's `_meta`.
    Meta(&'static str),
    /// In place of an option's id, for an agent that fails the call and quotes an id that it lacks.
    AsOption,
}
