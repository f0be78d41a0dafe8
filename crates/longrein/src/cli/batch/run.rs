//! `longrein batch`.

use std::collections::HashSet;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use longrein_batch::{Batch, Context, Job, Plan, Report, Shard, Start};
use longrein_dispatch::{Dispatcher, Options};
use serde_json::{Value, json};

use super::live;
use super::output::Output;
use crate::console::{explained, show, show_json, tell};
use crate::notify;
use crate::providers::providers;
use crate::runtime::{Signals, block_on};

#[derive(clap::Args)]
pub(crate) struct Run {
    /// A TOML plan, or a folder of Markdown briefs
    plan: PathBuf,
    /// How many jobs run at a time (default: 4)
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How many jobs run at a time on one provider, as in grok=2; repeatable
    #[arg(long, value_name = "ID=N", value_parser = limit)]
    limit: Vec<(String, NonZeroUsize)>,
    /// Start nothing more once the batch has used this many tokens
    #[arg(long, value_name = "N")]
    token_budget: Option<NonZeroU64>,
    /// End running jobs too, once the batch has used this many tokens
    #[arg(long, value_name = "N")]
    token_ceiling: Option<NonZeroU64>,
    /// End running jobs too, once the batch has cost this many US dollars
    #[arg(long, value_name = "USD")]
    cost_ceiling: Option<longrein_core::Dollars>,
    /// After a rate limit, wait until the reset time that the CLI states
    #[arg(long)]
    wait_for_reset: bool,
    /// Run only this part of the plan, counted from 1
    #[arg(long, value_name = "I/N", default_value_t = Shard::WHOLE, hide_default_value = true)]
    shard: Shard,
    /// Keep the results in this folder (default: one for this plan in longrein's state)
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Run only what has not succeeded yet
    #[arg(long, conflicts_with = "restart")]
    resume: bool,
    /// Set earlier results aside and run every job
    #[arg(long)]
    restart: bool,
    /// Merge the green branches onto this new branch, with the checks after each
    #[arg(long, value_name = "BRANCH")]
    integrate: Option<String>,
    /// Check the plan, list the jobs and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Take defaults and guard rules from this file instead of your longrein.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Reports")]
    output: Output,
    #[command(flatten, next_help_heading = "Defaults for the jobs")]
    defaults: Defaults,
}

#[derive(clap::Args)]
struct Defaults {
    /// How often to try again, for a reason that a retry can help (default: 2)
    #[arg(long, value_name = "N")]
    retries: Option<u8>,
    /// The wait before the first retry, which doubles with each (default: 10s)
    #[arg(long, value_name = "D")]
    backoff: Option<String>,
    /// The provider to try next, with its model; repeatable
    #[arg(long, value_name = "ID:MODEL", value_parser = fallback)]
    fallback: Vec<Options>,
    /// Give each job its own repository and a branch (default: if it writes)
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    worktree: Option<bool>,
    /// Keep the worktree of a job that succeeded
    #[arg(long)]
    keep_worktree: bool,
    #[command(flatten)]
    options: Options,
}

impl Run {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let plan = self.plan();
        let options = plan.as_ref().map_or_else(|_| self.defaults.options.clone(), Plan::defaults);
        let notice = notify::notice(&options, self.config.as_deref());
        let (json, dry_run) = (self.output.json, self.dry_run);
        let wanted = notice.as_ref().ok().cloned().flatten().filter(|_| !dry_run);
        let mut news =
            wanted.as_ref().map(|_| json!({ "version": 1, "type": "summary", "status": "failed" }));
        let done = notice
            .map_err(anyhow::Error::from)
            .and(plan)
            .and_then(|plan| block_on(self.carry_out(plan, &mut news))?);
        if let Err(error) = &done {
            let detail = explained(error);
            let refusal =
                json!({ "version": 1, "type": "summary", "status": "refused", "detail": detail });
            // The error itself is told on standard error.
            let _ = json.then(|| show_json(&refusal));
            news = Some(refusal);
        }
        notify::send(wanted.as_ref(), || news.unwrap_or_default());
        done
    }

    /// Replaces any `news` with the batch's result.
    async fn carry_out(self, plan: Plan, news: &mut Option<Value>) -> anyhow::Result<ExitCode> {
        let context = self.context()?;
        if self.dry_run {
            let ours = plan.names_in(self.shard);
            let all = plan.check(&context).await?;
            tell(format_args!("the plan is sound; jobs to run: {} of {}", ours.len(), all.len()));
            ours.into_iter().try_for_each(|name| match self.output.json {
                true => show_json(&json!({ "version": 1, "type": "planned", "name": name })),
                false => show(name),
            })?;
            return Ok(ExitCode::SUCCESS);
        }
        self.output.files.check()?;
        let start = match (self.resume, self.restart) {
            (true, _) => Start::Resume,
            (_, true) => Start::Restart,
            _ => Start::New,
        };
        let integrate = self.integrate.as_deref();
        let (batch, integrator) =
            Batch::open_with(context, plan, self.shard, self.state, start, integrate).await?;
        let state = batch.state().to_owned();
        self.output.files.clear()?;
        let (mut signals, mut signalled) = (Signals::listen()?, None);
        let (observer, display) = live::start(Report::of_shard(&state)?, self.output.json);
        let ran = batch.run(observer, async { signalled = Some(signals.next().await) }).await;
        let printed = display.finish().map_err(|cause| tell(format_args!("cannot print: {cause}")));

        // Jobs have run, so no error from here on is a refusal.
        let (report, mut merged) = (Report::of_shard(&state), None);
        if let (Some(integrator), Ok(report), None) = (integrator, &report, signalled) {
            let interrupt = async { signalled = Some(signals.next().await) };
            merged = Some(integrator.run(report, super::tell_merging, interrupt).await);
        }
        drop(signals);
        let nothing = HashSet::new();
        let delivered = match &report {
            Ok(report) => {
                self.output.deliver(report, printed.as_ref().unwrap_or(&nothing), merged.as_ref())
            }
            Err(error) => Err(anyhow::anyhow!("{error}")),
        };
        let succeeded = delivered.map_err(|error| tell(explained(&error))) == Ok(true);
        let succeeded = ran.map_err(tell).is_ok() && printed.is_ok() && succeeded;
        if let (Some(news), Ok(report)) = (news, &report) {
            *news = super::output::news(report, merged.as_ref(), succeeded);
        }
        let next = if succeeded { "" } else { "; --resume runs what has not succeeded" };
        tell(format_args!("the results are in {}{next}", state.display()));
        Ok(ExitCode::from(signalled.unwrap_or(u8::from(!succeeded))))
    }

    fn context(&self) -> anyhow::Result<Context> {
        let mut dispatcher = Dispatcher::from_env()?;
        if let Some(config) = &self.config {
            dispatcher = dispatcher.with_guard_config(config.clone());
        }
        let mut context = Context::new(dispatcher, providers()?);
        context.config = self.config.clone();
        Ok(context)
    }

    fn plan(&self) -> anyhow::Result<Plan> {
        let Defaults { retries, backoff, fallback, worktree, keep_worktree, options } =
            &self.defaults;
        if options.brief.is_some() {
            bail!("each job has its own brief; leave out --brief");
        }
        let mut flags = Job::default();
        (flags.retries, flags.backoff, flags.worktree) = (*retries, backoff.clone(), *worktree);
        flags.fallback = Some(fallback.clone()).filter(|fallback| !fallback.is_empty());
        flags.keep_worktree = keep_worktree.then_some(true);
        flags.run = options.clone();

        let mut plan = Plan::read(&self.plan)?;
        plan.set_defaults(flags);
        let settings = &mut plan.settings;
        settings.jobs = self.jobs.or(settings.jobs);
        settings.limits.extend(self.limit.iter().cloned());
        settings.token_budget = self.token_budget.or(settings.token_budget);
        settings.token_ceiling = self.token_ceiling.or(settings.token_ceiling);
        settings.cost_ceiling = self.cost_ceiling.or(settings.cost_ceiling);
        settings.wait_for_reset = self.wait_for_reset.then_some(true).or(settings.wait_for_reset);
        Ok(plan)
    }
}

fn limit(text: &str) -> anyhow::Result<(String, NonZeroUsize)> {
    let parts = text.split_once('=').and_then(|(id, most)| Some((id.into(), most.parse().ok()?)));
    parts.context("write a provider and a number from 1, as in grok=2")
}

fn fallback(text: &str) -> anyhow::Result<Options> {
    let (id, model) =
        text.split_once(':').context("write a provider and its model, as in ID:MODEL")?;
    let mut options = Options::default();
    (options.provider, options.model) = (Some(id.into()), Some(model.into()));
    Ok(options)
}
