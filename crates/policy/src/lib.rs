//! Shell analysis and rules that allow, ask about or deny a tool call.

mod call;
mod config;
mod decision;
mod policy;

pub use call::{Context, ToolCall};
pub use config::{ExceptionConfig, GuardConfig, Level, RuleConfig};
pub use decision::{Action, Decision, Match};
pub use policy::{ExampleResult, Origin, Policy, PolicyError, RuleSummary};
