//! Keeps what a CLI sets up at its first start, which a run's new home would have it do again.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use longrein_core::{Exit, HostFacts, LaunchPlan};
use longrein_runner::Enclosure;

use crate::capture::capture;
use crate::installation::cache_name;
use crate::{Dispatcher, environment, fresh_id};

const LIMIT: Duration = Duration::from_secs(10);

impl Dispatcher {
    /// The answer to [`Probe::FirstStart`](longrein_core::Probe::FirstStart). Without one, the CLI
    /// only takes longer.
    pub(super) async fn first_start(
        &self,
        provider: &str,
        host: &HostFacts,
        args: &[&str],
        variables: &[&str],
    ) -> Option<PathBuf> {
        let name = cache_name(provider, &host.binary, (&host.version, args, variables));
        let kept = self.places.cache().join("first-starts").join(name);
        if !kept.is_dir() {
            let mut plan = LaunchPlan::new(&host.binary, Path::new("/"));
            plan.push(args.iter().copied());
            self.start_once(&plan, variables, &kept).await.ok()?;
        }
        variables.iter().all(|name| kept.join(name).is_dir()).then_some(kept)
    }

    /// `kept` appears whole. After a start that fails it is empty, so that none is tried again.
    async fn start_once(
        &self,
        plan: &LaunchPlan,
        variables: &[&str],
        kept: &Path,
    ) -> io::Result<()> {
        let draft = kept.with_file_name(fresh_id().as_str());
        let mut env = environment::general(&self.env, &[]);
        for name in variables {
            fs::create_dir_all(draft.join(name))?;
            env.insert(name.into(), draft.join(name).into());
        }
        let ran = capture(plan, &env, &Enclosure::None, LIMIT).await;
        let went_well = ran.is_ok_and(|ran| ran.exit == Some(Exit::Code(0)));
        // Another run may have been quicker, and then its folder stays.
        if went_well && fs::rename(&draft, kept).is_ok() {
            return Ok(());
        }
        fs::remove_dir_all(draft)?;
        fs::create_dir_all(kept)
    }
}
