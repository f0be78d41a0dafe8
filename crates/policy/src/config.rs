//! The `[guard]` section of `longrein.toml`, as written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The guard's rules, read from the `[guard]` table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GuardConfig {
    /// Another level for a built-in rule, by its id.
    pub(crate) levels: BTreeMap<String, Level>,
    /// Rules of your own.
    pub(crate) rules: Vec<RuleConfig>,
    /// Commands and paths that a rule lets through.
    pub(crate) exceptions: Vec<ExceptionConfig>,
}

/// What a rule does when it matches, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Nothing.
    Off,
    /// Record the call and let it run.
    Log,
    /// A person must agree first.
    Ask,
    /// The call does not run.
    Deny,
}

impl Level {
    /// The level as a configuration file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Log => "log",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// A rule of your own. It matches when any of `commands`, `reads`, `writes` and `overwrites` does.
///
/// In each list the last pattern that fits decides, and one that starts with `!` takes a match back.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RuleConfig {
    /// The name in decisions and in the audit log.
    pub id: String,
    /// What a match does.
    pub level: Level,
    /// Tells the model why, and what to do instead.
    pub reason: String,
    /// A program, then words that its arguments hold in this order and flags that they hold anywhere.
    #[serde(default)]
    pub commands: Vec<String>,
    /// Narrows `commands` to those given such a statement, as an argument or as input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    /// Narrows `commands` to those with an argument that such a command printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fed_by: Vec<String>,
    /// Globs of files that may not be read.
    #[serde(default)]
    pub reads: Vec<String>,
    /// Globs of files that may not be written, moved or removed.
    #[serde(default)]
    pub writes: Vec<String>,
    /// Globs of files that may not be replaced, moved or removed. Appending and editing pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overwrites: Vec<String>,
    /// Narrows the rule to files and operands outside the workspace and the temporary folders.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside_workspace: bool,
    /// Commands that the rule must match.
    #[serde(default)]
    pub examples: Vec<String>,
    /// Commands that the rule must leave alone.
    #[serde(default)]
    pub counter_examples: Vec<String>,
}

impl RuleConfig {
    /// A rule that matches nothing until it is given commands or paths.
    pub fn new(id: impl Into<String>, level: Level, reason: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            level,
            reason: reason.into(),
            commands: Vec::new(),
            statements: Vec::new(),
            fed_by: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            overwrites: Vec::new(),
            outside_workspace: false,
            examples: Vec::new(),
            counter_examples: Vec::new(),
        }
    }
}

/// A narrow exception to one rule. Given both commands and paths, both must fit.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ExceptionConfig {
    /// The id of the rule.
    pub rule: String,
    /// Whole commands, word for word; `*` stands for any text within one word.
    #[serde(default)]
    pub commands: Vec<String>,
    /// Globs of files and folders.
    #[serde(default)]
    pub paths: Vec<String>,
}
