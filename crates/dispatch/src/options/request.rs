//! Turns options into a request: parses each value and reads the files that they name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use longrein_core::{
    Brief, MAX_BRIEF_BYTES, Problem, Provider, Rehearse, Report, Request, Sandbox, Waivers,
};
use longrein_rehearsal::Script;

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
        let rehearsing = provider.profile().rehearsing.filter(|_| self.rehearse.is_some());
        let model = self.model.as_deref().or(rehearsing.map(|how| how.model));
        let model = provider.profile().model(model.ok_or_else(|| missing("model", "MODEL"))?)?;
        let brief = match (brief, &self.brief) {
            (Some(brief), _) => brief,
            (None, Some(path)) => read_text(path, "brief")?.try_into()?,
            (None, None) if self.rehearse.is_some() => "Follow the script.".parse()?,
            (None, None) => return Err(missing("brief", "FILE")),
        };
        let mut request = Request::new(model, brief, self.cwd.as_deref().unwrap_or(".".as_ref()));
        if let Some(preset) = &self.preset {
            request = request.with_preset(preset.parse()?);
        }
        let on = |switch: Option<bool>| switch == Some(true);

        request.transport = self.transport.as_deref().map(str::parse).transpose()?;
        request.effort.clone_from(&self.effort);
        request.bin.clone_from(&self.bin);
        request.sandbox = self.sandbox.as_deref().map_or(Ok(request.sandbox), str::parse)?;
        let by_preset =
            request.external.read_only_workspace && request.sandbox == Sandbox::External;
        request.external.read_only_workspace = self.read_only_workspace.unwrap_or(by_preset);
        request.external.already_isolated = on(self.already_isolated);
        if on(self.already_isolated)
            && self.sandbox.is_some()
            && request.sandbox == Sandbox::ReadOnly
        {
            request.sandbox = Sandbox::External;
            request.external.read_only_workspace = true;
        }
        request.external.boundary = self.boundary.as_deref().map(str::parse).transpose()?;
        request.external.mount_ro.clone_from(&self.mount_ro);
        request.external.mount_rw.clone_from(&self.mount_rw);
        request.allow = each(&self.allow)?;
        request.deny = each(&self.deny)?;
        request.env = each(&self.env)?;
        request.checks.clone_from(&self.check);
        request.limits.start_timeout = duration("--start-timeout", self.start_timeout.as_deref())?;
        request.limits.stall_timeout = duration("--stall-timeout", self.stall_timeout.as_deref())?;
        request.limits.timeout = duration("--timeout", self.timeout.as_deref())?;
        request.limits.check_timeout = duration("--check-timeout", self.check_timeout.as_deref())?;
        request.limits.max_tool_calls = self.max_tool_calls;
        request.limits.max_repeats = self.max_repeats.or(request.limits.max_repeats);
        request.limits.max_tokens = self.max_tokens;
        request.limits.max_cost = self.max_cost;
        request.waivers = self.waivers(request.waivers)?;
        request.enable = each(&self.enable)?;
        request.mcp_config.clone_from(&self.mcp_config);
        request.setup.clone_from(&self.setup);
        request.copy.clone_from(&self.copy);
        request.base.clone_from(&self.base);
        request.protect.clone_from(&self.protect);
        request.require_changes = self.require_changes.unwrap_or(request.require_changes);
        request.expect_red = on(self.expect_red);
        request.repair = self.repair.unwrap_or(request.repair);
        request.report = self.report()?;
        request.guarded = self.guard.unwrap_or(request.guarded);
        if let Some(script) = &self.rehearse {
            let how = request.rehearse.insert(Rehearse::default());
            how.installed_config = on(self.installed_config);
            if script.as_os_str() != BUILT_IN_SCRIPT {
                how.script = Some(read_up_to(script, "rehearse", Script::MAX_BYTES, "shorten it")?);
            }
        } else if on(self.installed_config) {
            return Err(Problem::bad_request("--installed-config goes with --rehearse"));
        }
        Ok(request)
    }

    /// What these options waive, on top of a preset's waivers.
    ///
    /// `--tolerate-tool-failures=false` takes back what the preset tolerates.
    pub fn waivers(&self, presets: Waivers) -> Result<Waivers, Problem> {
        let mut waivers = presets;
        if self.tolerate_tool_failures == Some(false) {
            waivers = Waivers::default();
        }
        waivers.unqualified = self.allow_unqualified == Some(true);
        waivers.tool_failures = self.tolerate_tool_failures == Some(true);
        waivers.missing_usage = self.allow_missing_usage == Some(true);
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

fn each<T: FromStr<Err = Problem>>(texts: &[String]) -> Result<Vec<T>, Problem> {
    texts.iter().map(|text| text.parse()).collect()
}

pub(super) fn duration(what: &str, text: Option<&str>) -> Result<Option<Duration>, Problem> {
    text.map(humantime::parse_duration).transpose().map_err(|cause| {
        let text = text.unwrap_or_default();
        Problem::bad_request(format!("{what} {text:?}: {cause}; write one like 500ms, 90s or 5m"))
    })
}

fn read_text(path: &Path, flag: &str) -> Result<String, Problem> {
    read_up_to(path, flag, MAX_BRIEF_BYTES, "put the bulk in files that the worker can read")
}

/// Stops at `limit`, so that an endless input is refused at once.
fn read_up_to(path: &Path, flag: &str, limit: usize, remedy: &str) -> Result<String, Problem> {
    let refuse = |why: &str| Problem::bad_request(format!("--{flag} {}: {why}", path.display()));
    let mut bytes = Vec::new();
    let mut read = |input: &mut dyn Read| input.take(limit as u64 + 1).read_to_end(&mut bytes);
    match path.as_os_str() == STANDARD_INPUT {
        true => read(&mut io::stdin()),
        false => File::open(path).and_then(|mut file| read(&mut file)),
    }
    .map_err(|cause| refuse(&format!("{cause}; name a file that can be read")))?;
    if bytes.len() > limit {
        return Err(refuse(&format!("too large: the limit is {} MiB; {remedy}", limit >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| refuse("not UTF-8 text; save it as UTF-8"))
}
