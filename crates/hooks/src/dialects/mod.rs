//! One module per CLI. Each is a `SPEC`, then how it reads a tool's result and writes a reply.

pub(crate) mod claude_code;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod cursor;
pub(crate) mod gemini;
pub(crate) mod grok;
pub(crate) mod opencode;
pub(crate) mod vscode;

use crate::Dialect;
use crate::spec::Spec;

impl Dialect {
    pub(crate) const fn spec(self) -> &'static Spec {
        match self {
            Self::Grok => &grok::SPEC,
            Self::ClaudeCode => &claude_code::SPEC,
            Self::Codex => &codex::SPEC,
            Self::Copilot => &copilot::SPEC,
            Self::Gemini => &gemini::SPEC,
            Self::Cursor => &cursor::SPEC,
            Self::VsCode => &vscode::SPEC,
            Self::OpenCode => &opencode::SPEC,
        }
    }
}
