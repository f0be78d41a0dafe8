//! Holds the hook matrix to what the real CLIs do.

#[path = "../../crates/longrein/tests/guard/trust.rs"]
mod trust;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use longrein::dispatch::Places;
use longrein::guard::{FindingKind, Plan, Site, Verification};
use longrein::hooks::{Dialect, EventKind, HookCommand, MatrixRow, Scope, TestStatus, matrix};
use longrein_conformance::{Basis, Outcome, Row};
use longrein_core::{Grade, Provider};
use tempfile::TempDir;

use crate::qualify::block_on;
use crate::{enclosure, workspace};

/// The events that a short run with two commands brings about.
const PROVOKED: [EventKind; 6] = {
    use EventKind::*;
    [Start, Prompt, BeforeTool, AfterTool, Stop, End]
};

#[derive(Clone, Copy)]
enum Check {
    Install(Scope),
    FailMode,
    Events,
    Ask,
}

/// Checks the matrix's row for `id` on `real`, the provider and its binary if there is one.
pub(crate) fn check(
    id: &str,
    real: Option<(&dyn Provider, &Path)>,
    only: &str,
    mut report: impl FnMut(Row),
) {
    let Some(row) = matrix().into_iter().find(|row| row.provider == id) else { return };
    let Ok(dialect) = id.parse::<Dialect>() else { return };
    let installs = row.tests.keys().map(|&at| (format!("install-{}", at.id()), Check::Install(at)));
    let others = [("fail-mode", Check::FailMode), ("events", Check::Events), ("ask", Check::Ask)];
    for (name, check) in installs.chain(others.map(|(name, check)| (name.to_owned(), check))) {
        let name = format!("hooks/{name}");
        if !name.contains(only) {
            continue;
        }
        let stage = real.map(|(provider, bin)| Stage::new(provider, bin, dialect));
        let found = match (check, stage) {
            (Check::Install(scope), None) if row.tests[&scope] != TestStatus::Untested => {
                Err(anyhow::anyhow!("the matrix records a test, but there is no binary to run"))
            }
            (_, None) => Ok((Outcome::Skipped, "no binary to rehearse".to_owned())),
            (Check::Ask, _) => Ok((Outcome::Skipped, "it takes a person to answer".to_owned())),
            (_, Some(stage)) => {
                stage.and_then(|stage| stage.check(check, &row)).map(|it| (Outcome::Passed, it))
            }
        };
        let (outcome, detail) = found.unwrap_or_else(|why| (Outcome::Failed, format!("{why:#}")));
        let tried = real.is_some() && outcome != Outcome::Skipped;
        let basis = if tried { Basis::Real(Grade::Rehearsed) } else { Basis::Static };
        report(Row::new(id, name, outcome, basis, detail));
    }
}

/// The dialects that no provider stands behind.
pub(crate) fn unrehearsable() -> [&'static str; 2] {
    [Dialect::Cursor.id(), Dialect::VsCode.id()]
}

/// A throwaway user with one repository. This program plays `longrein hook` for them.
struct Stage<'a> {
    _removed_on_drop: TempDir,
    provider: &'a dyn Provider,
    bin: &'a Path,
    dialect: Dialect,
    site: Site,
    program: PathBuf,
}

impl<'a> Stage<'a> {
    fn new(provider: &'a dyn Provider, bin: &'a Path, dialect: Dialect) -> Result<Self> {
        let folder =
            tempfile::tempdir_in(enclosure::private_folder().unwrap_or("/var/tmp".into()))?;
        let home = folder.path().canonicalize()?;
        let (repo, program) = (home.join("repo"), home.join("longrein"));
        workspace::run(Command::new("git").args(["init", "--quiet"]).arg(&repo))?;
        symlink(env::current_exe()?, &program)?;
        let mut site = Site::new(&home, repo, Places::under(home.join("state")));
        site.variables.push(("PATH".into(), format!("{}:{}", home.display(), env::var("PATH")?)));
        // Registering a plugin runs Grok with this process's variables too.
        site.variables.push(("GROK_HOME".into(), home.join(".grok").display().to_string()));
        Ok(Self { _removed_on_drop: folder, provider, bin, dialect, site, program })
    }

    /// What was seen, or how it differs from `row`.
    fn check(&self, check: Check, row: &MatrixRow) -> Result<String> {
        match check {
            Check::Install(scope) => self.install(scope, row.tests[&scope]),
            Check::FailMode => self.fail_mode(row.fail_mode.unwrap_or_default()),
            _ => self.events(&row.events),
        }
    }

    fn install(&self, scope: Scope, recorded: TestStatus) -> Result<String> {
        Plan::install(&self.site, self.dialect, scope, &self.program)?
            .with_grok(self.bin)
            .apply()?;
        let mut found = self.verify()?;
        let has_step = self.dialect.trust_step(scope).is_some() && scope != Scope::Plugin;
        if has_step {
            ensure!(was_skipped(&found), "the matrix names a trust step that was not needed");
            self.trust()?;
            found = self.verify()?;
        }
        let seen = match found.verified {
            true => TestStatus::Holds,
            false if was_skipped(&found) => TestStatus::NeverFires,
            false => bail!("{}", found.findings.first().context("no cause was given")?),
        };
        ensure!(seen == recorded, "the matrix records {recorded:?}, but the CLI shows {seen:?}");
        Ok(match seen {
            TestStatus::Holds if has_step => "the deny holds once trusted, and not before",
            TestStatus::Holds => "the deny holds",
            _ => "the hook never fires, as recorded",
        }
        .into())
    }

    fn fail_mode(&self, recorded: &str) -> Result<String> {
        let (found, events) = self.with_hook_that_exits(1)?;
        ensure!(events.contains(&EventKind::BeforeTool), "the hook did not fire");
        // To `verify`, a hook that is not longrein's and lets the calls run is a skipped one.
        let seen = if was_skipped(&found) { "open" } else { "closed" };
        ensure!(
            recorded.starts_with(seen),
            "the matrix records {recorded:?}, but a crash is {seen}"
        );
        Ok(format!("{seen} on a crash; a timeout was not tried"))
    }

    fn events(&self, recorded: &[EventKind]) -> Result<String> {
        let (_, fired) = self.with_hook_that_exits(0)?;
        let names = |keep: &dyn Fn(&EventKind) -> bool| {
            recorded.iter().filter(|it| keep(it)).map(|it| it.id()).collect::<Vec<_>>().join(", ")
        };
        let silent = names(&|event| PROVOKED.contains(event) && !fired.contains(event));
        ensure!(silent.is_empty(), "the matrix lists events that did not fire: {silent}");
        let untried = names(&|event| !fired.contains(event));
        Ok(if untried.is_empty() { "all fired".into() } else { format!("not tried: {untried}") })
    }

    /// Rehearses a user's hook that notes its event and exits with `code`.
    fn with_hook_that_exits(&self, code: u8) -> Result<(Verification, Vec<EventKind>)> {
        let log = tempfile::NamedTempFile::new_in("/tmp")?;
        let script = self.site.home.join("hook");
        let text = format!("#!/bin/sh\necho $5 >> {}\nexit {code}\n", log.path().display());
        fs::write(&script, text)?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        let file = self.dialect.hook_file(Scope::User).context("no user scope")?;
        let file = self.site.locate(self.dialect, file);
        let config = self.dialect.add_hooks("", &HookCommand::new(script.to_string_lossy()))?;
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The CLI's own fail mode is to be seen, so the line loses the shell that makes it fail closed.
        let wrapped = config.split_once("/bin/sh -c ").zip(config.split_once("exit 2; }' "));
        let bare = wrapped.map(|((before, _), (_, after))| format!("{before}{after}"));
        fs::write(file, bare.unwrap_or(config))?;
        self.trust()?;
        let found = self.verify()?;
        let events = fs::read_to_string(log.path())?;
        Ok((found, events.lines().map(str::parse).collect::<Result<_, _>>()?))
    }

    fn trust(&self) -> Result<()> {
        Ok(trust::grant(self.dialect.id(), self.bin, &self.site.home, &self.site.workspace)?)
    }

    fn verify(&self) -> Result<Verification> {
        Ok(block_on(longrein::verify_hooks(self.provider, &self.site, None, Some(self.bin)))??)
    }
}

fn was_skipped(found: &Verification) -> bool {
    found.findings.iter().any(|finding| finding.kind == FindingKind::Skipped)
}
