//! The restart policy for members that another program starts, such as a terminal multiplexer.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use longrein_settings::{Places, read_versioned, write_atomically};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, invalid};
use crate::persona::check_name;
use crate::restart::Restarts;
use crate::{Action, Ending, Policy};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct History {
    version: u32,
    restarts: Restarts,
}

/// Decides on an ending of the member `name` at `now`, with the restarts that earlier calls counted.
pub fn supervise(
    places: &Places,
    (provider, name): (&str, &str),
    policy: Policy,
    ending: Ending,
    now: Duration,
) -> Result<Action> {
    [provider, name].into_iter().try_for_each(check_name)?;
    let folder = places.state().join("restarts");
    fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
    let lock = File::open(&folder).map_err(Error::at(&folder))?;
    lock.lock().map_err(Error::at(&folder))?;

    let path = folder.join(format!("{provider}.{name}.json").to_lowercase());
    let history =
        read_versioned::<History>(&path, VERSION).map_err(|cause| match cause.kind() {
            ErrorKind::InvalidData => {
                Error::file(&path, format!("{cause}; delete it to start counting anew"))
            }
            _ => Error::file(&path, cause),
        })?;
    let mut restarts = history.unwrap_or_default().restarts;
    let action = restarts.after(policy, ending, now);
    if action == Action::Restart {
        let bytes = serde_json::to_vec(&History { version: VERSION, restarts })
            .map_err(|cause| Error::file(&path, cause))?;
        write_atomically(&path, &bytes).map_err(Error::at(&path))?;
    }
    Ok(action)
}

/// What fills the placeholders of a launch template.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// `{name}`: the member.
    pub name: &'a str,
    /// `{provider}`: its CLI.
    pub provider: &'a str,
    /// `{home}`: its folder.
    pub home: &'a Path,
    /// `{script}`: the shell script that starts it.
    pub script: &'a Path,
    /// `{resume}`: the arguments that take up its conversation again; empty if none are known.
    pub resume: &'a [String],
}

impl<'a> Launch<'a> {
    /// A member with no arguments to resume it.
    pub fn new(name: &'a str, provider: &'a str, home: &'a Path, script: &'a Path) -> Self {
        Self { name, provider, home, script, resume: &[] }
    }

    /// `template` as one line for a POSIX shell. An empty one resumes, or else runs the script.
    pub fn line(&self, template: &[String]) -> Result<String> {
        let template: Vec<&str> = match template {
            [] if self.resume.is_empty() => vec!["sh", "{script}"],
            [] => vec!["{resume}"],
            _ => template.iter().map(String::as_str).collect(),
        };
        let mut words = Vec::new();
        for word in template {
            match word {
                "{resume}" if self.resume.is_empty() => {
                    let id = self.provider;
                    return invalid(format!(
                        "`launch` uses {{resume}}; give {id} a `resume` in runners.toml"
                    ));
                }
                "{resume}" => words.extend_from_slice(self.resume),
                _ => words.push(self.fill(word)?),
            }
        }
        // Quoting would do for a shell, but not for a caller that reads lines, or for a terminal.
        let plain = !words.iter().any(|word| word.contains(char::is_control));
        shlex::try_join(words.iter().map(String::as_str)).ok().filter(|_| plain).ok_or_else(|| {
            Error::Invalid("the launch line holds a control character; rename the path".into())
        })
    }

    /// One pass, so that braces in a value stay text.
    fn fill(&self, word: &str) -> Result<String> {
        let mut pieces = word.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (key, rest) = piece.split_once('}').unwrap_or(("", ""));
            let value = match key {
                "name" => Some(self.name),
                "provider" => Some(self.provider),
                "home" => self.home.to_str(),
                "script" => self.script.to_str(),
                _ => {
                    return invalid(format!(
                        "{word:?} in `launch` holds an unknown placeholder; use {{name}}, \
                         {{provider}}, {{home}}, {{script}}, or {{resume}} as a whole argument"
                    ));
                }
            };
            let Some(value) = value else { return invalid(format!("the {key} is not UTF-8")) };
            filled.extend([value, rest]);
        }
        Ok(filled)
    }
}
