//! Writes the two git folders of a checkout: the job's, and longrein's own.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::Origin;
use crate::disk::{make_room, replace};
use crate::git::config_text;
use crate::origin::{Source, runs_lfs};
use crate::work::Checkout;

/// The one filter that longrein runs. It is defined here, and never by a repository.
const LFS: [&str; 3] = [
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.skipdownloaderrors=true",
];

/// A job has no signing key, and its borrowed objects are not its own to pack.
const FOR_THE_JOB: [&str; 5] = [
    "commit.gpgsign=false",
    "tag.gpgsign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
];

/// The settings of remotes and submodules that say where things are, and name no program.
const ADDRESSES: [&str; 5] = ["url", "fetch", "promisor", "partialclonefilter", "active"];

pub(super) fn write_both(origin: &Origin, checkout: &Checkout) -> io::Result<()> {
    let (source, theirs, ours) = (&origin.source, checkout.top.join(".git"), checkout.git_folder());
    let mut settings = FOR_THE_JOB.map(String::from).to_vec();
    for (key, value) in &origin.config {
        let is_address = (key.starts_with("remote.") || key.starts_with("submodule."))
            && key.rsplit_once('.').is_some_and(|(_, name)| ADDRESSES.contains(&name));
        if is_address {
            settings.push(format!("{key}={}", without_credentials(value)));
        }
    }
    write_folder(&theirs, source, settings, &[])?;
    write_ours(source, checkout)?;
    for folder in [&theirs, &ours] {
        fs::write(folder.join("packed-refs"), &origin.references)?;
        if source.is_sparse() {
            let patterns = "info/sparse-checkout";
            copy_if_present(&origin.git_folder.join(patterns), &folder.join(patterns))?;
        }
    }
    for (name, target) in &origin.aliases {
        replace(&theirs.join(name), format!("ref: {target}\n"))?;
    }
    Ok(())
}

pub(super) fn write_ours(source: &Source, checkout: &Checkout) -> io::Result<()> {
    // This outranks a repository's `.lfsconfig`, so Git LFS reaches no server.
    let settings = vec!["lfs.url=file:///dev/null".into(), "gc.auto=0".into()];
    let objects = checkout.top.join(".git/objects");
    let also: &[&Path] = if objects.is_dir() { &[&objects] } else { &[] };
    write_folder(&checkout.git_folder(), source, settings, also)
}

/// An empty repository that borrows the objects of `source`, and those in `also`.
fn write_folder(
    folder: &Path,
    source: &Source,
    more: Vec<String>,
    also: &[&Path],
) -> io::Result<()> {
    make_room(&folder.join("HEAD"))?;
    for name in ["refs/heads", "refs/tags", "objects/info", "objects/pack", "info"] {
        fs::create_dir_all(folder.join(name))?;
    }
    fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")?;
    let mut settings = vec!["core.bare=false".to_owned()];
    if source.base.len() == 64 {
        settings.push("core.repositoryformatversion=1".into());
        settings.push("extensions.objectformat=sha256".into());
    } else {
        settings.push("core.repositoryformatversion=0".into());
    }
    settings.extend(source.settings.iter().cloned().chain(more));
    if runs_lfs(source) {
        settings.extend(LFS.map(String::from));
    }
    fs::write(folder.join("config"), config_text(&settings))?;

    let borrowed = source.common.join("objects");
    let lines = [borrowed.as_path()].into_iter().chain(also.iter().copied());
    let lines = lines.flat_map(|path| [path.as_os_str().as_bytes(), b"\n"].concat());
    fs::write(folder.join("objects/info/alternates"), lines.collect::<Vec<_>>())?;
    for name in ["shallow", "info/attributes", "info/exclude"] {
        copy_if_present(&source.common.join(name), &folder.join(name))?;
    }
    Ok(())
}

/// Puts the job's `HEAD` at `commit`: on `branch`, or detached.
pub(super) fn point_head(
    checkout: &Checkout,
    commit: &str,
    branch: Option<&str>,
) -> io::Result<()> {
    let folder = checkout.top.join(".git");
    let Some(branch) = branch else { return fs::write(folder.join("HEAD"), format!("{commit}\n")) };
    replace(&folder.join("refs/heads").join(branch), format!("{commit}\n"))?;
    fs::write(folder.join("HEAD"), format!("ref: refs/heads/{branch}\n"))
}

fn copy_if_present(from: &Path, to: &Path) -> io::Result<()> {
    match fs::read(from) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        read => fs::write(to, read?),
    }
}

/// A URL less the user name and token that CI systems write into it.
fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "ssh") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |end| end + 1)..])
}
