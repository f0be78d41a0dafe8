//! One module per CLI. Each is a `SPEC`, then how it reads a tool's result and writes a reply.

pub(crate) mod claude_code;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod cursor;
pub(crate) mod gemini;
pub(crate) mod grok;
pub(crate) mod opencode;
pub(crate) mod vscode;
