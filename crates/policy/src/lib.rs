//! Shell analysis and rules that allow, ask about or deny a tool call.
//!
//! A call is parsed (`syntax`), followed as a shell would run it (`shell`) and turned into events:
//! a program starts, a file is used, unseen text runs as code. Rules see only those events, never
//! the command's text. Nothing is run or written; the disk is read to follow links, to expand
//! wildcards and to see a file that is being changed.
//!
//! ```
//! use longrein_policy::{Action, Context, Policy, ToolCall};
//!
//! let context = Context::new("/home/me", "/home/me/project");
//! let decide = |command| Policy::default().decide(&ToolCall::shell(command), &context).action;
//! assert_eq!(decide("sh -c 'git commit -anm wip'"), Action::Deny);
//! assert_eq!(decide("git commit -m 'never use --no-verify'"), Action::Allow);
//! ```

mod analyse;
mod arg;
mod braces;
mod call;
mod clis;
mod config;
mod decision;
mod effects;
mod event;
mod gate;
mod glob;
mod limits;
mod policy;
mod rules;
mod scope;
mod shell;
mod site;
mod syntax;

pub use call::{Context, ToolCall};
pub use config::{GuardConfig, Level, RuleConfig};
pub use decision::{Action, Decision, Match};
pub use gate::RequestRules;
pub use policy::{ExampleResult, Origin, Policy, PolicyError, RuleSummary};
pub use rules::guard::CANARY;
