//! The tools that users would pick instead, pinned and installed from their registries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::Result;

use super::figure::Figure;
use crate::{vendor, workspace};

pub(super) struct Peer {
    package: &'static str,
    version: &'static str,
    /// Relative to the folder that it is installed in.
    program: &'static str,
    fetch: fn(&Peer, &Path) -> Result<()>,
}

pub(super) const ONEHARNESS: Peer = Peer {
    package: "oneharness-cli",
    version: "0.26.1",
    program: "bin/oneharness",
    fetch: |peer, folder| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary", ":all:"]);
        pip.arg("--target").arg(folder).arg(format!("{}=={}", peer.package, peer.version));
        workspace::run(pip.stdout(io::stderr()))
    },
};

pub(super) const SAFETY_NET: Peer = Peer {
    package: "cc-safety-net",
    version: "2.4.5",
    program: "node_modules/.bin/cc-safety-net",
    fetch: |peer, folder| vendor::npm_install(peer.package, peer.version, folder),
};

impl Peer {
    fn folder(&self) -> io::Result<PathBuf> {
        Ok(vendor::folder()?.join(format!("{}-{}", self.package, self.version)))
    }

    /// Its program, if it is installed.
    pub(super) fn program(&self) -> Option<PathBuf> {
        Some(self.folder().ok()?.join(self.program)).filter(|program| program.exists())
    }

    pub(super) fn install(&self) -> Result<()> {
        if self.program().is_none() {
            eprintln!("Installing {} {}", self.package, self.version);
            fs::create_dir_all(vendor::folder()?)?;
            // It appears whole or not at all.
            let partial = tempfile::tempdir_in(vendor::folder()?)?;
            (self.fetch)(self, partial.path())?;
            fs::rename(partial.path(), self.folder()?)?;
        }
        Ok(())
    }

    /// Compares two costs in `unit`, longrein's first.
    pub(super) fn compare(&self, what: &str, [ours, theirs]: [f64; 2], unit: &str) -> Figure {
        self.beside(what, [ours, theirs], unit).target("2× or more", theirs / ours >= 2.0)
    }

    /// The same, with no target.
    pub(super) fn beside(&self, what: &str, [ours, theirs]: [f64; 2], unit: &str) -> Figure {
        let (lead, version) = (theirs / ours, self.version);
        let value =
            format!("{ours:.1} {unit}; version {version} takes {theirs:.1} {unit}, {lead:.1}×");
        Figure::new(what, value)
    }
}
