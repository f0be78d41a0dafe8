//! The text of a workspace before the worker, to show a CLI that cannot continue what it has done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use similar::TextDiff;

use super::{Snapshot, is_cache};

const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_DIFF_BYTES: usize = 32 << 10;

pub(crate) struct Originals {
    workspace: PathBuf,
    /// `None` for a file that is not text, or too large.
    texts: BTreeMap<PathBuf, Option<String>>,
}

impl Originals {
    pub(crate) fn read(workspace: PathBuf, files: &Snapshot) -> Self {
        let (mut texts, mut bytes) = (BTreeMap::new(), 0);
        for path in files.paths() {
            let text = if bytes < MAX_TOTAL_BYTES { text_of(&path) } else { None };
            bytes += text.as_ref().map_or(0, String::len);
            texts.insert(path, text);
        }
        Self { workspace, texts }
    }

    /// A unified diff of these files. One that does not fit is only named.
    pub(crate) fn diff(&self, changed: &BTreeSet<String>) -> String {
        let mut whole = String::new();
        for name in changed.iter().filter(|name| !is_cache(name.as_ref())) {
            let path = self.workspace.join(name);
            let old = self.texts.get(&path).cloned().unwrap_or(Some(String::new()));
            let new = if path.exists() { text_of(&path) } else { Some(String::new()) };
            let diff = old.zip(new).map(|(old, new)| {
                let diff =
                    TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
                diff.unified_diff().header(name, name).to_string()
            });
            if whole.len() > 2 * MAX_DIFF_BYTES {
                return whole + "and more files\n";
            }
            let fitting = diff.filter(|diff| whole.len() + diff.len() <= MAX_DIFF_BYTES);
            whole += &fitting.unwrap_or_else(|| format!("changed: {name}\n"));
        }
        whole
    }
}

/// Follows no link: this code can read what the worker cannot.
fn text_of(path: &Path) -> Option<String> {
    let found = path.symlink_metadata().ok()?;
    let is_plain = found.is_file() && path.canonicalize().ok()? == path;
    let text = (is_plain && found.len() <= MAX_FILE_BYTES).then(|| fs::read_to_string(path))?.ok();
    text.filter(|text| !text.contains('\0'))
}
