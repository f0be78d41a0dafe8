//! A launch that is ready to start: planned, with its files in place.

use longrein_core::Problem;
use longrein_runner::Staging;

use crate::prepare::Prepared;

/// The files last through the turn and its checks. Dropping it removes them.
pub(super) struct Stage {
    pub(super) prepared: Prepared,
    stagings: Vec<Staging>,
}

impl Stage {
    pub(super) fn set(prepared: Prepared) -> Result<Self, Problem> {
        let workspace = &prepared.request.workspace;
        let stagings =
            vec![Staging::create(&prepared.plan.files, workspace, &prepared.host.scratch)?];
        prepared.machine.create()?;
        Ok(Self { prepared, stagings })
    }

    /// Removes the files, and returns what could not be removed.
    pub(super) fn clear(&mut self) -> Vec<Problem> {
        self.stagings.drain(..).rev().filter_map(|staging| staging.remove().err()).collect()
    }
}
