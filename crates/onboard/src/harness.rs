//! A provider made from a `[[harness]]` table. Nothing is known of its output, so all of that is
//! the answer and only the exit code says whether it worked. Every result says so.

use longrein_core::{
    Access, Event, Exit, HostFacts, LaunchPlan, Mount, Problem, Profile, Provider, Reader, Request,
    Risk, Sandbox, Source, Staged, Terms,
};

use crate::table::{CWD, Harness, MODEL, PROMPT_FILE};

const BRIEF: &str = "brief.md";

const RISKS: &[Risk] = &[
    Risk::new(
        "exit-code-only",
        "Exit 0 with any output counts as success, even if a tool failed or the answer was cut. \
         Add --claims, --schema or --check.",
    ),
    Risk::new(
        "tools-unseen",
        "Its tool calls are not seen, counted or held to rules. Only the external sandbox bounds \
         them.",
    ),
];

pub(crate) struct Worker {
    profile: Profile,
    harness: Harness,
}

impl Worker {
    pub(crate) fn new(harness: Harness) -> Self {
        let mut profile = profile(&harness, &harness.headless);
        profile.install = "see `headless` in runners.toml";
        profile.formats = &["text"];
        // It may print nothing before its answer.
        profile.deadlines.start = profile.deadlines.total;
        profile.deadlines.stall = profile.deadlines.total;
        profile.risks = RISKS;
        Self { profile, harness }
    }
}

/// What the table says of a CLI that starts as `command`.
pub(crate) fn profile(harness: &Harness, command: &[String]) -> Profile {
    let name = harness.name.clone().leak();
    let mut profile = Profile::new(name, name);
    let (program, arguments) = command.split_at(1);
    profile.binaries = leaked(program);
    profile.counts_tokens = false;
    profile.login = "as the CLI's own manual says, and list its `keys` or `needs` in runners.toml";
    profile.version_args = leaked(&harness.version_args);
    profile.help_args = &[];
    let flags = arguments.iter().filter(|word| word.starts_with('-'));
    profile.flags = leaked(flags.filter_map(|flag| flag.split('=').next()));
    profile.sandboxes = &[Sandbox::External];
    profile.keys = leaked(&harness.keys);
    profile
}

/// The launch of `command`, with its placeholders filled in.
pub(crate) fn start(
    harness: &Harness,
    command: &[String],
    request: &Request,
    host: &HostFacts,
) -> LaunchPlan {
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.push(command[1..].iter().map(|word| match word.as_str() {
        PROMPT_FILE => host.scratch.join(BRIEF).display().to_string(),
        CWD => request.workspace.display().to_string(),
        MODEL => request.model.to_string(),
        _ => word.clone(),
    }));
    plan.needs.extend(harness.needs.iter().map(|path| Mount::new(path, Access::Writable)));
    plan
}

fn leaked(words: impl IntoIterator<Item = impl ToString>) -> &'static [&'static str] {
    words.into_iter().map(|word| &*word.to_string().leak()).collect::<Vec<_>>().leak()
}

impl Provider for Worker {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        let Harness { name, headless, .. } = &self.harness;
        let rule = request.allow.iter().chain(&request.deny).next();
        let cap = request.limits.max_tool_calls.map(|_| "--max-tool-calls".to_owned());
        if let Some(asked) = rule.map(|rule| format!("the rule {rule}")).or(cap) {
            let detail = format!("longrein cannot see the tool calls of {name}; leave out {asked}");
            return Err(Problem::unsupported(detail));
        }
        let mut plan = start(&self.harness, headless, request, host);
        let (path, contents) = (host.scratch.join(BRIEF), request.brief.to_string());
        let uses = |placeholder: &str| headless.iter().any(|word| word == placeholder);
        match uses(PROMPT_FILE) {
            true => plan.files.push(Staged::File { path, contents }),
            false => plan.stdin = Some(contents),
        }
        if !uses(MODEL) {
            plan.notes.push(format!("`headless` has no {MODEL}, so {name} chose its own model"));
        }
        Ok(plan)
    }

    fn reader(&self, _: &Terms) -> Box<dyn Reader> {
        Box::new(Text { started: false })
    }
}

struct Text {
    started: bool,
}

impl Reader for Text {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if source == Source::Stdout {
            let gap = if std::mem::replace(&mut self.started, true) { "\n" } else { "" };
            events.push(Event::Text { text: format!("{gap}{line}") });
        }
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        let detail = "judged by exit code only: longrein cannot read this CLI's output".into();
        events.push(Event::Notice { detail });
        if exit == Exit::Code(0) {
            events.push(Event::Terminal);
        }
    }
}
