//! Which service a CLI would reach for this caller, with which login, and what that takes.
//!
//! A run reaches the service that the bare CLI would, or is refused.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Problem;

/// Works out the service from the caller's settings. An error refuses the run.
pub type FindService = fn(&Caller) -> Result<Service, Problem>;

/// The caller's settings, as the bare CLI would find them.
#[non_exhaustive]
pub struct Caller<'a> {
    /// The home folder.
    pub home: &'a Path,
    /// The folder in which the bare CLI would be started.
    pub workspace: &'a Path,
    /// The model that is asked for.
    pub model: &'a str,
    /// The operating system and the processor.
    pub platform: crate::Platform,
    variable: &'a dyn Fn(&str) -> Option<String>,
    file: &'a dyn Fn(&Path) -> Option<String>,
}

impl<'a> Caller<'a> {
    /// A caller whose variables and files these functions read.
    pub fn new(
        home: &'a Path,
        workspace: &'a Path,
        model: &'a str,
        variable: &'a dyn Fn(&str) -> Option<String>,
        file: &'a dyn Fn(&Path) -> Option<String>,
    ) -> Self {
        Self { home, workspace, model, platform: crate::Platform::default(), variable, file }
    }

    /// The value of a variable, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        (self.variable)(name).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set.
    pub fn first_set<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.variable(name).is_some())
    }

    /// The text of a file, without a byte order mark.
    pub fn file(&self, path: &Path) -> Option<String> {
        (self.file)(path).map(|text| text.trim_start_matches('\u{feff}').to_owned())
    }

    /// The folder that `variable` names, or else `default` in the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.variable(variable).map_or_else(|| self.home.join(default), PathBuf::from)
    }
}

/// A service, a login, and what they need beyond the profile's variables and keys.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Service {
    /// The service, for people.
    pub name: String,
    /// The login, for people; `None` if none was found.
    pub login: Option<String>,
    /// The cloud whose credentials the worker gets.
    pub cloud: Option<Cloud>,
    /// The caller's variables that pass, and are masked.
    pub keys: Vec<String>,
    /// The caller's variables that pass. A final `*` stands for any ending.
    pub variables: Vec<String>,
    /// Variables that stand for settings which the run shuts out. The caller's own outrank them.
    pub values: Vec<(String, String)>,
    /// Credentials that were found in the CLI's settings, to mask.
    pub secrets: Vec<String>,
    /// Files that the worker must be able to read. One that is missing or a folder is left out.
    pub files: Vec<PathBuf>,
    /// Likewise, folders.
    pub folders: Vec<PathBuf>,
    /// The login is in the desktop's keyring.
    pub keyring: bool,
}

impl Service {
    /// The service `name`, or the one at `url` if there is one.
    pub fn new(name: &str, url: Option<&str>) -> Self {
        let name = url.map_or(name.to_owned(), |url| {
            // Credentials travel before the host and in the query.
            let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
            let rest = rest.rsplit('@').next().unwrap_or(rest);
            format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or(rest))
        });
        Self { name, ..Self::default() }
    }

    /// Adds the credentials of `cloud`, where its SDK looks for them.
    pub fn use_cloud(&mut self, cloud: Cloud, caller: &Caller) {
        let (variables, folder): (&[&str], _) = match cloud {
            Cloud::Aws => (&["AWS_*"], caller.home.join(".aws")),
            Cloud::Google => (
                &["GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*", "GCE_METADATA_*", "CLOUD_ML_*", "VERTEX_*"],
                caller.folder("CLOUDSDK_CONFIG", ".config/gcloud"),
            ),
            Cloud::Azure => (
                &["AZURE_*", "IDENTITY_ENDPOINT", "IDENTITY_HEADER", "MSI_*"],
                caller.folder("AZURE_CONFIG_DIR", ".azure"),
            ),
        };
        self.variables.extend(variables.iter().map(|&name| name.to_owned()));
        self.folders.push(folder);
        self.login.get_or_insert(format!("your {cloud} credentials"));
        self.cloud = Some(cloud);
    }

    /// Adds the files that a shell command for fetching a token names.
    pub fn use_helper(&mut self, command: &str, caller: &Caller) {
        for word in command.split(|c: char| c.is_whitespace() || "'\"()<|;=".contains(c)) {
            let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|to| word.strip_prefix(to));
            if in_home.is_some() || word.starts_with('/') {
                self.files.push(caller.home.join(in_home.unwrap_or(word)));
            }
        }
    }

    /// Whether the variable `name` passes for this service.
    pub fn passes(&self, name: &str) -> bool {
        self.keys.iter().chain(&self.variables).any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        })
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.login {
            Some(login) => write!(f, "{}, with {login}", self.name),
            None => write!(f, "{}, with no login that longrein can see", self.name),
        }
    }
}

// Written out, because it holds secrets.
impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A cloud that serves other vendors' models.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cloud {
    /// Amazon Web Services.
    Aws,
    /// Google Cloud.
    Google,
    /// Microsoft Azure.
    Azure,
}

impl fmt::Display for Cloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Aws => "AWS",
            Self::Google => "Google Cloud",
            Self::Azure => "Azure",
        })
    }
}
