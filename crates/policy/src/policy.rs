//! The rules in force, and their decision on a call.
#![allow(missing_docs)]

use crate::{Action, Context, Decision, GuardConfig, Level, Match, RuleConfig, ToolCall};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    BuiltIn,
    User,
    Repository,
    Added,
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
#[non_exhaustive]
pub struct PolicyError {
    pub origin: Origin,
    pub problem: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleSummary {
    pub id: String,
    pub level: Level,
    pub origin: Origin,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExampleResult {
    pub rule: String,
    pub command: String,
    pub should_match: bool,
    pub passed: bool,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Policy {}

impl Policy {
    pub fn new(_user: &GuardConfig, _repository: &GuardConfig) -> Result<Self, PolicyError> {
        Ok(Self {})
    }
    pub fn add_rule(&mut self, _rule: RuleConfig) -> Result<(), PolicyError> {
        Ok(())
    }
    /// No rule is evaluated yet, so every call is an ask.
    pub fn decide(&self, _call: &ToolCall, _context: &Context) -> Decision {
        let cause = Match { rule: "undecidable".into(), reason: "No rule is loaded.".into() };
        Decision { action: Action::Ask, cause: Some(cause), logged: Vec::new() }
    }
    pub fn rules(&self) -> Vec<RuleSummary> {
        Vec::new()
    }
    pub fn check_examples(&self, _context: &Context) -> Vec<ExampleResult> {
        Vec::new()
    }
}
