//! Defaults from `longrein.toml`. The user's file can set anything; a repository's only tightens.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use longrein_core::{Deadlines, Problem};
use longrein_settings::{ConfigError, ConfigFile};
use serde::de::IgnoredAny;

use super::Options;
use super::request::duration;
use crate::{Dispatcher, Places};

impl Options {
    /// These options on top of `[run]` in the user's `longrein.toml` (or in `config`), as
    /// tightened by the one in the workspace's repository. With `continue`, the defaults are that
    /// run's options instead.
    pub fn with_defaults(
        mut self,
        places: &Places,
        config: Option<&Path>,
    ) -> Result<Self, Problem> {
        if let Some(run) = &self.r#continue {
            let records = Dispatcher::new(places.clone(), [("", ""); 0]);
            let record = records.latest_in_conversation(records.find_record(run)?.id())?;
            self.provider.get_or_insert_with(|| record.provider().to_owned());
            self.earlier = Some(record.follow_up(record.request().brief.clone()).into());
            return Ok(self);
        }
        self.over_files(places, config).map_err(Problem::of_input)
    }

    /// `[run]` in the user's `longrein.toml`, or in `config`.
    pub fn of_user(places: &Places, config: Option<&Path>) -> Result<Self, Problem> {
        Self::in_users_file(places, config)
            .map(|(_file, options)| options)
            .map_err(Problem::of_input)
    }

    fn in_users_file(
        places: &Places,
        config: Option<&Path>,
    ) -> Result<(Option<ConfigFile>, Self), ConfigError> {
        let users = match config {
            Some(path) => Some(ConfigFile::read(path)?),
            None => ConfigFile::of_user(places)?,
        };
        let options = match &users {
            Some(file) => file.section::<Self>("run")?.relative_to(&file.path().with_file_name("")),
            None => Self::default(),
        };
        Ok((users, options))
    }

    fn over_files(self, places: &Places, config: Option<&Path>) -> Result<Self, ConfigError> {
        let (users, mut defaults) = Self::in_users_file(places, config)?;
        defaults.leave_for(self.provider.as_deref());
        defaults.provider = self.provider.clone().or(defaults.provider);
        if self.preset.is_some() {
            defaults.make_way_for_preset();
        }
        let workspace = self.cwd.as_deref().or(defaults.cwd.as_deref()).unwrap_or(".".as_ref());
        // A missing workspace is reported when the request is admitted.
        let repositorys = match workspace.canonicalize() {
            Ok(workspace) if workspace.is_dir() => ConfigFile::of_repository(&workspace)?,
            _ => None,
        };
        let real = |file: &ConfigFile| file.path().canonicalize().ok();
        if let Some(file) = repositorys.filter(|file| real(file) != users.as_ref().and_then(real)) {
            if !file.section::<BTreeMap<String, IgnoredAny>>("prices")?.is_empty() {
                return Err(file
                    .error("a repository cannot set prices; move them to your own longrein.toml"));
            }
            let has_preset = self.preset.is_some() || defaults.preset.is_some();
            defaults = tighten(defaults, file.section("run")?, has_preset)
                .map_err(|problem| file.error(problem))?;
        }
        Ok(self.over(defaults))
    }

    /// Drops what these defaults say of the boundary, since a preset that is named on top of them
    /// is the later word.
    fn make_way_for_preset(&mut self) {
        self.sandbox = None;
        self.read_only_workspace = None;
    }
}

fn tighten(
    mut users: Options,
    mut repositorys: Options,
    has_preset: bool,
) -> Result<Options, String> {
    // Each thing that a repository may say is taken out. Whatever is left would loosen.
    let (ours, theirs) = (&mut users, &mut repositorys);
    theirs.leave_for(ours.provider.as_deref());
    for (own, suggested) in [
        (&mut ours.provider, &mut theirs.provider),
        (&mut ours.model, &mut theirs.model),
        (&mut ours.effort, &mut theirs.effort),
    ] {
        *own = own.take().or(suggested.take());
    }
    ours.deny.append(&mut theirs.deny);
    if let Some(mode) = theirs.sandbox.take_if(|mode| mode == "read-only") {
        match ours.sandbox.as_deref() {
            Some("external") => ours.read_only_workspace = Some(true),
            None if has_preset => ours.read_only_workspace = Some(true),
            _ => ours.sandbox = Some(mode),
        }
    }
    theirs.sandbox.take_if(|mode| Some(&*mode) == ours.sandbox.as_ref());
    ours.protect.append(&mut theirs.protect);
    lower(&mut ours.max_tool_calls, &mut theirs.max_tool_calls);
    lower(&mut ours.max_tokens, &mut theirs.max_tokens);
    lower(&mut ours.max_cost, &mut theirs.max_cost);
    for (own, asked, tight) in [
        (&mut ours.guard, &mut theirs.guard, true),
        (&mut ours.claims, &mut theirs.claims, true),
        (&mut ours.allow_unqualified, &mut theirs.allow_unqualified, false),
        (&mut ours.tolerate_tool_failures, &mut theirs.tolerate_tool_failures, false),
        (&mut ours.allow_missing_usage, &mut theirs.allow_missing_usage, false),
    ] {
        *own = asked.take_if(|value| *value == tight).or(*own);
    }
    let contract = Deadlines::DEFAULT;
    shorten(&mut ours.start_timeout, &mut theirs.start_timeout, contract.start)?;
    shorten(&mut ours.stall_timeout, &mut theirs.stall_timeout, contract.stall)?;
    shorten(&mut ours.timeout, &mut theirs.timeout, contract.total)?;
    shorten(&mut ours.check_timeout, &mut theirs.check_timeout, contract.check)?;

    let left = serde_json::to_value(repositorys).unwrap_or_default();
    let keys: Vec<_> =
        left.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    if keys.is_empty() {
        return Ok(users);
    }
    Err(format!(
        "a repository's file can only tighten a run, so it cannot set `{}` this way; move that to \
         your own longrein.toml, or vouch for this file with --config",
        keys.join("`, `")
    ))
}

fn lower<T: Ord>(own: &mut Option<T>, asked: &mut Option<T>) {
    *own = own.take().into_iter().chain(asked.take()).min();
}

fn shorten(
    own: &mut Option<String>,
    asked: &mut Option<String>,
    default: Duration,
) -> Result<(), String> {
    let read =
        |text: &Option<String>| duration("a timeout", text.as_deref()).map_err(|at| at.detail);
    match (read(own)?, read(asked)?) {
        (limit, Some(wish)) if wish <= limit.unwrap_or(default) => *own = asked.take(),
        // The user is stricter still.
        (Some(_), Some(wish)) if wish <= default => *asked = None,
        _ => {}
    }
    Ok(())
}
