//! Warp's agent (Oz) as a longrein worker: its profile, its launch plan and a reader for its output.
//!
//! Warp confines nothing and never says that it has finished. So a run needs the `external`
//! sandbox, an approval of the installed version, and a report of claims as its answer.
//!
//! ```
//! use longrein_warp_oz::Warp;
//!
//! let warp = Warp::with_skill_prefix("team-brief-")?;
//! let skill = warp.skill(&"run-7".parse()?, &"Fix the build.".parse()?)?;
//! assert_eq!(skill.path, ".agents/skills/team-brief-run-7/SKILL.md");
//! # Ok::<(), longrein_warp_oz::core::Problem>(())
//! ```
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod launch;
mod profile;
mod stream;

pub use launch::Skill;
pub use longrein_core as core;
use longrein_core::{
    Brief, HostFacts, InvocationId, LaunchPlan, Problem, Profile, Provider, Reader, Request, Terms,
};

/// The provider `warp`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warp {
    skill_prefix: String,
}

impl Default for Warp {
    fn default() -> Self {
        Self { skill_prefix: "longrein-brief-".to_owned() }
    }
}

impl Warp {
    /// Names each run's skill `prefix` and the run's id, in place of `longrein-brief-` and the id.
    pub fn with_skill_prefix(prefix: &str) -> Result<Self, Problem> {
        launch::check_prefix(prefix).map(|()| Self { skill_prefix: prefix.to_owned() })
    }

    /// The skill that carries `brief` in the run `id`. Nothing is written.
    pub fn skill(&self, id: &InvocationId, brief: &Brief) -> Result<Skill, Problem> {
        Skill::new(&self.skill_prefix, id, brief)
    }
}

impl Provider for Warp {
    fn profile(&self) -> &Profile {
        &profile::PROFILE
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        launch::plan(request, host, self.skill(&host.id, &request.brief)?)
    }

    fn reader(&self, terms: &Terms) -> Box<dyn Reader> {
        Box::new(stream::Stream::new(terms))
    }
}
