//! Holds every library crate to the API of the last release, with `cargo semver-checks`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{cargo, root, run, say};

/// The commit of the last release.
const RELEASED: &str = "bd8cafb";

/// JSON is an unstable output of rustdoc. Asking for it in a wrapper leaves cargo's own
/// environment alone, so the dependencies are not checked again.
const RUSTDOC: &str = "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\" -Z unstable-options \
    --output-format json --document-private-items --document-hidden-items --cap-lints allow\n";

/// Whether no crate breaks a program that was written against the release.
pub(crate) fn check() -> Result<bool> {
    which::which("cargo-semver-checks").context(
        "cargo-semver-checks is missing; run `cargo install --locked cargo-semver-checks`",
    )?;
    let scratch = tempfile::tempdir()?;
    let [source, before, after, rustdoc] =
        ["source", "before", "after", "rustdoc"].map(|name| scratch.path().join(name));
    fs::write(&rustdoc, RUSTDOC)?;
    fs::set_permissions(&rustdoc, fs::Permissions::from_mode(0o755))?;
    unpack_release(&source)?;

    // The tool would resolve versions afresh, and the release builds only with its lock file.
    // A wrapper gives that tree's crates other file names than ours in the shared target folder.
    describe(
        cargo().current_dir(&source).env("RUSTC_WORKSPACE_WRAPPER", "env"),
        &rustdoc,
        &before,
    )?;
    describe(&mut cargo(), &rustdoc, &after)?;

    let mut names: Vec<_> = fs::read_dir(&before)?.flatten().map(|file| file.file_name()).collect();
    names.sort();
    ensure!(!names.is_empty(), "rustdoc described no crate of {RELEASED}");
    let mut held = true;
    for name in names {
        let mut compare = Command::new("cargo-semver-checks");
        compare.args(["semver-checks", "--release-type", "minor"]);
        compare.arg("--baseline-rustdoc").arg(before.join(&name));
        let compared = compare.arg("--current-rustdoc").arg(after.join(&name)).output()?;
        let name = Path::new(&name).with_extension("");
        if compared.status.success() {
            say(format_args!("ok  {} keeps the API of {RELEASED}", name.display()));
        } else {
            held = false;
            say(format_args!("BROKEN  {}", name.display()));
            say(String::from_utf8_lossy(&[compared.stdout, compared.stderr].concat()));
        }
    }
    Ok(held)
}

fn unpack_release(folder: &Path) -> Result<()> {
    let archive = folder.with_extension("tar");
    run(Command::new("git").current_dir(root()).args(["archive", RELEASED, "-o"]).arg(&archive))
        .context("this clone lacks the released commit; run `git fetch --unshallow`")?;
    fs::create_dir(folder)?;
    run(Command::new("tar").arg("xmf").arg(&archive).current_dir(folder))
}

/// Leaves the JSON description of each library in `folder`.
fn describe(cargo: &mut Command, rustdoc: &Path, folder: &Path) -> Result<()> {
    let target = root().join("target");
    cargo.args(["doc", "--quiet", "--locked", "--no-deps", "--lib", "--all-features"]);
    cargo.args(["--workspace", "--exclude", "xtask", "--target-dir"]).arg(&target);
    run(cargo.env("RUSTDOC", rustdoc))?;
    fs::create_dir(folder)?;
    for file in fs::read_dir(target.join("doc"))? {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            fs::copy(&path, folder.join(path.file_name().unwrap_or_default()))?;
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
