//! The status line. A CLI asks for it many times a second, so it is cached.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_settings::Places;
use serde::Deserialize;

use super::state::{StateFile, age};
use crate::Store;
use crate::error::{Result, invalid};
use crate::line::steers_a_terminal;

const FRESH: Duration = Duration::from_secs(15);

/// The part of a status payload that the CLIs have in common.
#[derive(Default, Deserialize)]
struct Payload {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
}

/// Who this is, the conversation's open item and the number of claims due. Creates no store.
///
/// `payload` is the JSON that a CLI gives its status command, or nothing. `folder` stands in when
/// it names none.
pub fn status_line(places: &Places, folder: &Path, payload: &str, name: &str) -> Result<String> {
    let payload = match payload.trim_start_matches('\u{feff}').trim() {
        "" => Payload::default(),
        text => serde_json::from_str(text)
            .or_else(|cause| invalid(format!("the status payload is not readable: {cause}")))?,
    };
    let id = payload.session_id.filter(|_| Store::path(places).exists());
    let file = id.map(|id| StateFile::of(places, &id));
    let cache = file.as_ref().map(StateFile::status_cache);
    let cached = cache.as_ref().filter(|path| age(path).is_some_and(|age| age < FRESH));
    // The line break shows that the writer had finished.
    let cached =
        cached.and_then(|path| Some(fs::read_to_string(path).ok()?.strip_suffix('\n')?.to_owned()));
    if let Some(line) = cached {
        return Ok(line);
    }

    let store = Store::glance(places, payload.cwd.as_deref().unwrap_or(folder))?;
    let (mut item, mut due) = (None, 0);
    if let Some(store) = &store {
        due = store.count_due()?;
        if let Some(file) = &file {
            item = super::open_item(store, file.update(|state| Ok(state.item))?)?;
            file.sweep();
        }
    }
    let item =
        item.map_or("no work item".to_owned(), |item| format!("#{} {}", item.id, item.title));
    let line = format!("{name} · {item} · {due} due").replace(steers_a_terminal, " ");
    if let Some(cache) = cache {
        // With no cache the line is only slower.
        let _ = fs::write(cache, format!("{line}\n"));
    }
    Ok(line)
}
