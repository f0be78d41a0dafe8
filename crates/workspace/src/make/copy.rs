//! Brings ignored files along from the user's checkout. No link is followed or copied.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use longrein_core::Problem;

use super::name_in;
use crate::disk::{files_below, is_direct, listed, make_room, start_of};
use crate::git::Git;
use crate::ledger::Ledger;
use crate::work::{Checkout, collapsed};
use crate::{Origin, Recipe};

const INCLUDE_FILE: &str = ".worktreeinclude";

pub(super) fn bring(
    origin: &Origin,
    recipe: &Recipe,
    checkout: &Checkout,
    ledger: &mut Ledger,
) -> io::Result<()> {
    let top = origin.top();
    let asked = recipe.copy.iter().map(|text| pattern(text, top));
    let asked = asked.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
    let mut patterns = Vec::new();
    if recipe.worktree_include {
        let text =
            String::from_utf8_lossy(&start_of(&top.join(INCLUDE_FILE), 1 << 20)).into_owned();
        patterns.extend(text.trim_start_matches('\u{feff}').lines().map(str::to_owned));
    }
    patterns.extend(asked.iter().cloned());
    if patterns.is_empty() {
        return Ok(());
    }

    let (mut copied, mut links) = (Vec::new(), Vec::new());
    for name in wanted(top, &patterns)? {
        let (from, to) = (top.join(&name), checkout.top.join(&name));
        let found = from.symlink_metadata()?;
        if found.is_symlink() || !is_direct(&to) {
            links.push(name);
        } else if found.is_file() && to.symlink_metadata().is_err() {
            make_room(&to)?;
            fs::copy(&from, &to)?;
            copied.push(name);
        }
    }
    if !links.is_empty() {
        ledger.note(format!("links are not copied: {}", listed(&links)));
    }
    for pattern in asked.iter().filter(|pattern| !pattern.starts_with('!')) {
        let matcher = matcher(std::slice::from_ref(pattern))?;
        if !copied.iter().chain(&links).any(|name| matches(&matcher, name, false)) {
            ledger.note(format!("--copy {pattern}: no ignored file of your checkout matches"));
        }
    }
    let copied = copied.into_iter().map(PathBuf::into_os_string).collect();
    ledger.provided.extend(collapsed(copied, checkout)?);
    Ok(())
}

/// What the user typed, as a line of an ignore file at `top`.
fn pattern(text: &str, top: &Path) -> Result<String, Problem> {
    let path = Path::new(text);
    if let Ok(inside) = path.strip_prefix(top).or_else(|_| path.strip_prefix(".")) {
        return pattern(&format!("/{}", inside.display()), Path::new("\0"));
    }
    let leaves = path.components().any(|part| part.as_os_str() == ".." || part.as_os_str() == "~");
    if leaves || text.trim_matches('/').is_empty() {
        return Err(Problem::bad_request(format!(
            "--copy {text}: name ignored files inside the repository, from its top; --mount-ro \
             shows others"
        )));
    }
    Ok(text.to_owned())
}

fn matcher(patterns: &[String]) -> io::Result<Gitignore> {
    let refuse = |cause| io::Error::other(Problem::bad_request(format!("--copy: {cause}")));
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        builder.add_line(None, pattern).map_err(refuse)?;
    }
    builder.build().map_err(refuse)
}

fn matches(matcher: &Gitignore, name: &Path, is_folder: bool) -> bool {
    matcher.matched_path_or_any_parents(name, is_folder).is_ignore()
}

/// The ignored files that match. A folder that is ignored as a whole is searched only if a pattern
/// names it, so `.env` finds nothing in `node_modules`.
fn wanted(top: &Path, patterns: &[String]) -> io::Result<Vec<PathBuf>> {
    let matcher = matcher(patterns)?;
    let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let mut found = Vec::new();
    for entry in Git::trusting(top)?.names(&listing)? {
        let name = PathBuf::from(&entry);
        if !entry.as_encoded_bytes().ends_with(b"/") {
            found.push(name);
            continue;
        }
        let named = |pattern: &String| {
            let way = Path::new(pattern.trim_start_matches("**/").trim_start_matches('/'));
            way.starts_with(&name) || name.file_name().is_some_and(|last| way.starts_with(last))
        };
        if matches(&matcher, &name, true) || patterns.iter().any(named) {
            let files = files_below(&top.join(&name));
            found.extend(files.map(|file| PathBuf::from(name_in(top, file.path()))));
        }
    }
    found.retain(|name| matches(&matcher, name, false));
    found.retain(|name| !name.components().any(|part| part.as_os_str() == ".git"));
    found.sort();
    found.dedup();
    Ok(found)
}
