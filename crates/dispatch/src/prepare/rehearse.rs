//! Sets the stage for a rehearsal: the scripted model and a throwaway home.

use std::fs::File;
use std::path::Path;

use longrein_core::{Problem, Profile, Rehearse, Report, Request, Staged};
use longrein_rehearsal::{Model, Script};

const BUILT_IN: &str =
    "The rehearsal ran: this answer came from the built-in script, not from a model.";

pub(super) fn start_model(
    profile: &Profile,
    request: &Request,
    how: &Rehearse,
    log: Option<File>,
) -> Result<Model, Problem> {
    let Some(rehearsing) = &profile.rehearsing else {
        let detail =
            format!("{} cannot be pointed at a scripted model; leave out --rehearse", profile.id);
        return Err(Problem::unsupported(detail));
    };
    let script = match &how.script {
        Some(text) => text.parse()?,
        None if request.report == Report::Claims => Script::saying(format!(
            r#"{{"version":1,"status":"success","summary":"{BUILT_IN}","claims":[],"artifacts":[],"checks":[],"limitations":[]}}"#
        )),
        None => Script::saying(BUILT_IN),
    };
    Model::start(script, &rehearsing.for_model(request.model.as_str()), &request.workspace, log)
}

/// The throwaway home. It holds the user's git identity, so that a scripted commit works.
pub(super) fn home(path: &Path, users: &Path) -> [Staged; 3] {
    let copy = |name| Staged::Copy { path: path.join(name), from: users.join(name) };
    [Staged::Folder { path: path.into() }, copy(".gitconfig"), copy(".config/git/config")]
}
