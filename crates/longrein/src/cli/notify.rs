//! `--notify`. Whatever goes wrong with it is told, and changes no exit code.

use std::path::Path;

use longrein_core::Problem;
use longrein_dispatch::{Dispatcher, Notice, Options, Places};

use crate::console::tell;
use crate::runtime::block_on;

/// The command that `flags` or the user's file names. The rest of them may be wrong, since a
/// refusal is news too.
pub(crate) fn notice(flags: &Options, config: Option<&Path>) -> Result<Option<Notice>, Problem> {
    let users = Places::from_env().ok().and_then(|places| Options::of_user(&places, config).ok());
    flags.clone().over(users.unwrap_or_default()).notice()
}

pub(crate) fn send(notice: Option<&Notice>, result: impl FnOnce() -> serde_json::Value) {
    let Some(notice) = notice else { return };
    let sent =
        || anyhow::Ok(block_on(Dispatcher::from_env()?.notify(notice, result().to_string()))??);
    if let Err(cause) = sent() {
        tell(cause);
    }
}
