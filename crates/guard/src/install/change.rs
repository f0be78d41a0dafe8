//! One file's change: showing it, and making it.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{fs, io};

use longrein_core::printable;
use longrein_settings::write_atomically;
use similar::TextDiff;

use crate::mask::mask;

/// `None` stands for no file.
#[derive(Debug)]
pub(super) struct Change {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    pub(super) fn is_real(&self) -> bool {
        self.before != self.after
    }

    pub(super) fn diff(&self) -> String {
        let name = |side: &Option<String>| match side {
            Some(_) => self.path.display().to_string(),
            None => "/dev/null".to_owned(),
        };
        let [before, after] = [&self.before, &self.after].map(|it| it.as_deref().unwrap_or(""));
        let diff = TextDiff::from_lines(before, after);
        let diff = diff.unified_diff().header(&name(&self.before), &name(&self.after)).to_string();
        // The user's lines around the change may hold keys, and this output ends up in CI logs.
        let shown = |(number, line): (usize, &str)| {
            let ours = line.starts_with("+- `") || line.contains(" hook --dialect ");
            let theirs = number >= 2 && !ours;
            printable(&if theirs { mask(line) } else { line.to_owned() }) + "\n"
        };
        diff.lines().enumerate().map(shown).collect()
    }

    /// `shared` is for a file in a repository, which others must be able to read.
    pub(super) fn make(&self, shared: bool) -> io::Result<()> {
        let Some(text) = &self.after else {
            // If the user's link dangled before the install, the link stays and its target goes.
            return fs::remove_file(fs::canonicalize(&self.path)?);
        };
        write_atomically(&self.path, text.as_bytes())?;
        if shared && self.before.is_none() {
            fs::set_permissions(&self.path, fs::Permissions::from_mode(0o644))?;
        }
        Ok(())
    }
}
