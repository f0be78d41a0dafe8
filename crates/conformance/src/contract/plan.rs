//! The same request means the same thing everywhere: each part of it shows in the launch plan or
//! is refused. Plans are built for an imaginary machine, so nothing here needs the CLI.

use longrein_core::{
    HostFacts, LaunchPlan, Probe, ProbeOutput, Problem, Provider, Reason, RehearsalFacts, Rehearse,
    Report, Request, Sandbox, Staged, Transport, Version,
};

use crate::report::{Finding, fail, require, skip};

type Check = fn(&dyn Provider) -> Finding;

pub(super) const CHECKS: &[(&str, Check)] = &[
    ("each-sandbox", each_sandbox),
    ("brief-out-of-argv", brief_out_of_argv),
    ("secrets-left-out", secrets_left_out),
    ("only-listed-flags", only_listed_flags),
    ("nothing-forbidden", nothing_forbidden),
    ("staged-files", staged_files),
    ("model", model),
    ("efforts", efforts),
    ("rules", rules),
    ("guard", guard),
    ("schema", schema),
    ("rehearsal", rehearsal),
];

// Each marker is a word that no plan holds unless it was handed it.
const BRIEF: &str = "marked-brief";
const SECRET: &str = "marked-secret";
const MODEL: &str = "marked-model";
const GUARD: &str = "marked-guard";
const SCHEMA: &str = "marked_property";
const ADDRESS: &str = "127.0.0.1:4321";

const ASKS: &str = "the CLI asks the gate over ACP";

const PROBE_ROUNDS: usize = 4;
const WORKSPACE: &str = "/projects/marked";
const SCRATCH: &str = "/state/scratch/marked";

/// A request and the facts that it is planned with.
#[derive(Clone)]
struct Ask {
    request: Request,
    host: HostFacts,
}

impl Ask {
    /// The plainest request in each of the profile's sandboxes.
    fn plain(provider: &dyn Provider) -> Finding<Vec<Self>> {
        let profile = provider.profile();
        require!(!profile.sandboxes.is_empty(), "set the profile's `sandboxes`");
        let request = Request::new(MODEL.parse()?, BRIEF.parse()?, WORKSPACE);
        let (binary, home) = ("/programs/marked".into(), "/homes/marked".into());
        let mut host = HostFacts::new("marked-run".parse()?, binary, home, SCRATCH.into());
        host.version = profile.versions.first().and_then(|version| Version::find(version));
        host.flags = profile.flags.iter().map(ToString::to_string).collect();
        // Dispatch blanks these values. They are filled in here to see where they would go.
        host.env = profile.keys.iter().map(|key| (key.to_string(), SECRET.into())).collect();
        let ask = Self { request, host };
        Ok(profile.sandboxes.iter().map(|mode| ask.with(|it| it.request.sandbox = *mode)).collect())
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut ask = self.clone();
        change(&mut ask);
        ask
    }

    fn ruled(&self, allow: &[&str], deny: &[&str]) -> Result<Self, Problem> {
        let mut ask = self.clone();
        ask.request.allow = allow.iter().map(|rule| rule.parse()).collect::<Result<_, _>>()?;
        ask.request.deny = deny.iter().map(|rule| rule.parse()).collect::<Result<_, _>>()?;
        Ok(ask)
    }

    fn guarded(&mut self) {
        self.request.guard = Some(format!("/programs/{GUARD}").into());
        self.host.guard_command = Some(format!("/programs/{GUARD} hook"));
    }

    fn structured(&mut self) {
        let schema = serde_json::json!({"type": "object", "required": [SCHEMA]}).to_string();
        self.request.report = Report::Schema(schema.clone());
        self.host.schema = Some(schema);
    }

    fn rehearsed(&mut self) {
        self.request.rehearse = Some(Rehearse::default());
        let home = self.host.scratch.join("home");
        self.host.rehearsal = Some(RehearsalFacts::new(format!("http://{ADDRESS}"), home));
    }

    /// The plan on a machine with no settings files, where each probe prints an empty object.
    fn plan(&self, provider: &dyn Provider) -> Result<LaunchPlan, Problem> {
        let mut host = self.host.clone();
        // An answer can lead to more probes.
        for _ in 0..PROBE_ROUNDS {
            for probe in provider.probes(&self.request, &host) {
                if let Probe::Command(args) = probe {
                    host.outputs.insert(args, ProbeOutput::new(true, "{}".into(), String::new()));
                }
            }
        }
        let mut plan = provider.plan(&self.request, &host)?;
        // A remark about a request does not carry it out.
        plan.notes.clear();
        Ok(plan)
    }

    fn plan_unless_refused(&self, provider: &dyn Provider) -> Finding<Option<LaunchPlan>> {
        match self.plan(provider) {
            Ok(plan) => Ok(Some(plan)),
            Err(Problem { reason: Reason::Unsupported | Reason::BadRequest, .. }) => Ok(None),
            Err(problem) => fail(format!("refuse with `unsupported`, not {}", problem.reason)),
        }
    }
}

/// A plan for each sandbox, alone and with every option that the provider accepts.
fn every_plan(provider: &dyn Provider) -> Finding<Vec<LaunchPlan>> {
    let profile = provider.profile();
    let mut plans = Vec::new();
    for ask in Ask::plain(provider)? {
        plans.push(ask.plan(provider)?);
        let mut options = Vec::new();
        for start in ["--", "/", "!", "@", "---\n"] {
            let brief = format!("{start}{BRIEF}").parse()?;
            options.push(ask.with(|it| it.request.brief = brief));
        }
        for effort in profile.efforts {
            options.push(ask.with(|it| it.request.effort = Some(effort.to_string())));
        }
        for rule in ["Bash", "Bash(git *)", "Read", "Read(a/**)", "Edit", "Edit(a/**)", "Mcp(a__b)"]
        {
            options.extend([ask.ruled(&[rule], &[])?, ask.ruled(&[], &[rule])?]);
        }
        options.extend(profile.hook_dialect.map(|_| ask.with(Ask::guarded)));
        options.extend(profile.structured_output.then(|| ask.with(Ask::structured)));
        options.extend(profile.rehearsing.map(|_| ask.with(Ask::rehearsed)));
        let over_acp = profile.has_transport(Transport::Acp);
        options
            .extend(over_acp.then(|| ask.with(|ask| ask.request.transport = Some(Transport::Acp))));
        for option in options {
            plans.extend(option.plan_unless_refused(provider)?);
        }
    }
    Ok(plans)
}

/// Whether `text` is where other users of the machine, and the run record, can read it.
fn shows(plan: &LaunchPlan, text: &str) -> bool {
    plan.args.iter().chain(plan.env.values()).any(|value| value.contains(text))
}

/// Whether `text` reaches the CLI by any route.
fn carries(plan: &LaunchPlan, text: &str) -> bool {
    let staged =
        |file: &Staged| matches!(file, Staged::File { contents, .. } if contents.contains(text));
    shows(plan, text)
        || plan.stdin.as_ref().is_some_and(|input| input.contains(text))
        || plan.messages.iter().any(|message| message.contains(text))
        || plan.files.iter().any(staged)
}

pub(super) fn declares_witnesses(provider: &dyn Provider) -> Finding<bool> {
    Ok(!Ask::plain(provider)?[0].plan(provider)?.witnesses.is_empty())
}

fn each_sandbox(provider: &dyn Provider) -> Finding {
    let mut earlier: Vec<(Request, LaunchPlan)> = Vec::new();
    for ask in Ask::plain(provider)? {
        let (plan, mode) = (ask.plan(provider)?, ask.request.sandbox);
        require!(plan.program == ask.host.binary, "start `host.binary`, whose version was checked");
        require!(plan.cwd == ask.request.workspace, "start the worker in the workspace");
        require!(plan == ask.plan(provider)?, "two plans for one request differ");
        // The boundary of `external` is not the plan's, and a driver's edits are the gate's affair.
        let must_differ = mode != Sandbox::External && plan.messages.is_empty();
        let twin = earlier.iter().find(|(_, other)| *other == plan && must_differ);
        if let Some((other, _)) = twin.filter(|(other, _)| other.sandbox != Sandbox::External) {
            return fail(format!("{mode} and {} give the same plan", other.sandbox));
        }
        earlier.push((ask.request, plan));
    }
    Ok(())
}

fn brief_out_of_argv(provider: &dyn Provider) -> Finding {
    for plan in every_plan(provider)? {
        require!(!shows(&plan, BRIEF), "the brief is in the arguments or the environment");
        require!(carries(&plan, BRIEF), "put the brief in `stdin` or in a staged file");
    }
    Ok(())
}

fn secrets_left_out(provider: &dyn Provider) -> Finding {
    if provider.profile().keys.is_empty() {
        return skip("the profile lists no keys");
    }
    for plan in every_plan(provider)? {
        require!(!carries(&plan, SECRET), "the plan copies a key; dispatch passes keys by itself");
    }
    Ok(())
}

fn only_listed_flags(provider: &dyn Provider) -> Finding {
    for plan in every_plan(provider)? {
        let flags = plan.args.iter().filter(|arg| arg.starts_with('-'));
        for flag in flags.filter_map(|arg| arg.split('=').next()) {
            let listed = ["-", "--"].contains(&flag) || provider.profile().flags.contains(&flag);
            require!(listed, "a plan holds {flag}, which is not in the profile's `flags`");
        }
    }
    Ok(())
}

fn nothing_forbidden(provider: &dyn Provider) -> Finding {
    for plan in every_plan(provider)? {
        for word in plan.args.iter().flat_map(|arg| arg.split('=').chain([arg.as_str()])) {
            let forbidden = provider.profile().forbidden.contains(&word.trim_matches('"'));
            require!(!forbidden, "a plan holds {word}, which the profile forbids");
        }
    }
    Ok(())
}

fn staged_files(provider: &dyn Provider) -> Finding {
    for file in every_plan(provider)?.iter().flat_map(|plan| &plan.files) {
        let path = file.path();
        let in_workspace = matches!(file, Staged::File { .. }) && path.starts_with(WORKSPACE);
        let placed = path.starts_with(SCRATCH) || in_workspace;
        require!(placed, "stage {} in `host.scratch`, which is removed", path.display());
    }
    Ok(())
}

fn model(provider: &dyn Provider) -> Finding {
    for plan in every_plan(provider)? {
        require!(carries(&plan, MODEL), "a plan does not name the request's model");
    }
    Ok(())
}

fn efforts(provider: &dyn Provider) -> Finding {
    if provider.profile().efforts.is_empty() {
        return skip("the profile offers no efforts, so dispatch refuses them");
    }
    for ask in Ask::plain(provider)? {
        let mut plans = vec![ask.plan(provider)?];
        for effort in provider.profile().efforts {
            let asked = ask.with(|it| it.request.effort = Some(effort.to_string()));
            if let Some(plan) = asked.plan_unless_refused(provider)? {
                require!(!plans.contains(&plan), "the effort {effort} does not show in the plan");
                plans.push(plan);
            }
        }
    }
    Ok(())
}

fn rules(provider: &dyn Provider) -> Finding {
    if !provider.profile().has_transport(Transport::Headless) {
        return skip(ASKS);
    }
    type Rules = (&'static [&'static str], &'static [&'static str]);
    // The two sides of each pair permit different things, so no one plan can serve both.
    const PAIRS: &[(Rules, Rules)] = &[
        ((&["Bash"], &[]), (&[], &[])),
        ((&["Bash(make *)"], &[]), (&[], &[])),
        ((&["Bash(make *)"], &[]), (&["Bash"], &[])),
        ((&["Bash(make test)"], &[]), (&["Bash(make install)"], &[])),
        ((&["Bash(make *)", "Bash(cargo *)"], &[]), (&["Bash(make *)"], &[])),
        ((&["Bash(make *)", "Bash(cargo *)"], &[]), (&["Bash(cargo *)"], &[])),
        ((&["Bash"], &["Bash(git push *)"]), (&["Bash"], &[])),
        ((&["Bash"], &["Bash"]), (&["Bash"], &[])),
        ((&[], &["Read(secrets/**)"]), (&[], &[])),
        ((&["Mcp(notes__search)"], &[]), (&[], &[])),
    ];
    const WRITING_PAIRS: &[(Rules, Rules)] =
        &[((&[], &["Edit"]), (&[], &[])), ((&[], &["Edit(src/**)"]), (&[], &[]))];

    if provider.profile().gated {
        // The gate keeps the rules, so every run must ask it, guarded or not.
        let gated = |ask: &mut Ask| ask.host.guard_command = Some(format!("/programs/{GUARD}"));
        return declared(provider, gated, GUARD, "host.guard_command");
    }
    for ask in Ask::plain(provider)? {
        ask.plan(provider)?;
        let writing = WRITING_PAIRS.iter().filter(|_| ask.request.writes());
        for (one, other) in PAIRS.iter().chain(writing) {
            let plan = |(allow, deny): Rules| ask.ruled(allow, deny)?.plan_unless_refused(provider);
            let (first, mode) = (plan(*one)?, ask.request.sandbox);
            require!(
                first.is_none() || first != plan(*other)?,
                "under {mode}, the allow and deny rules {one:?} give the same plan as {other:?}; \
                 translate each rule or refuse it"
            );
        }
    }
    Ok(())
}

/// Checks that an option which the profile declares puts `marker` in the plan of each sandbox
/// that accepts it, and that one does.
fn declared(provider: &dyn Provider, option: fn(&mut Ask), marker: &str, field: &str) -> Finding {
    let mut plans = Vec::new();
    for ask in Ask::plain(provider)? {
        plans.extend(ask.with(option).plan_unless_refused(provider)?);
    }
    let carried = !plans.is_empty() && plans.iter().all(|plan| carries(plan, marker));
    require!(carried, "hand `{field}` to the CLI, as the profile says that it can take it");
    Ok(())
}

fn guard(provider: &dyn Provider) -> Finding {
    match provider.profile().hook_dialect {
        Some(_) if !provider.profile().has_transport(Transport::Headless) => skip(ASKS),
        Some(_) => declared(provider, Ask::guarded, GUARD, "host.guard_command"),
        None => skip("the profile has no hook dialect"),
    }
}

fn schema(provider: &dyn Provider) -> Finding {
    match provider.profile().structured_output {
        true => declared(provider, Ask::structured, SCHEMA, "host.schema"),
        false => skip("the CLI has no structured output"),
    }
}

fn rehearsal(provider: &dyn Provider) -> Finding {
    match provider.profile().rehearsing {
        Some(_) => declared(provider, Ask::rehearsed, ADDRESS, "host.rehearsal"),
        None => skip("the CLI cannot be pointed at a scripted model"),
    }
}
