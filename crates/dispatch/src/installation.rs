//! Finds a vendor's binary and learns its version and flags, once per binary.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::{Exit, LaunchPlan, ProbeOutput, Problem, Profile, Provider, Reason, Version};
use longrein_runner::Enclosure;

use crate::capture::capture;
use crate::environment::{self, Environment};
use crate::{Dispatcher, stored};

const PROBE_LIMIT: Duration = Duration::from_secs(60);

/// A script may be a launcher for a program that is replaced behind it.
const SCRIPT_CACHE_LIFE: Duration = Duration::from_secs(600);

/// A vendor's CLI as it is installed here.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Installation {
    /// The binary.
    pub binary: PathBuf,
    /// Its version, if it prints one.
    pub version: Option<Version>,
    /// What it prints for its version.
    pub banner: String,
    /// Its help, as printed.
    pub help: String,
    /// The flags in that help.
    pub flags: BTreeSet<String>,
}

impl Dispatcher {
    /// The provider's CLI: `bin`, or else the first of the profile's names on `PATH`.
    pub async fn installation(
        &self,
        provider: &dyn Provider,
        bin: Option<&Path>,
    ) -> Result<Installation, Problem> {
        let profile = provider.profile();
        let binary = self.find(profile, bin)?;
        let name = cache_name(profile.id, &binary, (profile.version_args, profile.help_args));
        let cached = self.places.cache().join("probes").join(name + ".json");
        let [banner, help] = match read_cache(&cached, &binary) {
            Some(printed) => printed,
            None => {
                let env = environment::for_provider(&self.env, &[], profile);
                let (banner, help) = tokio::try_join!(
                    must_print(&binary, profile.version_args, &env),
                    must_print(&binary, profile.help_args, &env)
                )?;
                // Without a cache the next run only probes again.
                let _ = stored::write(&cached, &[&banner, &help]);
                [banner, help]
            }
        };
        let words = help.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
        let flags = words.filter(|word| word.starts_with('-')).map(str::to_owned).collect();
        Ok(Installation { binary, version: Version::find(&banner), banner, help, flags })
    }

    fn find(&self, profile: &Profile, bin: Option<&Path>) -> Result<PathBuf, Problem> {
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        // A relative entry of PATH would let a workspace supply the binary.
        let path = self.env.get(OsStr::new("PATH")).and_then(|path| {
            std::env::join_paths(std::env::split_paths(path).filter(|at| at.is_absolute())).ok()
        });
        let look_for = |name: &Path| which::which_in(name, path.as_ref(), &here).ok();
        let (found, detail) = match bin {
            Some(bin) => {
                (look_for(bin), format!("{} is not an executable file; check --bin", bin.display()))
            }
            None => (
                profile.binaries.iter().find_map(|name| look_for(name.as_ref())),
                format!(
                    "`{}` is not on PATH; install it ({}) or name it with --bin",
                    profile.binaries.join("` or `"),
                    profile.install
                ),
            ),
        };
        found.ok_or_else(|| Problem::new(Reason::BinaryMissing, detail))
    }
}

/// Changes whenever the file does. The time of the last change cannot be set back by a copy.
pub(crate) fn cache_name(provider: &str, binary: &Path, question: impl Hash) -> String {
    let state = binary.metadata().ok().map(|at| (at.ino(), at.len(), at.ctime(), at.ctime_nsec()));
    let mut hasher = DefaultHasher::new();
    (binary, state, question).hash(&mut hasher);
    format!("{provider}-{:016x}", hasher.finish())
}

fn read_cache(cached: &Path, binary: &Path) -> Option<[String; 2]> {
    let age = cached.metadata().ok()?.modified().ok()?.elapsed().ok()?;
    if age > SCRIPT_CACHE_LIFE {
        let mut start = [0; 2];
        File::open(binary).ok()?.read_exact(&mut start).ok().filter(|()| start != *b"#!")?;
    }
    serde_json::from_slice(&fs::read(cached).ok()?).ok()
}

async fn must_print(binary: &Path, args: &[&str], env: &Environment) -> Result<String, Problem> {
    if args.is_empty() {
        return Ok(String::new());
    }
    let args: Vec<_> = args.iter().map(|&arg| arg.to_owned()).collect();
    let ProbeOutput { succeeded, stdout, stderr, .. } =
        probe(binary, &args, Path::new("/"), env).await?;
    if !succeeded {
        let (binary, args, said) = (binary.display(), args.join(" "), stderr.trim());
        let detail = format!("`{binary} {args}` failed ({said}); reinstall it or check --bin");
        return Err(Problem::new(Reason::BinaryUnusable, detail));
    }
    Ok(if stdout.trim().is_empty() { stderr } else { stdout })
}

pub(crate) async fn probe(
    binary: &Path,
    args: &[String],
    cwd: &Path,
    env: &Environment,
) -> Result<ProbeOutput, Problem> {
    let mut plan = LaunchPlan::new(binary, cwd);
    plan.push(args);
    let ran = capture(&plan, env, &Enclosure::None, PROBE_LIMIT).await?;
    let stderr = ran.exit.map_or(format!("no answer in {PROBE_LIMIT:?}"), |_| ran.stderr);
    Ok(ProbeOutput::new(ran.exit == Some(Exit::Code(0)), ran.stdout, stderr))
}
