//! Shell analysis and rules that allow, ask about or deny a tool call.
