//! The memory crate, through its public interface.

mod claims;
mod conversation;
mod decisions;
mod recall;
mod store;
mod work;

use std::fs;
use std::path::PathBuf;

use longrein_memory::{
    Claim, Conversation, Filter, Level, NewClaim, RuleConfig, Settings, Store, ToolResult,
};
use longrein_settings::Places;

/// A state folder and a repository, both empty.
struct World {
    scratch: tempfile::TempDir,
    places: Places,
    repo: PathBuf,
}

impl World {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let repo = scratch.path().join("repo");
        fs::create_dir_all(repo.join(".git")).unwrap();
        Self { places: Places::under(scratch.path().join("home")), repo, scratch }
    }

    fn store(&self) -> Store {
        Store::open(&self.places, &self.repo).unwrap()
    }

    fn add(&self, text: &str, adjust: impl FnOnce(&mut NewClaim)) -> Claim {
        self.store().add(claim(text, adjust)).unwrap()
    }

    /// Plain claims, in one transaction.
    fn fill(&self, texts: impl IntoIterator<Item = String>) {
        let line = |text| serde_json::json!({ "text": text }).to_string() + "\n";
        let lines: String = texts.into_iter().map(line).collect();
        self.store().import(lines.as_bytes(), None, Default::default()).unwrap();
    }

    fn talk(&self, id: &str, adjust: impl FnOnce(&mut Settings)) -> Conversation {
        let mut settings = Settings::default();
        adjust(&mut settings);
        Conversation::join(&self.places, &self.repo, id, settings).unwrap()
    }
}

fn claim(text: &str, adjust: impl FnOnce(&mut NewClaim)) -> NewClaim {
    let mut claim = NewClaim::new(text, "test");
    adjust(&mut claim);
    claim
}

fn deny(command: &str) -> Option<RuleConfig> {
    let mut rule = RuleConfig::new("", Level::Deny, "");
    rule.commands.push(command.to_owned());
    Some(rule)
}

fn texts(store: &Store) -> Vec<String> {
    store.claims(Filter::default()).unwrap().into_iter().map(|claim| claim.text).collect()
}

/// What the model is told at a prompt.
fn prompt(talk: &Conversation, text: &str) -> String {
    talk.prompted(text).unwrap();
    talk.take_context().unwrap().unwrap_or_default()
}

/// What the model is told after a tool.
fn tool(talk: &Conversation, input: &str, output: &str, failed: bool) -> String {
    talk.tool_finished(ToolResult::new(input, output, failed)).unwrap();
    talk.take_context().unwrap().unwrap_or_default()
}

/// The ids of the claims in a delivery.
fn ids(context: &str) -> Vec<i64> {
    let id = |line: &str| line.strip_prefix("- [")?.split_once(']')?.0.parse().ok();
    context.lines().filter_map(id).collect()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, longrein_memory::Error>, naming: &str) {
    let problem = result.unwrap_err().to_string();
    assert!(problem.contains(naming), "{problem}");
}
