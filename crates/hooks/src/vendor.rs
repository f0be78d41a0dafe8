//! What is known of a CLI besides its hooks. The guard's rules, onboarding and the help derive from it.

use std::path::{Path, PathBuf};

use longrein_core::HostFacts;

use crate::{Dialect, Location};

/// A CLI's program and files.
#[derive(Debug)]
#[non_exhaustive]
pub struct Vendor {
    /// The name of its program; empty for an editor.
    pub program: &'static str,
    /// Flags that start it without hooks.
    pub hookless_flags: &'static [&'static str],
    /// Files that decide whether hooks run, besides the dialect's sources and switches.
    pub settings: &'static [Location],
    /// The same for the whole machine, as absolute paths.
    pub system_settings: &'static [&'static str],
    /// The files that hold a login.
    pub logins: &'static [Location],
    /// It can be pointed at a scripted model, so that its hooks can be verified.
    pub rehearsable: bool,
    /// `None` if longrein installs only hooks in it.
    pub extensions: Option<Extensions>,
}

impl Vendor {
    /// One that has nothing but its hook files.
    pub(crate) const EDITOR: Self = Self {
        program: "",
        hookless_flags: &[],
        settings: &[],
        system_settings: &[],
        logins: &[],
        rehearsable: false,
        extensions: None,
    };
}

/// Where onboarding writes, within the CLI's folder.
#[derive(Debug)]
#[non_exhaustive]
pub struct Extensions {
    /// The file that lists MCP servers.
    pub servers: &'static str,
    /// That file is in the home folder, unless a variable has moved the CLI's folder.
    pub servers_in_home: bool,
    /// Further lists that longrein's server needs, by key.
    pub server_lists: &'static [(&'static str, &'static [&'static str])],
    /// The file that names the status line's command.
    pub status_line: Option<&'static str>,
    /// How an agent's file ends. With `toml` it is TOML, and else Markdown.
    pub agent_extension: &'static str,
    /// The front matter that keeps an agent from editing.
    pub agent_header: &'static str,
}

impl Extensions {
    /// From which each CLI differs in a few fields.
    pub(crate) const USUAL: Self = Self {
        servers: "settings.json",
        servers_in_home: false,
        server_lists: &[],
        status_line: None,
        agent_extension: "md",
        agent_header: "",
    };
}

impl Dialect {
    /// What else is known of the CLI.
    #[doc(hidden)]
    pub const fn vendor(self) -> &'static Vendor {
        &self.spec().vendor
    }

    /// The user's own folder of the CLI, wherever a variable has moved it.
    #[doc(hidden)]
    pub fn users_folder(self, host: &HostFacts) -> PathBuf {
        let moved = self.folder_variable().and_then(|(variable, below)| {
            let start = Path::new(host.env.get(variable).filter(|value| !value.is_empty())?);
            // Joining an empty path would add a slash.
            Some(if below.is_empty() { start.to_owned() } else { start.join(below) })
        });
        moved.unwrap_or_else(|| host.home.join(self.folder()))
    }

    /// Every file or folder that can hold the CLI's hooks or turn them off. Some come twice.
    #[doc(hidden)]
    pub fn hook_settings(self) -> impl Iterator<Item = Location> {
        let spec = self.spec();
        let listed = spec.sources.iter().chain(spec.vendor.settings).copied();
        let installed = spec.methods.iter().map(|method| method.file);
        listed.chain(installed).chain(spec.switches.iter().map(|switch| switch.file))
    }

    /// The ids of the CLIs that pass `test`, as a message lists them.
    #[doc(hidden)]
    pub fn listed(test: impl Fn(&Vendor) -> bool) -> String {
        let passing = Self::ALL.iter().filter(|dialect| test(dialect.vendor()));
        passing.map(|dialect| dialect.id()).collect::<Vec<_>>().join(", ")
    }
}
