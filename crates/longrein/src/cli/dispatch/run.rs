//! `longrein run`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use longrein_batch::{Report, Work, preview_in_worktree, run_in_worktree};
use longrein_core::{Problem, Provider, Reason, Request, Staged, Verdict};
use longrein_dispatch::{Dispatcher, Options, Preview};
use serde_json::Value;

use super::progress::Progress;
use super::result::{Format, ResultLine};
use crate::console::{explained, quoted, show, show_json, table};
use crate::notify;
use crate::providers::providers;
use crate::report_files::ReportFiles;
use crate::runtime::{Signals, block_on};

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    options: Options,
    /// Take defaults and guard rules from this file instead of your longrein.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Work in a private copy of the repository, and commit to a new branch of yours
    #[arg(long)]
    worktree: bool,
    /// Print the launch plan and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    files: ReportFiles,
}

impl Run {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        if self.dry_run {
            return self.preview();
        }
        let notice = notify::notice(&self.options, self.config.as_deref());
        let ready = notice.as_ref().map_err(Problem::clone).and_then(|_| {
            let usable = self.files.check().and_then(|()| self.files.clear());
            usable.map_err(|error| Problem::bad_request(explained(&error)))?;
            self.resolve()
        });
        let (mut verdict, work, signalled) = match ready {
            Ok((dispatcher, provider, request)) => {
                self.carry_out(&dispatcher, provider, request)?
            }
            Err(problem) => (self.refused(problem), None, None),
        };
        if let Err(error) = self.report(&verdict, work.as_ref()) {
            verdict.fail(Problem::new(Reason::RecordFailed, explained(&error)));
        }
        let code = self.format.deliver_with(&verdict, work.as_ref());
        let result = ResultLine { verdict: &verdict, worktree: work.as_ref() };
        notify::send(notice.ok().flatten().as_ref(), || serde_json::json!(result));
        Ok(signalled.map_or(code, ExitCode::from))
    }

    /// A follow-up has one if the run that it continues had.
    fn has_own_repository(&self, request: &Request) -> bool {
        self.worktree || request.own_repository.is_some()
    }

    fn refused(&self, problem: Problem) -> Verdict {
        Verdict::refused(self.options.provider.as_deref().unwrap_or_default(), problem)
    }

    fn report(&self, verdict: &Verdict, work: Option<&Work>) -> anyhow::Result<()> {
        if !self.files.any() {
            return Ok(());
        }
        self.files.write(&Report::of_run(
            &Dispatcher::from_env()?,
            &providers()?,
            verdict,
            work.cloned(),
        ))
    }

    fn preview(&self) -> anyhow::Result<ExitCode> {
        let (dispatcher, provider, request) = match self.resolve() {
            Ok(resolved) => resolved,
            Err(problem) => return Ok(self.format.deliver(&self.refused(problem))),
        };
        let preview = if self.has_own_repository(&request) {
            block_on(preview_in_worktree(&dispatcher, &*provider, request))?
        } else {
            block_on(dispatcher.preview(&*provider, request))?
        };
        match preview {
            Ok(preview) if self.format.json || self.format.events => show_json(&preview)?,
            Ok(preview) => show(describe(&preview))?,
            Err(problem) => {
                return Ok(self.format.deliver(&Verdict::refused(provider.profile().id, problem)));
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The verdict, where the work is, and the exit code for any signal that ended the run.
    fn carry_out(
        &self,
        dispatcher: &Dispatcher,
        provider: Arc<dyn Provider>,
        request: Request,
    ) -> anyhow::Result<(Verdict, Option<Work>, Option<u8>)> {
        let id = provider.profile().id;
        let worktree = self.has_own_repository(&request);
        let mut progress = Progress::new(self.format, id);
        let mut signalled = None;
        let (mut verdict, work) = block_on(async {
            let (mut signals, lost) = (Signals::listen()?, progress.lost());
            let interrupt = async {
                tokio::select! {
                    code = signals.next() => signalled = Some(code),
                    () = lost => {}
                }
            };
            let observe = |event: &_| progress.observe(event);
            anyhow::Ok(match worktree {
                true => run_in_worktree(dispatcher, &*provider, request, observe, interrupt).await,
                false => (dispatcher.run_with(&*provider, request, observe, interrupt).await, None),
            })
        })??;
        if let Err(cause) = progress.finish() {
            let detail = format!("the events could not be written: {cause}");
            verdict.fail(Problem::new(Reason::RecordFailed, detail));
        }
        Ok((verdict, work, signalled))
    }

    fn resolve(&self) -> Result<(Dispatcher, Arc<dyn Provider>, Request), Problem> {
        let mut dispatcher = Dispatcher::from_env()?;
        let options =
            self.options.clone().with_defaults(dispatcher.places(), self.config.as_deref())?;
        if let Some(config) = &self.config {
            dispatcher = dispatcher.with_guard_config(config.clone());
        }
        let provider = Arc::clone(providers()?.get(options.provider_id()?)?);
        let request = options.request(&*provider)?;
        Ok((dispatcher, provider, request))
    }
}

fn describe(preview: &Preview) -> String {
    let plan = &preview.plan;
    let version = preview.provider_version.as_ref().map_or("unknown", |version| version.as_str());
    let approved = if preview.qualified { "approved" } else { "not approved" };
    let mut rows = vec![
        ("command", quoted(&preview.argv)),
        ("version", format!("{version} ({approved})")),
        ("workspace", plan.cwd.display().to_string()),
        (
            "input",
            plan.stdin.as_ref().map_or("none".into(), |text| format!("{} bytes", text.len())),
        ),
    ];
    for (&flag, value) in &preview.options {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match value {
            Value::Array(values) => rows.extend(values.iter().map(|value| (flag, text(value)))),
            Value::Null => {}
            value => rows.push((flag, text(value))),
        }
    }
    rows.extend(plan.risks.iter().map(|&id| ("open risk", id.to_owned())));
    let passed = preview.variables.iter().filter(|name| !plan.env.contains_key(*name));
    rows.push(("passes", passed.cloned().collect::<Vec<_>>().join(" ")));
    rows.extend(plan.env.iter().map(|(name, value)| ("sets", format!("{name}={value}"))));
    rows.extend(plan.files.iter().map(|file| {
        let what = match file {
            Staged::File { contents, .. } => format!("{} bytes", contents.len()),
            Staged::Link { target, .. } => format!("link to {}", target.display()),
            Staged::Copy { from, .. } => format!("copy of {}", from.display()),
            Staged::Mirror { of, .. } => format!("links into {}", of.display()),
            _ => "folder".into(),
        };
        ("stages", format!("{} ({what})", file.path().display()))
    }));
    rows.extend(plan.witnesses.iter().map(|path| ("witness", path.display().to_string())));
    rows.extend(plan.mcp_servers.iter().map(|name| ("MCP server", name.clone())));
    rows.extend(plan.notes.iter().map(|note| ("note", note.clone())));
    table(&rows.into_iter().map(|(label, text)| [label.into(), text]).collect::<Vec<_>>())
}
