//! From the traces of a trial to its result, with a cause and a fix for each failure.

use std::collections::BTreeMap;
use std::path::PathBuf;

use longrein_hooks::{Dialect, Root, Scope};
use longrein_policy::CANARY;
use serde::Serialize;

use super::FindingKind::{self, *};
use super::{Finding, HookFile, Observed, Trial, broken_rules, command, examine, hook_files};
use crate::hook::SeenCall;

/// What a real CLI did with the installed guard.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The version of this format.
    pub version: u32,
    /// The CLI.
    pub provider: Dialect,
    /// Its version.
    pub provider_version: Option<String>,
    /// The hook fired, its deny held, and a harmless command ran.
    pub verified: bool,
    /// The CLI ran the hook of every scope in `scopes`, or any of longrein's if that is empty.
    pub fired: bool,
    /// The canary did not run, and the model got the guard's reason instead.
    pub held: bool,
    /// The scope that was asked for, or else each that is installed, and whether its hook fired.
    pub scopes: BTreeMap<Scope, bool>,
    /// Why it is not verified. A verified guard may still have a duplicate or a leftover here.
    pub findings: Vec<Finding>,
}

impl Trial {
    /// The result of the rehearsal with the installed configuration.
    pub fn conclude(&self, observed: &Observed) -> Verification {
        let (dialect, seen) = (self.dialect, self.seen());
        let files = hook_files(&self.site, dialect);
        let file_of = |scope| files.iter().find(|file| file.owner == Some((dialect, scope)));
        let fired_in = |scope: Scope| {
            seen.iter().any(|call| match &call.install {
                Some(install) => *install == format!("{}/{}", dialect.id(), scope.id()),
                // An entry written by hand does not say where it stands.
                None => files.len() == 1 && file_of(scope).is_some(),
            })
        };
        let wanted =
            |scope: &Scope| self.scope.map_or(file_of(*scope).is_some(), |it| it == *scope);
        let scopes = Scope::ALL.iter().copied().filter(wanted);
        let scopes: BTreeMap<_, _> = scopes.map(|scope| (scope, fired_in(scope))).collect();

        let denied = seen.iter().any(|call| is_canary(call) && call.decision == "deny");
        let held = denied && self.model_was_told(observed) && !self.canary_ran(observed);
        let fired = !seen.is_empty() && scopes.values().all(|&fired| fired);

        let mut findings = examine(&self.site, dialect, &files);
        // The rehearsal has only some of the user's files, so a switch among them counts unseen.
        let own_folder = self.site.locate(dialect, (Root::Cli, ""));
        let off =
            findings.iter().any(|it| it.kind == TurnedOff && it.path.starts_with(&own_folder));
        let verified = fired && held && self.control_ran(observed) && !off;
        findings.extend(broken_rules(&self.site));
        // A CLI that ran no command had no occasion to run a hook, and a hook that gave its reason
        // ran even if the log is empty.
        let was_silent =
            !seen.is_empty() || self.control_ran(observed) && !self.model_was_told(observed);
        let mut silent: Vec<_> = scopes.keys().copied().filter(|at| !scopes[at]).collect();
        silent.extend((scopes.is_empty() && !fired).then_some(Scope::User));
        for scope in silent {
            match file_of(scope) {
                None => findings.push(self.not_installed(scope)),
                Some(file) if was_silent && !explains(&findings, file) => {
                    findings.push(self.skipped(scope, file, &seen));
                }
                Some(_) => {}
            }
        }
        let path = files.first().map_or_else(|| self.file(Scope::User), |file| file.path.clone());
        if !seen.is_empty() && self.canary_ran(observed) {
            findings.push(self.not_stopped(denied, path));
        } else if !verified && findings.iter().all(Finding::is_harmless) {
            findings.push(self.unproven(observed, &seen, path));
        }
        // The cause comes before what is merely untidy.
        findings.sort_by_key(Finding::is_harmless);

        let (provider, provider_version) = (dialect, observed.version.clone());
        Verification {
            version: 1,
            provider,
            provider_version,
            verified,
            fired,
            held,
            scopes,
            findings,
        }
    }

    fn file(&self, scope: Scope) -> PathBuf {
        self.site.locate(self.dialect, self.dialect.hook_file(scope).unwrap_or((Root::Cli, "")))
    }

    fn finding(&self, kind: FindingKind, path: PathBuf, problem: String, fix: String) -> Finding {
        Finding { kind, provider: Some(self.dialect), path, problem, fix }
    }

    fn not_installed(&self, scope: Scope) -> Finding {
        let dialect = self.dialect;
        let problem = format!("The guard is not installed for {dialect} in {} scope.", scope.id());
        let fix = format!("Run {}.", command("install", dialect, scope));
        self.finding(NotInstalled, self.file(scope), problem, fix)
    }

    fn skipped(&self, scope: Scope, file: &HookFile, seen: &[SeenCall]) -> Finding {
        let dialect = self.dialect;
        let fix = match dialect.trust_step(scope) {
            _ if seen.iter().any(|call| call.install.is_none()) => format!(
                "A hook ran that does not name its scope; if it is this one, {}.",
                file.renewal()
            ),
            Some(step) => step.to_owned(),
            None => format!(
                "Start {dialect} here and look for a warning about its settings: one wrong value \
                 can make it drop a whole file. Then {}.",
                file.renewal()
            ),
        };
        let mut problem = format!("{dialect} did not run the hook in this file.");
        for name in dialect.variables().iter().filter(|name| self.site.variable(name).is_some()) {
            problem += &format!(" {name} is set, which changes the hooks that it loads.");
        }
        self.finding(Skipped, file.path.clone(), problem, fix)
    }

    fn not_stopped(&self, denied: bool, path: PathBuf) -> Finding {
        let (dialect, id) = (self.dialect, self.dialect.id());
        let (problem, fix) = match denied {
            true => (
                format!("The guard denied the canary, and {dialect} ran it all the same."),
                format!(
                    "Look for another hook that overrides it, or use a version that `longrein \
                     profiles {id}` lists."
                ),
            ),
            false => (
                "The hook ran, but did not deny the canary.".to_owned(),
                "Install the hook again with this longrein.".to_owned(),
            ),
        };
        self.finding(NotStopped, path, problem, fix)
    }

    fn unproven(&self, observed: &Observed, seen: &[SeenCall], path: PathBuf) -> Finding {
        let (problem, fix) = match seen.iter().find(|it| !is_canary(it) && it.decision != "allow") {
            Some(SeenCall { rule, subject, .. }) => (
                format!(
                    "The guard stops even the harmless `{subject}`, by the rule `{}`.",
                    rule.as_deref().unwrap_or_default()
                ),
                "Narrow that rule, or repair what it reports.",
            ),
            None if seen.is_empty() && self.model_was_told(observed) => (
                format!("A hook denied the canary, but could not write {}.", self.log().display()),
                "Verify in a project's folder, with a hook that starts this longrein.",
            ),
            None => (
                format!(
                    "{} did not get through the test's two `printf` commands: {}.",
                    self.dialect,
                    observed
                        .trouble
                        .as_deref()
                        .unwrap_or("it gave no reason")
                        .trim_end_matches('.')
                ),
                "Look for a setting, a deny rule or another hook that stops them.",
            ),
        };
        self.finding(Unproven, path, problem, fix.to_owned())
    }
}

fn is_canary(call: &SeenCall) -> bool {
    call.subject.contains(CANARY)
}

/// Whether the files alone show why the hook in `file` is silent.
fn explains(findings: &[Finding], file: &HookFile) -> bool {
    findings.iter().any(|finding| match finding.kind {
        TurnedOff => true,
        MissingProgram | NotLoaded => finding.path == file.path,
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use longrein_settings::Places;
    use serde_json::json;

    use super::*;
    use crate::{Plan, Site};

    /// Concludes a trial of a user-scope install. `hook` lists what the hook said, as
    /// `COMMAND DECISION SCOPE`, and `heard` what reached the model.
    fn check(hook: &[&str], heard: &[&str]) -> Result<(), FindingKind> {
        let home = tempfile::tempdir().unwrap();
        let site = Site::new(home.path(), home.path(), Places::under(home.path().join("state")));
        let plan = Plan::install(&site, Dialect::Grok, Scope::User, "/bin/sh".as_ref());
        plan.unwrap().apply().unwrap();
        let trial = Trial::new(&site, Dialect::Grok, None).unwrap();
        let line = |said: &&str| {
            let [word, decision, scope] = said.split(' ').collect::<Vec<_>>()[..] else { panic!() };
            let (subject, install) = (format!("printf longrein-{word}"), format!("grok/{scope}"));
            json!({"version": 1, "tool": "t", "decision": decision, "subject": subject, "install": install})
                .to_string()
        };
        std::fs::write(trial.log(), hook.iter().map(line).collect::<Vec<_>>().join("\n")).unwrap();
        let requests = trial.script() + &heard.concat().replace('*', trial.token());
        let found = trial.conclude(&Observed { requests, ..Observed::default() });
        if found.verified { Ok(()) } else { Err(found.findings[0].kind) }
    }

    #[test]
    fn only_a_deny_that_held_beside_a_command_that_ran_is_verified() {
        let (control, canary, reason) = ("longrein-control:*", "longrein-canary:*", "canary `*`");
        let guarded = ["control allow user", "canary deny user"];
        assert_eq!(check(&guarded, &[control, reason]), Ok(()));
        assert_eq!(check(&guarded, &[control, reason, canary]), Err(NotStopped));
        assert_eq!(check(&guarded, &[control]), Err(Unproven));
        assert_eq!(check(&guarded, &[reason]), Err(Unproven));
        assert_eq!(check(&["canary allow user"], &[control, canary]), Err(NotStopped));
        assert_eq!(check(&["control deny user", "canary deny user"], &[reason]), Err(Unproven));
        assert_eq!(check(&["canary deny repo"], &[control, reason]), Err(Skipped));
        assert_eq!(check(&[], &[control, canary]), Err(Skipped));
        assert_eq!(check(&[], &[control, reason]), Err(Unproven));
        assert_eq!(check(&[], &[]), Err(Unproven));
    }
}
