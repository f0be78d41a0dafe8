//! A fake worker prints a succeeding fixture and then misbehaves, to show that the provider's
//! reader and the real dispatch hold it to the contract together.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::{
    Driver, HostFacts, LaunchPlan, Problem, Profile, Provider, Reader, Reason, Request, Sandbox,
    Terms,
};

use crate::case::Case;
use crate::report::{Finding, require, told};
use crate::stage::Stage;

pub(super) struct Replay {
    pub(super) name: &'static str,
    /// The worker, as a shell script. `$1` is the folder with the case's streams.
    script: &'static str,
    /// The reasons that it may fail for; none if it must succeed.
    reasons: &'static [Reason],
}

const TIMEOUTS: &[Reason] = &[Reason::ExitTimeout, Reason::StallTimeout, Reason::Timeout];

pub(super) const REPLAYS: &[Replay] = &[
    Replay { name: "whole", script: r#"cat "$1/stdout""#, reasons: &[] },
    Replay { name: "hang-midway", script: r#"sed '$d' "$1/stdout"; sleep 300"#, reasons: TIMEOUTS },
    Replay { name: "hang-at-the-end", script: r#"cat "$1/stdout"; sleep 300"#, reasons: TIMEOUTS },
    Replay {
        name: "stray-child",
        // The child keeps the pipes open, so waiting for their end would hang as well.
        script: r#"setsid sh -c ': >"$0/left"; exec sleep 300' "$1" &
            until [ -e "$1/left" ]; do sleep 0.05; done; cat "$1/stdout""#,
        reasons: &[],
    },
    Replay {
        name: "clean-exit-on-term",
        script: r#"trap 'cat "$1/stdout"; exit 0' TERM; : >"$1/interrupt"; sleep 300 & wait"#,
        reasons: &[Reason::Interrupted],
    },
];

impl Replay {
    pub(super) async fn check(
        &self,
        provider: &dyn Provider,
        case: &Case,
        stages: &Path,
    ) -> Finding {
        if self.script.contains("setsid") {
            Stage::require_process_list()?;
        }
        let stage = Stage::new(stages)?;
        let streams = stage.outside();
        case.output.write(&streams)?;
        let stderr = r#"[ ! -e "$1/stderr" ] || cat "$1/stderr" >&2"#;
        fs::write(streams.join("worker.sh"), format!("{stderr}\n{}\n", self.script))?;

        let mut request = Request::new("fake".parse()?, "Replay.".parse()?, stage.workspace());
        request.bin = Some("/bin/sh".into());
        request.waivers = case.output.terms.waivers;
        request.waivers.unqualified = true;
        let mut profile = Profile::new("fake", "A fake worker");
        profile.binaries = &["sh"];
        profile.version_args = &["-c", "echo 1.0"];
        profile.help_args = &["-c", "echo"];
        profile.sandboxes = &[Sandbox::ReadOnly];
        profile.formats = provider.profile().formats;
        profile.deadlines.total = Duration::from_secs(60);
        if self.reasons == TIMEOUTS {
            profile.deadlines.exit = Duration::from_millis(200);
            profile.deadlines.stall = Duration::from_millis(400);
            profile.deadlines.total = Duration::from_secs(3);
        }
        let interrupt = Stage::appears(Some(streams.join("interrupt")));
        let fake = Fake { profile, provider, terms: &case.output.terms, streams };
        let dispatcher = stage.dispatcher(&stage.state(), []);
        let verdict = dispatcher.run_with(&fake, request, |_| {}, interrupt).await;

        let expected = match verdict.reason() {
            Some(reason) => self.reasons.contains(&reason),
            None => self.reasons.is_empty() && verdict.answer() == case.label.answer.as_deref(),
        };
        require!(expected, "{} {}", case.name, told(&verdict));
        stage.require_no_survivor()
    }
}

/// The provider's reader behind a plan that starts the script.
struct Fake<'a> {
    profile: Profile,
    provider: &'a dyn Provider,
    terms: &'a Terms,
    streams: PathBuf,
}

impl Provider for Fake<'_> {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
        plan.push(
            [self.streams.join("worker.sh"), self.streams.clone()]
                .map(|path| path.to_string_lossy().into_owned()),
        );
        plan.witnesses.push(self.streams.join("witness"));
        Ok(plan)
    }

    fn reader(&self, _: &Terms) -> Box<dyn Reader> {
        self.provider.reader(self.terms)
    }

    fn driver(&self, _: &Terms, _: &[String]) -> Option<Box<dyn Driver>> {
        self.provider.driver(self.terms, &[])
    }
}
