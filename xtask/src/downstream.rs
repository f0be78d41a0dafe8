//! Checks the workspace as its users get it: one feature at a time, with the newest versions of
//! its dependencies, and installed by cargo.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{self, cargo, root, run, say};
use crate::{enclosure, vendor};

/// How many other crates a program with one provider may pull in.
const MAX_DEPENDENCIES: usize = 130;

/// Each provider builds alone and brings no other, and a provider's crate has no runtime.
pub(crate) fn features() -> Result<()> {
    let mut providers = Vec::new();
    for provider in workspace::providers(None)? {
        let id = provider.profile().id;
        let folder = workspace::crate_folder(id)?;
        providers
            .push((id, format!("longrein-{}", folder.file_name().unwrap_or_default().display())));
    }
    for (id, package) in &providers {
        let alone = ["--package", "longrein", "--no-default-features", "--features", id];
        run(cargo().args(["check", "--quiet"]).args(alone))?;
        let count = dependencies(&alone)?.len() - 1;
        ensure!(count <= MAX_DEPENDENCIES, "the feature {id} pulls in {count} crates");
        let with_program =
            dependencies(&[&alone[..], &["--features", "cli,guard,memory"]].concat())?;
        let held: Vec<_> =
            providers.iter().filter(|(_, name)| with_program.contains(name)).collect();
        ensure!(held == [&(*id, package.clone())], "the feature {id} builds {held:?}");

        let own = dependencies(&["--package", package])?;
        let heavy = own.iter().find(|name| ["tokio", "clap"].contains(&name.as_str()));
        ensure!(heavy.is_none(), "{package} depends on {heavy:?}");
        say(format_args!("ok  {id} builds alone, with {count} other crates"));
    }
    for features in ["cli", "cli,guard", "cli,memory", "batch", "guard", "memory"] {
        let chosen = ["--package", "longrein", "--no-default-features", "--features", features];
        run(cargo().args(["clippy", "--quiet"]).args(chosen).args(["--", "-D", "warnings"]))?;
        say(format_args!("ok  {features} builds with no provider"));
    }
    Ok(())
}

fn dependencies(selection: &[&str]) -> Result<Vec<String>> {
    let tree =
        cargo().args(["tree", "--edges", "normal", "--prefix", "none"]).args(selection).output()?;
    ensure!(tree.status.success(), "cargo tree failed: {}", String::from_utf8_lossy(&tree.stderr));
    let tree = String::from_utf8(tree.stdout)?;
    let mut names: Vec<_> =
        tree.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

/// Compiles the library's examples in a new crate, which has no lock file of ours.
pub(crate) fn fresh() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let library = root().join("crates/longrein");
    let manifest = format!(
        "[package]\nname = \"downstream\"\nedition = \"2024\"\n\n[dependencies]\n\
         longrein = {{ path = {library:?} }}\n\
         tokio = {{ version = \"1\", features = [\"macros\", \"rt\", \"time\"] }}\n"
    );
    fs::write(scratch.path().join("Cargo.toml"), manifest)?;
    let programs = scratch.path().join("src/bin");
    fs::create_dir_all(&programs)?;
    for example in fs::read_dir(library.join("examples"))? {
        let example = example?;
        fs::copy(example.path(), programs.join(example.file_name()))?;
    }
    let mut check = cargo();
    check.args(["check", "--quiet", "--target-dir"]).arg(root().join("target"));
    run(check.current_dir(&scratch))?;
    say("ok  a new crate compiles with the newest versions that ours allow");
    Ok(())
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Origin {
    /// The last commit, by a `file://` URL
    Git,
    /// What `cargo package --workspace` builds
    Packages,
}

/// Installs the program into a scratch folder and has it rehearse a run there.
pub(crate) fn try_install(origin: Origin, debug: bool) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    let mut install = cargo();
    install.args(["install", "--quiet", "--root"]).arg(scratch).args(debug.then_some("--debug"));
    install.arg("--target-dir").arg(root().join("target"));
    match origin {
        Origin::Git => {
            install.args([
                "--locked",
                "--git",
                &format!("file://{}", root().display()),
                "longrein",
            ]);
        }
        Origin::Packages => unpack_packages(&scratch.join("packages"), &mut install)?,
    }
    run(&mut install)?;
    rehearse(&scratch.join("bin/longrein"), scratch)
}

/// Has `program` rehearse a run of the real Grok, with `scratch` for its home.
pub(crate) fn rehearse(program: &Path, scratch: &Path) -> Result<()> {
    let grok = vendor::install_all(Some("grok"))?.pop().context("grok has no package")?;
    let workspace = scratch.join("workspace");
    fs::create_dir(&workspace)?;
    let mut rehearse = enclosure::around(program);
    rehearse.args(["run", "--provider", "grok", "--rehearse", "--bin"]).arg(grok);
    rehearse
        .env_clear()
        .env("HOME", scratch)
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    run(rehearse.current_dir(workspace))
}

/// Points `install` at the packages, as a registry would serve them.
fn unpack_packages(folder: &Path, install: &mut Command) -> Result<()> {
    let package =
        ["package", "--quiet", "--workspace", "--exclude", "xtask", "--no-verify", "--allow-dirty"];
    run(cargo().args(package).args(["--exclude", "longrein-testing", "--target-dir"]).arg(folder))?;
    let suffix = format!("-{}", env!("CARGO_PKG_VERSION"));
    for archive in fs::read_dir(folder.join("package"))? {
        let archive = archive?.path();
        let file = archive.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = file.strip_suffix(".crate") else { continue };
        run(Command::new("tar").arg("xf").arg(&archive).current_dir(folder))?;
        match stem.trim_end_matches(&suffix) {
            "longrein" => install.arg("--path").arg(folder.join(stem)),
            name => install
                .arg("--config")
                .arg(format!("patch.crates-io.{name}.path={:?}", folder.join(stem))),
        };
    }
    Ok(())
}
