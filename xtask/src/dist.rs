//! Builds what a release offers: the program in an archive with its checksum, and in a Python wheel.

use std::env::consts;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{cargo, root, run, say};
use crate::{downstream, vendor};

const MATURIN: &str = "maturin>=1.9,<2";
const DOCUMENTS: [&str; 3] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Then install the wheel with pip, and rehearse a run outside the checkout
    #[arg(long)]
    try_wheel: bool,
}

pub(crate) fn dist(options: &Options) -> Result<()> {
    let folder = root().join("target/dist");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let wheel = build_wheel(&folder)?;
    pack(&built_program(), &folder)?;
    if options.try_wheel {
        let scratch = tempfile::tempdir()?;
        let environment = scratch.path().join("environment");
        pip_install(&environment, &["--no-index".as_ref(), wheel.as_os_str()])?;
        downstream::rehearse(&environment.join("bin/longrein"), scratch.path())?;
    }
    for file in fs::read_dir(&folder)? {
        say(file?.path().display());
    }
    Ok(())
}

/// Builds the program as a release has it.
pub(crate) fn program() -> Result<PathBuf> {
    run(as_released(cargo().args(["build", "--quiet", "--package", "longrein"]))?)?;
    Ok(built_program())
}

fn target() -> String {
    let system = if consts::OS == "macos" { "apple-darwin" } else { "unknown-linux-gnu" };
    format!("{}-{system}", consts::ARCH)
}

fn built_program() -> PathBuf {
    root().join("target").join(target()).join("release/longrein")
}

/// On Linux the C library is linked in, so the program runs anywhere and starts with no loader.
/// Naming the target keeps these flags from build scripts and macros.
fn as_released(build: &mut Command) -> Result<&mut Command> {
    if consts::OS == "linux" {
        let mut flags = vec!["-Ctarget-feature=+crt-static".to_owned()];
        if consts::ARCH == "x86_64" {
            vendor::install_with_apt(&[("valgrind", "valgrind")])?;
            flags.push(format!("-Clinker={}", root().join("xtask/link/hook-first.sh").display()));
        }
        build.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    }
    build.env("CARGO_PROFILE_RELEASE_LTO", "true").env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1");
    build.args(["--release", "--locked", "--target", &target()]);
    Ok(build.arg("--target-dir").arg(root().join("target")))
}

fn build_wheel(folder: &Path) -> Result<PathBuf> {
    let tools = vendor::folder()?.join("maturin");
    let maturin = tools.join("bin/maturin");
    if !maturin.exists() {
        pip_install(&tools, &[MATURIN.as_ref()])?;
    }
    let mut build = Command::new(maturin);
    build.current_dir(root()).args(["build", "--quiet", "--out"]).arg(folder);
    if consts::OS == "linux" {
        build.args(["--compatibility", "manylinux2014"]);
    }
    run(as_released(&mut build)?)?;
    let wheel = fs::read_dir(folder)?.next().context("maturin built no wheel")?;
    Ok(wheel?.path())
}

fn pip_install(environment: &Path, args: &[&std::ffi::OsStr]) -> Result<()> {
    run(Command::new("python3").args(["-m", "venv"]).arg(environment))
        .context("install Python 3 with its venv module")?;
    let install = ["install", "--quiet", "--disable-pip-version-check"];
    run(Command::new(environment.join("bin/pip")).args(install).args(args))
}

fn pack(program: &Path, folder: &Path) -> Result<()> {
    let name = format!("longrein-{}.tar.gz", target());
    let mut tar = Command::new("tar");
    tar.arg("czf").arg(folder.join(&name)).arg("-C").arg(program.with_file_name(""));
    run(tar.arg("longrein").arg("-C").arg(root()).args(DOCUMENTS))?;
    let sum = Command::new("shasum").args(["-a", "256", &name]).current_dir(folder).output();
    let sum = sum.context("cannot start shasum, which comes with Perl")?;
    ensure!(sum.status.success(), "shasum failed ({})", sum.status);
    Ok(fs::write(folder.join(name + ".sha256"), sum.stdout)?)
}
