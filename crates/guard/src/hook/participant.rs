//! How a program takes part in a conversation with things that this crate must not depend on.

use std::error::Error;

use longrein_hooks::Event;
use longrein_memory::{Conversation, Settings};
use longrein_settings::ConfigFile;

use crate::Site;

/// A program's own part in prompts and stops: see `serve_hook_with`.
///
/// It is called with or without a store, and never for a subagent. An error or a panic is
/// reported on standard error and blocks nothing. A CLI that runs two hook files calls it twice.
pub trait Participant {
    /// A prompt has started a turn. What is told to the conversation now goes out at the first
    /// event that carries context, which may be this one.
    fn prompted(&self, at: &Moment<'_>, prompt: &str) -> Result<(), Box<dyn Error>>;

    /// The reason to block the end of a turn. Not asked after a block, or at shutdown.
    fn stopping(&self, at: &Moment<'_>) -> Result<Option<String>, Box<dyn Error>>;
}

/// An event in a conversation, with what the hook has read for it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Moment<'a> {
    /// What the CLI sent.
    pub event: &'a Event,
    /// Where it works.
    pub site: &'a Site,
    /// The user's `longrein.toml`, or the file named by `--config`.
    pub user_file: Option<&'a ConfigFile>,
    /// The repository's `longrein.toml`.
    pub repository_file: Option<&'a ConfigFile>,
    pub(super) id: &'a str,
    pub(super) settings: Settings,
}

impl Moment<'_> {
    /// The conversation; `None` while there is no store and work is not tracked.
    pub fn conversation(&self) -> Option<Conversation> {
        Conversation::join(&self.site.places, &self.site.workspace, self.id, self.settings)
    }
}
