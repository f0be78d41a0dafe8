//! Installs vendors' CLIs from npm, without running their install scripts, and what they need.

use std::env::{self, consts};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use longrein_core::{Package, Profile, Version};

use crate::workspace::{self, run};

pub(crate) const FOLDER_VARIABLE: &str = "LONGREIN_VENDOR_DIR";

/// Programs that the sandboxes and the tests need, with their Debian packages.
const SYSTEM_PROGRAMS: &[(&str, &str)] = &[
    ("bwrap", "bubblewrap"),
    ("socat", "socat"),
    ("zsh", "zsh"),
    ("fish", "fish"),
    ("git-lfs", "git-lfs"),
    ("jq", "jq"),
    ("curl", "curl"),
    ("ip", "iproute2"),
    ("openssl", "openssl"),
];

const DECOMPRESS: &str = "const fs = require('fs'), [from, to] = process.argv.slice(1); \
    fs.writeFileSync(to, require('zlib').brotliDecompressSync(fs.readFileSync(from)))";

pub(crate) fn folder() -> io::Result<PathBuf> {
    match env::var_os(FOLDER_VARIABLE).filter(|value| !value.is_empty()) {
        Some(folder) => std::path::absolute(folder),
        None => Ok(workspace::root().join(".vendor")),
    }
}

/// Installs the pinned release of one provider or of all, and returns the programs.
pub(crate) fn install_all(id: Option<&str>) -> Result<Vec<PathBuf>> {
    let providers = workspace::providers(id)?;
    install_system_programs()?;
    providers.iter().filter_map(|provider| install(provider.profile(), None).transpose()).collect()
}

/// Installs `version`, or the pinned one, unless it is there. `None` if npm has no such CLI.
pub(crate) fn install(profile: &Profile, version: Option<&Version>) -> Result<Option<PathBuf>> {
    let Some(package) = profile.package else { return Ok(None) };
    let binary = profile.binaries.first().context("the profile names no binary")?;
    let version = version.map_or(package.version, Version::as_str);
    let vendor = folder()?;
    let name = format!("{}-{version}", profile.id);
    let (release, program) = (vendor.join(&name), program_of(package, binary));
    let link = vendor.join("bin").join(binary);
    fs::create_dir_all(vendor.join("bin"))
        .with_context(|| format!("cannot create {}", vendor.display()))?;

    // Whoever comes second waits here, and then finds the work done.
    let lock = File::create(vendor.join(format!("{}.lock", profile.id)))?;
    lock.lock()?;
    if !release.join(&program).exists() {
        eprintln!("Installing {}@{version} into {}", package.name, release.display());
        // The release appears whole or not at all, also when the install is interrupted.
        let partial = vendor.join(format!("{name}.partial"));
        for stale in [&partial, &release].into_iter().filter(|at| at.exists()) {
            fs::remove_dir_all(stale)?;
        }
        unpack(package, version, &partial, &program)
            .inspect_err(|_| drop(fs::remove_dir_all(&partial)))
            .with_context(|| format!("cannot install {}@{version}", package.name))?;
        fs::rename(&partial, &release)?;
    }
    if version != package.version {
        return Ok(Some(release.join(program)));
    }
    let target = Path::new("..").join(name).join(program);
    if fs::read_link(&link).ok().as_ref() != Some(&target) {
        let fresh = link.with_extension("new");
        let _ = fs::remove_file(&fresh);
        symlink(target, &fresh)?;
        fs::rename(fresh, &link)?;
    }
    Ok(Some(link))
}

/// The package's program as npm leaves it, relative to the prefix.
fn packed_program(package: Package) -> PathBuf {
    let os = if consts::OS == "macos" { "darwin" } else { consts::OS };
    let arch = match consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    Path::new("node_modules").join(package.program.replace("{os}", os).replace("{arch}", arch))
}

/// The program that runs, relative to the prefix.
fn program_of(package: Package, binary: &str) -> PathBuf {
    if package.program.ends_with(".br") { binary.into() } else { packed_program(package) }
}

pub(crate) fn npm_install(package: &str, version: &str, prefix: &Path) -> Result<()> {
    which::which("npm").context("npm is missing; install Node.js 20 or later")?;
    fs::create_dir_all(prefix)?;
    run(Command::new("npm")
        .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
        .arg("--prefix")
        .arg(prefix)
        .arg(format!("{package}@{version}"))
        .stdout(io::stderr()))
}

fn unpack(package: Package, version: &str, prefix: &Path, program: &Path) -> Result<()> {
    npm_install(package.name, version, prefix)?;
    let (packed, program) = (prefix.join(packed_program(package)), prefix.join(program));
    ensure!(packed.exists(), "it has no {}", packed_program(package).display());
    if packed != program {
        run(Command::new("node").args(["-e", DECOMPRESS]).args([&packed, &program]))?;
    }
    Ok(fs::set_permissions(program, fs::Permissions::from_mode(0o755))?)
}

pub(crate) fn install_system_programs() -> Result<()> {
    install_with_apt(SYSTEM_PROGRAMS)
}

/// Installs the Debian package of each program that is missing.
pub(crate) fn install_with_apt(programs: &[(&str, &str)]) -> Result<()> {
    let missing = programs.iter().filter(|(program, _)| which::which(program).is_err());
    let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    if packages.is_empty() || !cfg!(target_os = "linux") {
        return Ok(());
    }
    let listed = packages.join(" ");
    eprintln!("Installing {listed} with apt-get");
    let is_root = fs::metadata("/proc/self")?.uid() == 0;
    let apt = |args: &[&str]| {
        let mut apt = Command::new(if is_root { "apt-get" } else { "sudo" });
        if !is_root {
            apt.args(["--non-interactive", "apt-get"]);
        }
        run(apt.args(["-qq", "-o", "DPkg::Lock::Timeout=120"]).args(args).stdout(io::stderr()))
    };
    // The lists may be good enough even when one source cannot be reached.
    let _ = apt(&["update"]);
    apt(&[&["install", "--yes"], &packages[..]].concat()).with_context(|| {
        format!("install {listed} yourself, such as with `sudo apt-get install {listed}`")
    })
}
