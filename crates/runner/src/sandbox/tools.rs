//! The programs that a worker needs from folders that the sandbox hides.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::view::View;
use super::{is_executable, on_path, path_folders, variable};
use crate::Environment;

/// Where toolchains live: the variable that moves one, its place under home, and the files in it
/// that hold credentials. A folder's parent is never shown on a guess, since `~/.TOOL/bin` often
/// stands beside that tool's login.
const TOOLCHAINS: &[(Option<&str>, &str, &[&str])] = &[
    (Some("CARGO_HOME"), ".cargo", &["credentials", "credentials.toml"]),
    (Some("RUSTUP_HOME"), ".rustup", &[]),
    (Some("PYENV_ROOT"), ".pyenv", &[]),
    (Some("RBENV_ROOT"), ".rbenv", &[]),
    (Some("NVM_DIR"), ".nvm/versions", &[]),
    (Some("VOLTA_HOME"), ".volta", &[]),
    (Some("ASDF_DATA_DIR"), ".asdf", &[]),
    (Some("MISE_DATA_DIR"), ".local/share/mise", &[]),
    (Some("GOMODCACHE"), "go/pkg/mod", &[]),
    (None, ".sdkman/candidates", &[]),
    (None, ".local/share/pipx/venvs", &[]),
    (None, ".local/share/uv/python", &[]),
    (None, ".local/share/uv/tools", &[]),
];

/// Variables that name a toolchain or its libraries.
const INSTALLATIONS: [&str; 10] = [
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "JAVA_HOME",
    "GOROOT",
    "DOTNET_ROOT",
    "ANDROID_HOME",
    "GEM_HOME",
    "NODE_PATH",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
];

/// What only the top folder of Go, a conda environment, a JDK, Maven or a virtualenv holds.
const PREFIX_MARKS: [&str; 5] =
    ["pkg/tool", "conda-meta", "lib/modules", "bin/m2.conf", "pyvenv.cfg"];

/// What the programs in a `bin` folder expect beside it.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

pub(super) fn reveal_toolchains(view: &mut View, env: &Environment, home: &Path, workspace: &Path) {
    for (name, usual, credentials) in TOOLCHAINS {
        let moved = name.and_then(|name| variable(env, name));
        let folder = moved.map_or_else(|| home.join(usual), Path::to_owned);
        if folder.is_dir() {
            view.reveal(&folder);
            credentials.iter().for_each(|file| view.hide(&folder.join(file)));
        }
    }
    // An earlier worker could have turned a folder in the workspace into a link to anything.
    let real = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    let outside = |folder: &PathBuf| !folder.starts_with(workspace) && !folder.starts_with(&real);
    for folder in path_folders(env).filter(outside) {
        reveal_bin(view, &folder);
    }
}

/// Shows whole the toolchains that need more than the folders beside `bin`, and what the links on
/// `PATH` lead to.
pub(super) fn reveal_installations(view: &mut View, env: &Environment, workspace: &Path) {
    let outside = |path: &PathBuf| !path.starts_with(workspace);
    let named = INSTALLATIONS.iter().filter_map(|name| variable(env, name));
    for folder in named.flat_map(std::env::split_paths).filter(outside) {
        view.reveal(&folder);
    }
    for folder in path_folders(env).filter(outside) {
        let Ok(real) = folder.canonicalize() else { continue };
        // The system's own folders are large, and show already.
        if view.covering(&real).0 == Path::new("/") || real.starts_with(workspace) {
            continue;
        }
        reveal_prefix(view, &real);
        for entry in real.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink())
                && let Ok(program) = entry.path().canonicalize()
                && !view.is_visible(&program)
            {
                reveal_program(view, &entry.path(), env);
                reveal_prefix(view, program.parent().unwrap_or(&real));
            }
        }
    }
}

/// Shows the folder above `bin`, if it is known to hold a toolchain and nothing else.
fn reveal_prefix(view: &mut View, bin: &Path) {
    if let Some(prefix) = bin.parent().filter(|_| bin.ends_with("bin"))
        && PREFIX_MARKS.iter().any(|mark| prefix.join(mark).exists())
    {
        view.reveal(prefix);
    }
}

fn reveal_bin(view: &mut View, folder: &Path) {
    let Ok(real) = folder.canonicalize() else { return };
    let hidden = !view.is_visible(&real);
    view.reveal(folder);
    if hidden && real.ends_with("bin") {
        BESIDE_BIN.iter().for_each(|name| view.reveal(&real.with_file_name(name)));
    }
}

/// Shows a program with the package tree that it is part of, and its interpreter likewise.
pub(super) fn reveal_program(view: &mut View, program: &Path, env: &Environment) {
    let mut next = locate(program.as_os_str(), env);
    // The kernel follows no longer a chain of interpreters.
    for _ in 0..5 {
        let Some(program) = next else { return };
        let Ok(real) = program.canonicalize() else { return };
        // The outermost one: npm puts a package's dependencies beside it.
        if let Some(tree) = real.ancestors().filter(|above| above.ends_with("node_modules")).last()
        {
            view.reveal(tree);
        }
        for folder in [&program, &real].into_iter().filter_map(|path| path.parent()) {
            if folder.ends_with("bin") {
                reveal_bin(view, folder);
            }
        }
        view.reveal(&program);
        next = interpreter(&real, env);
    }
}

fn locate(name: &OsStr, env: &Environment) -> Option<PathBuf> {
    let path = Path::new(name);
    if path.is_absolute() {
        is_executable(path).then(|| path.to_owned())
    } else {
        on_path(name, env)
    }
}

/// The program that a script's first line names, seen through `env`.
fn interpreter(script: &Path, env: &Environment) -> Option<PathBuf> {
    let mut start = Vec::with_capacity(256);
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let mut name = words.next()?;
    if name.ends_with(b"/env") {
        name = words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='))?;
    }
    locate(OsStr::from_bytes(name), env)
}
