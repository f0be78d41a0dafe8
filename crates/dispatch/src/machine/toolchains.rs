//! What building, testing and committing need beyond the plain allow-list.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use longrein_core::{Access, Mount, Staged};
use longrein_runner::{Caches, GitHabits};

use super::Machine;
use crate::environment::Environment;

/// Variables that choose a toolchain, a mirror or a way to build. A final `*` is any ending.
const VARIABLES: &str = "VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION \
    PYTHONPATH PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED PYTHONUTF8 PIP_INDEX_URL \
    PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX PIP_CERT PIP_TRUSTED_HOST \
    PIP_DISABLE_PIP_VERSION_CHECK UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL \
    UV_FIND_LINKS UV_NATIVE_TLS UV_SYSTEM_CERTS UV_OFFLINE UV_FROZEN UV_PYTHON UV_PYTHON_DOWNLOADS \
    UV_PYTHON_PREFERENCE NVM_DIR VOLTA_HOME NODE_PATH NODE_ENV NPM_CONFIG_REGISTRY \
    NPM_CONFIG_CAFILE NPM_CONFIG_OFFLINE npm_config_registry npm_config_cafile npm_config_offline \
    COREPACK_NPM_REGISTRY RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE CARGO_BUILD_JOBS CARGO_INCREMENTAL \
    CARGO_NET_* CARGO_HTTP_* CARGO_PROFILE_* GOROOT GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB \
    GOSUMDB GOTOOLCHAIN CGO_* JAVA_HOME ANDROID_HOME DOTNET_ROOT RBENV_ROOT RBENV_VERSION GEM_HOME \
    GEM_PATH ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS \
    LD_LIBRARY_PATH PKG_CONFIG_PATH CI";

/// Package managers' settings under the home folder, which name mirrors and versions.
const SETTINGS: [&str; 12] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/go/env",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".bundle/config",
    ".tool-versions",
    ".config/mise/config.toml",
];

/// Below every other file of git's, so it is used only where they name nobody.
const IDENTITY: &str = "[user]\n\tname = longrein\n\temail = longrein@localhost\n\
    [include]\n\tpath = /etc/gitconfig\n";

impl Machine {
    /// Adds the caller's toolchains, the caches, and what a commit needs.
    pub(super) fn equip(&mut self, caller: &Environment) {
        self.pass_variables(caller);
        self.let_git_commit(caller);
        if let Some(proven) = self.proven {
            self.show_settings();
            let caches =
                Caches::new(caller, &self.home, self.scratch.join("machine"), proven.overlays);
            caches.set_variables(caller, &mut self.added);
            // The cache is on another mount, or else a hard link would let an edit reach it.
            self.added.insert("UV_LINK_MODE".into(), "copy".into());
            if !self.request.writes() {
                self.added.insert("CARGO_TARGET_DIR".into(), caches.own("target").into());
            }
            self.caches = Some(caches);
        }
        // What the request passes by name is the caller's last word.
        for name in self.request.env.iter().map(|name| OsStr::new(name.as_str())) {
            if caller.contains_key(name) && name != "PATH" {
                self.added.remove(name);
            }
        }
        self.env.extend(self.added.clone());
    }

    fn pass_variables(&mut self, caller: &Environment) {
        let is_listed = |name: &str| {
            let mut listed = VARIABLES.split(' ').chain(["PATH"]);
            listed.any(|it| it.strip_suffix('*').map_or(it == name, |it| name.starts_with(it)))
        };
        for (name, value) in caller.iter().filter(|(name, _)| name.to_str().is_some_and(is_listed))
        {
            if !has_password(&value.to_string_lossy()) {
                self.added.insert(name.clone(), self.in_own_repository(value));
            } else if !self.env.contains_key(name) {
                let name = name.display();
                self.notes.push(format!("{name} holds a password, so it needs --env {name}"));
            }
        }
        // Most CLIs run commands in this shell, and a model writes for bash.
        let path = self.added.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
        let mut shells = path.filter(|folder| folder.is_absolute()).map(|at| at.join("bash"));
        let bash = shells.find(|bash| bash.is_file());
        self.added.extend(bash.map(|bash| ("SHELL".into(), bash.into())));
    }

    /// `value`, a list of paths, with those in the user's checkout moved to the job's repository.
    /// So an active virtualenv becomes the job's own.
    fn in_own_repository(&self, value: &OsStr) -> OsString {
        let Some(own) = &self.request.own_repository else { return value.to_owned() };
        let moved = |path: PathBuf| match path.strip_prefix(&own.origin) {
            Ok(rest) if !path.starts_with(&own.top) && !self.home.starts_with(&own.origin) => {
                own.top.join(rest)
            }
            _ => path,
        };
        std::env::join_paths(std::env::split_paths(value).map(moved)).unwrap_or(value.to_owned())
    }

    fn let_git_commit(&mut self, caller: &Environment) {
        let habits = GitHabits::of(&self.request.workspace, caller, &self.home);
        if !habits.has_identity {
            let path = self.scratch.join("gitconfig");
            self.added.insert("GIT_CONFIG_SYSTEM".into(), path.clone().into());
            self.files.push(Staged::File { path, contents: IDENTITY.into() });
        }
        if habits.signs {
            // The keys and their agents are out of reach.
            let unsigned = "'commit.gpgsign=false' 'tag.gpgsign=false'";
            self.added.insert("GIT_CONFIG_PARAMETERS".into(), unsigned.into());
        }
    }

    /// Shows each of the settings files that holds no credential.
    fn show_settings(&mut self) {
        for name in SETTINGS {
            let path = self.home.join(name);
            let Some(Ok(text)) = path.is_file().then(|| fs::read_to_string(&path)) else {
                continue;
            };
            let is_opened = |mount: &PathBuf| path.starts_with(mount);
            if self.request.external.mount_ro.iter().any(is_opened) {
                continue;
            }
            if !text.lines().any(holds_credential) {
                self.settings.push(Mount::new(path, Access::ReadOnly));
                continue;
            }
            if name == ".npmrc" {
                self.stage_without_credentials(&text);
            }
            let path = path.display();
            let note =
                format!("the credentials in {path} are hidden; --mount-ro {path} shows them");
            self.notes.push(note);
        }
    }

    fn stage_without_credentials(&mut self, npmrc: &str) {
        let kept = npmrc.lines().filter(|line| !holds_credential(line));
        let path = self.scratch.join("npmrc");
        self.added.insert("NPM_CONFIG_USERCONFIG".into(), Path::new(&path).into());
        self.files.push(Staged::File { path, contents: kept.flat_map(|it| [it, "\n"]).collect() });
    }
}

fn holds_credential(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let words = ["auth", "token", "passw", "passphrase", "secret", "key"];
    // Bundler writes `HOST: "user:password"`.
    let pair = line.starts_with("bundle_") && line.contains("__") && !line.contains("mirror");
    pair || has_password(&line) || words.iter().any(|word| line.contains(word))
}

/// Whether a URL in `text` names a user.
fn has_password(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| rest.split('/').next().is_some_and(|at| at.contains('@')))
}
