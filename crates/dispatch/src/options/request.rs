//! Turns options into a request: parses each value and reads the files that they name.

use std::fs::File;
use std::io;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use longrein_core::{
    Brief, Limits, MAX_BRIEF_BYTES, Problem, Provider, Rehearse, Report, Request, Sandbox, Waivers,
};
use longrein_rehearsal::Script;
use longrein_settings::read_bounded;

use super::{BUILT_IN_SCRIPT, Options, STANDARD_INPUT};

impl Options {
    /// The provider's id, or the refusal for its absence.
    pub fn provider_id(&self) -> Result<&str, Problem> {
        self.provider.as_deref().ok_or_else(|| missing("provider", "ID"))
    }

    /// The request that these options describe. With `guard` set, the running program is the guard.
    ///
    /// A rehearsal needs neither a model nor a brief.
    pub fn request(&self, provider: &dyn Provider) -> Result<Request, Problem> {
        self.request_with(provider, None)
    }

    /// Like [`request`](Self::request), with any `brief` in place of the file that `brief` names.
    pub fn request_with(
        &self,
        provider: &dyn Provider,
        brief: Option<Brief>,
    ) -> Result<Request, Problem> {
        let brief = match (brief, &self.brief) {
            (Some(brief), _) => Ok(brief),
            (None, Some(path)) => read_text(path, "brief").and_then(TryInto::try_into),
            (None, None) if self.is_rehearsal() => "Follow the script.".parse(),
            (None, None) => Err(missing("brief", "FILE")),
        };
        let mut request = self.starting_point(provider, brief)?;
        if let Some(preset) = &self.preset {
            request = request.with_preset(preset.parse()?);
        }
        self.set_boundary(&mut request)?;
        self.set_limits(&mut request.limits)?;
        self.set_proof(&mut request)?;
        self.set_rehearsal(&mut request)?;
        replace(&mut request.transport, self.transport.as_deref().map(str::parse).transpose()?);
        replace(&mut request.effort, self.effort.clone());
        replace(&mut request.bin, self.bin.clone());
        replace(&mut request.mcp_config, self.mcp_config.clone());
        replace(&mut request.base, self.base.clone());
        add(&mut request.allow, each(&self.allow)?);
        add(&mut request.deny, each(&self.deny)?);
        add(&mut request.env, each(&self.env)?);
        add(&mut request.enable, each(&self.enable)?);
        add(&mut request.setup, self.setup.clone());
        add(&mut request.copy, self.copy.clone());
        request.waivers = self.waivers(request.waivers)?;
        request.guarded = self.guard.unwrap_or(request.guarded);
        Ok(request)
    }

    fn is_rehearsal(&self) -> bool {
        self.rehearse.is_some() || self.earlier.as_ref().is_some_and(|it| it.rehearse.is_some())
    }

    /// A new request, or that of the run to continue.
    fn starting_point(
        &self,
        provider: &dyn Provider,
        brief: Result<Brief, Problem>,
    ) -> Result<Request, Problem> {
        let profile = provider.profile();
        let Some(earlier) = &self.earlier else {
            if self.r#continue.is_some() {
                return Err(Problem::bad_request(
                    "`continue` cannot be a default; pass --continue",
                ));
            }
            let rehearsing = profile.rehearsing.filter(|_| self.rehearse.is_some());
            let model = self.model.as_deref().or(rehearsing.map(|how| how.model));
            let model = profile.model(model.ok_or_else(|| missing("model", "MODEL"))?)?;
            return Ok(Request::new(model, brief?, self.cwd.as_deref().unwrap_or(".".as_ref())));
        };
        let mut request = Request::clone(earlier);
        request.brief = brief?;
        if let Some(model) = &self.model {
            request.model = profile.model(model)?;
            request.prices = None;
        }
        // For a job in its own repository, the user's checkout is the same place.
        if let Some(cwd) = self.cwd.as_ref().filter(|_| request.own_repository.is_none()) {
            request.workspace.clone_from(cwd);
        }
        Ok(request)
    }

    fn set_boundary(&self, request: &mut Request) -> Result<(), Problem> {
        request.sandbox = self.sandbox.as_deref().map_or(Ok(request.sandbox), str::parse)?;
        let external = &mut request.external;
        let by_default = external.read_only_workspace && request.sandbox == Sandbox::External;
        external.read_only_workspace = self.read_only_workspace.unwrap_or(by_default);
        external.already_isolated = self.already_isolated.unwrap_or(external.already_isolated);
        if external.already_isolated
            && self.sandbox.is_some()
            && request.sandbox == Sandbox::ReadOnly
        {
            request.sandbox = Sandbox::External;
            external.read_only_workspace = true;
        }
        replace(&mut external.boundary, self.boundary.as_deref().map(str::parse).transpose()?);
        add(&mut external.mount_ro, self.mount_ro.clone());
        add(&mut external.mount_rw, self.mount_rw.clone());
        Ok(())
    }

    fn set_limits(&self, limits: &mut Limits) -> Result<(), Problem> {
        for (limit, flag, given) in [
            (&mut limits.start_timeout, "--start-timeout", &self.start_timeout),
            (&mut limits.stall_timeout, "--stall-timeout", &self.stall_timeout),
            (&mut limits.timeout, "--timeout", &self.timeout),
            (&mut limits.check_timeout, "--check-timeout", &self.check_timeout),
        ] {
            replace(limit, duration(flag, given.as_deref())?);
        }
        replace(&mut limits.max_tool_calls, self.max_tool_calls);
        replace(&mut limits.max_repeats, self.max_repeats);
        replace(&mut limits.max_tokens, self.max_tokens);
        replace(&mut limits.max_cost, self.max_cost);
        Ok(())
    }

    fn set_proof(&self, request: &mut Request) -> Result<(), Problem> {
        request.no_project_checks = self.no_project_checks.unwrap_or(request.no_project_checks);
        if let Some(project) =
            request.project.as_ref().filter(|_| self.no_project_checks == Some(true))
        {
            // The run that this one continues has added them.
            request.checks.retain(|check| !project.check.contains(check));
        }
        add(&mut request.checks, self.check.clone());
        add(&mut request.protect, self.protect.clone());
        request.require_changes = self.require_changes.unwrap_or(request.require_changes);
        request.expect_red = self.expect_red == Some(true);
        request.repair = self.repair.unwrap_or(request.repair);
        if self.schema.is_some() || self.claims.is_some() {
            request.report = self.report()?;
        }
        Ok(())
    }

    fn set_rehearsal(&self, request: &mut Request) -> Result<(), Problem> {
        if let Some(script) = &self.rehearse {
            let read = || read_up_to(script, "rehearse", Script::MAX_BYTES, "shorten it");
            let script = (script.as_os_str() != BUILT_IN_SCRIPT).then(read).transpose()?;
            request.rehearse.get_or_insert_with(Rehearse::default).script = script;
        }
        match (&mut request.rehearse, self.installed_config) {
            (Some(how), Some(installed)) => how.installed_config = installed,
            (None, Some(true)) => {
                return Err(Problem::bad_request("--installed-config goes with --rehearse"));
            }
            _ => {}
        }
        Ok(())
    }

    /// What these options waive, on top of a preset's waivers.
    ///
    /// `--tolerate-tool-failures=false` takes back what the preset tolerates.
    pub fn waivers(&self, presets: Waivers) -> Result<Waivers, Problem> {
        let mut waivers = presets;
        if self.tolerate_tool_failures == Some(false) {
            waivers = Waivers::default();
        }
        waivers.unqualified = self.allow_unqualified.unwrap_or(presets.unqualified);
        waivers.tool_failures = self.tolerate_tool_failures.unwrap_or(presets.tool_failures);
        waivers.missing_usage = self.allow_missing_usage.unwrap_or(presets.missing_usage);
        for kind in each(&self.tolerate)? {
            waivers.tolerate(kind);
        }
        Ok(waivers)
    }

    /// The form that `claims` and `schema` ask of the answer.
    pub fn report(&self) -> Result<Report, Problem> {
        match (&self.schema, self.claims == Some(true)) {
            (Some(_), true) => {
                Err(Problem::bad_request("an answer has one form; give --claims or --schema"))
            }
            (Some(path), false) => read_text(path, "schema").map(Report::Schema),
            (None, true) => Ok(Report::Claims),
            (None, false) => Ok(Report::Text),
        }
    }
}

fn missing(flag: &str, value: &str) -> Problem {
    Problem::bad_request(format!(
        "no {flag}; pass --{flag} {value} or set it under [run] in longrein.toml"
    ))
}

/// A value that is given replaces the default.
fn replace<T>(value: &mut Option<T>, given: Option<T>) {
    *value = given.or(value.take());
}

/// A list adds to the default, but not what that has already.
fn add<T: PartialEq>(list: &mut Vec<T>, mut given: Vec<T>) {
    given.retain(|entry| !list.contains(entry));
    list.append(&mut given);
}

fn each<T: FromStr<Err = Problem>>(texts: &[String]) -> Result<Vec<T>, Problem> {
    texts.iter().map(|text| text.parse()).collect()
}

pub(crate) fn duration(what: &str, text: Option<&str>) -> Result<Option<Duration>, Problem> {
    text.map(humantime::parse_duration).transpose().map_err(|cause| {
        let text = text.unwrap_or_default();
        Problem::bad_request(format!("{what} {text:?}: {cause}; write one like 500ms, 90s or 5m"))
            .caused_by(cause)
    })
}

fn read_text(path: &Path, flag: &str) -> Result<String, Problem> {
    read_up_to(path, flag, MAX_BRIEF_BYTES, "put the bulk in files that the worker can read")
}

/// Stops at `limit`, so that an endless input is refused at once.
fn read_up_to(path: &Path, flag: &str, limit: usize, remedy: &str) -> Result<String, Problem> {
    let refuse = |why: &str| Problem::bad_request(format!("--{flag} {}: {why}", path.display()));
    let read = if path.as_os_str() == STANDARD_INPUT {
        read_bounded(io::stdin(), limit as u64)
    } else {
        File::open(path).and_then(|file| read_bounded(file, limit as u64))
    };
    let bytes = read.map_err(|cause| match cause.kind() {
        io::ErrorKind::FileTooLarge => {
            refuse(&format!("too large: the limit is {} MiB; {remedy}", limit >> 20))
        }
        _ => refuse(&format!("{cause}; name a file that can be read")).caused_by(cause),
    })?;
    String::from_utf8(bytes).map_err(|_| refuse("not UTF-8 text; save it as UTF-8"))
}
