//! Profiles, requests, events and the health contract of longrein.
//!
//! This crate does no I/O, has no async code and names no vendor. Data flows one way:
//!
//! ```text
//! Request + HostFacts -> Provider::plan -> LaunchPlan
//! output bytes -> Judge -> Reader -> Events -> health -> Verdict
//! ```
//!
//! A [`Provider`] holds everything about one CLI. A [`Judge`] turns that CLI's output into a
//! [`Verdict`], whether the output is live or recorded.
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod boundary;
mod builder;
mod cause;
mod choice;
mod claims;
mod conversation;
mod dollars;
mod driver;
mod event;
mod gate;
mod git_config;
mod health;
mod host;
mod json;
mod judge;
mod limits;
mod lines;
mod mcp;
mod names;
mod own_repository;
mod plan;
mod platform;
mod preset;
mod prices;
mod profile;
mod project;
mod provider;
mod reader;
mod reason;
mod refusal;
mod rehearsal;
mod request;
mod rule;
mod service;
mod terms;
mod text;
mod verdict;
mod version;
mod witness;

pub use boundary::Openings;
pub use builder::RequestBuilder;
pub use cause::Cause;
pub use choice::{Backend, Capability, Preset, Tolerance, Transport};
pub use claims::{Artifact, Claims, json_in_answer};
pub use conversation::{ConversationFiles, Meter, Resumed};
pub use dollars::Dollars;
pub use driver::{Driver, Move, Outgoing, SENT};
pub use event::{Complaint, Event, ToolCall, ToolKind, ToolOutcome, Usage};
pub use gate::{Gate, GateCall, GateDecision, Operation};
#[doc(hidden)]
pub use git_config::git_config_values;
pub use health::{Alarm, Exit, OpenCalls};
pub use host::{HostFacts, MachineFacts, Probe, ProbeOutput, RehearsalFacts};
pub use json::{read_json, read_tagged};
pub use judge::Judge;
pub use limits::{Deadlines, Limits, MAX_BRIEF_BYTES, MAX_LINE_BYTES};
pub use mcp::McpServer;
pub use names::{Brief, InvocationId, ModelId, VariableName};
pub use own_repository::OwnRepository;
pub use plan::{Access, LaunchPlan, Mount, Staged};
pub use platform::{Os, Platform};
pub use prices::Prices;
pub use profile::{Claim, Grade, Package, Profile, Risk};
pub use project::Project;
pub use provider::{Provider, Registry};
pub use reader::{Reader, Source};
pub use reason::{Problem, Reason};
pub use rehearsal::{Action, Rehearsing, ToolUse, Wire};
pub use request::{External, Rehearse, Report, Request, Sandbox, Waivers};
pub use rule::{Rule, RuleTool};
pub use service::{Caller, Cloud, FindService, Service};
pub use terms::Terms;
pub use text::{one_line, printable};
pub use verdict::{CheckResult, Confinement, GuardDecision, Round, Status, Verdict};
pub use version::Version;
