//! The driver against a fake agent: a list of lines. Every case is also replayed from its transcript.

use longrein_acp::core::{
    Driver, Exit, GateDecision, HostFacts, Judge, LaunchPlan, McpServer, Move, Problem, Profile,
    Provider, Reader, Reason, Request, Source, Terms, Verdict,
};
use longrein_acp::{Agent, Conventions, Opening};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
struct Fake(Conventions);

const PLAIN: Fake = Fake(Conventions::PLAIN);

static PROFILE: Profile = Profile::new("fake", "A fake agent");

impl Agent for Fake {
    fn conventions(&self) -> &Conventions {
        &self.0
    }
}

impl Provider for Fake {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        let mut plan = LaunchPlan::new("fake", "/work");
        let mut opening = Opening::new(request, host);
        opening.mode = Some("default".into());
        opening.model = Some("heron".into());
        opening.add_to(&mut plan);
        Ok(plan)
    }

    fn reader(&self, _: &Terms) -> Box<dyn Reader> {
        unreachable!("it has a driver")
    }

    fn driver(&self, _: &Terms, messages: &[String]) -> Option<Box<dyn Driver>> {
        Some(longrein_acp::driver(*self, messages))
    }
}

struct Run {
    verdict: Verdict,
    sent: String,
    transcript: String,
}

fn host() -> HostFacts {
    HostFacts::new("run".parse().unwrap(), "fake".into(), "/home".into(), "/scratch".into())
}

/// The gate denies a call whose subject holds `secret`.
fn play(agent: Fake, host: &HostFacts, lines: &[Value], exit: Exit) -> Run {
    let request = Request::new("heron".parse().unwrap(), "/go".parse().unwrap(), "/work");
    let mut terms = Terms::of(&request);
    terms.waivers.denials = true;
    let mut judge = Judge::driving(&agent, &terms, &agent.plan(&request, host).unwrap()).unwrap();
    let (mut sent, mut transcript) = (String::new(), String::new());
    let mut lines = lines.iter().cloned();
    loop {
        let line = match judge.next_move() {
            Some(Move::Send(line)) => {
                sent += &line.for_worker();
                line.for_transcript()
            }
            Some(Move::Decide(call)) if call.subject().contains("secret") => {
                judge.decided(&GateDecision::deny("no-secrets", "Leave it."));
                continue;
            }
            Some(Move::Decide(_)) => {
                judge.decided(&GateDecision::allow());
                continue;
            }
            Some(other) => {
                sent += &format!("{other:?}\n");
                continue;
            }
            None => {
                let Some(mut line) = lines.next() else { break };
                line["jsonrpc"] = "2.0".into();
                format!("{line}\n")
            }
        };
        judge.feed(Source::Stdout, line.as_bytes(), &mut |_| {});
        transcript += &line;
    }
    let verdict = judge.finish(exit, &mut |_| {});
    let mut replay = Judge::new(&agent, &terms).unwrap();
    replay.feed(Source::Stdout, transcript.as_bytes(), &mut |_| {});
    assert_eq!(replay.finish(exit, &mut |_| {}).result(), verdict.result(), "{transcript}");
    Run { verdict, sent, transcript }
}

fn answer(id: u32, result: Value) -> Value {
    json!({ "id": id, "result": result })
}

fn opened() -> [Value; 2] {
    [answer(1, json!({ "protocolVersion": 1 })), answer(2, json!({ "sessionId": "s" }))]
}

fn turn(agent: Fake, lines: &[Value]) -> Run {
    play(agent, &host(), &[&opened(), lines].concat(), Exit::Code(0))
}

fn update(session: &str, update: Value) -> Value {
    json!({ "method": "session/update", "params": { "sessionId": session, "update": update } })
}

fn said(session: &str, text: &str) -> Value {
    let content = json!({ "type": "text", "text": text });
    update(session, json!({ "sessionUpdate": "agent_message_chunk", "content": content }))
}

fn call(command: &str) -> Value {
    json!({ "sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "rawInput": { "command": command } })
}

fn asks(command: &str) -> Value {
    let options = ["allow_always", "allow_once", "reject_once"];
    let options = options.map(|kind| json!({ "optionId": kind, "kind": kind }));
    let params = json!({ "sessionId": "s", "toolCall": call(command), "options": options });
    json!({ "id": 0, "method": "session/request_permission", "params": params })
}

fn completed() -> Value {
    update(
        "s",
        json!({ "sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed" }),
    )
}

fn stop(id: u32, reason: &str) -> Value {
    answer(id, json!({ "stopReason": reason }))
}

#[test]
fn the_answer_is_the_last_text_of_the_agent_itself() {
    let lines = [
        said("s", "First."),
        asks("ls"),
        completed(),
        said("s", "Do"),
        said("sub", "Mine"),
        said("s", "ne."),
    ];
    let run = turn(PLAIN, &[lines.as_slice(), &[stop(3, "end_turn")]].concat());
    assert_eq!(run.verdict.answer(), Some("Done."));
    assert!(run.sent.contains(r"Brief:\n\n/go") && run.sent.ends_with("Close\n"), "{}", run.sent);
    assert!(run.sent.contains(r#""optionId":"allow_once""#));
}

#[test]
fn only_a_whole_turn_succeeds() {
    let error = |code: i32| json!({ "id": 3, "error": { "code": code, "message": "No." } });
    let (text, end) = (said("s", "Done."), stop(3, "end_turn"));
    for (rest, reason) in [
        (vec![], Reason::MissingTerminal),
        (vec![stop(3, "max_tokens")], Reason::TokenLimit),
        (vec![stop(3, "cancelled")], Reason::Cancelled),
        (vec![stop(3, "new_reason")], Reason::ProviderError),
        (vec![stop(9, "end_turn")], Reason::MalformedOutput),
        (vec![answer(3, json!({}))], Reason::MalformedOutput),
        (vec![error(-32000)], Reason::SignedOut),
        (vec![error(429)], Reason::RateLimited),
        (vec![end.clone(), text.clone()], Reason::OutputAfterTerminal),
        (vec![end.clone(), end.clone()], Reason::OutputAfterTerminal),
        (vec![end.clone(), asks("ls")], Reason::OutputAfterTerminal),
        (vec![asks("ls"), text.clone(), end.clone()], Reason::ToolUnfinished),
        (vec![asks("ls"), completed(), end.clone()], Reason::EmptyAnswer),
    ] {
        let run = turn(PLAIN, &[vec![text.clone()], rest].concat());
        assert_eq!(run.verdict.reason(), Some(reason), "{}", run.transcript);
    }
}

#[test]
fn a_rejection_that_ends_the_turn_is_followed_by_its_reason() {
    for ending in ["end_turn", "cancelled"] {
        let run = turn(
            PLAIN,
            &[asks("cat secret"), stop(3, ending), said("s", "Done."), stop(4, "end_turn")],
        );
        assert_eq!(run.verdict.answer(), Some("Done."));
        assert!(
            run.sent.contains("`cat secret`: longrein (no-secrets): Leave it."),
            "{}",
            run.sent
        );
        assert_eq!(run.verdict.tolerated[0].reason, Reason::ToolDenied);
    }
}

#[test]
fn a_call_that_ran_without_consent_fails_the_run() {
    let mut strict = PLAIN;
    strict.0.always_asks = true;
    for (agent, first, reason) in [
        (PLAIN, update("s", call("ls")), None),
        (PLAIN, update("s", call("cat secret")), Some(Reason::GuardBypassed)),
        (PLAIN, asks("cat secret"), Some(Reason::GuardBypassed)),
        (strict, update("s", call("ls")), Some(Reason::GuardBypassed)),
    ] {
        let run = turn(agent, &[first, completed(), said("s", "Done."), stop(3, "end_turn")]);
        assert_eq!(run.verdict.reason(), reason, "{}", run.transcript);
    }
}

#[test]
fn a_call_that_changes_after_its_approval_is_decided_again() {
    let run = turn(PLAIN, &[asks("ls"), asks("cat secret")]);
    assert!(run.sent.contains(r#""optionId":"reject_once""#), "{}", run.sent);
}

#[test]
fn the_mode_and_the_model_are_set_before_the_prompt() {
    let modes = json!({ "currentModeId": "auto", "availableModes": [{ "id": "default" }] });
    let offers = json!([{ "value": "heron(openai)", "name": "Heron" }]);
    let model =
        json!({ "id": "m", "category": "model", "currentValue": "otter", "options": offers });
    let session = answer(2, json!({ "sessionId": "s", "modes": modes, "configOptions": [model] }));
    let refusal = json!({ "id": 4, "error": { "code": -32602, "message": "No such model" } });
    let run = play(
        PLAIN,
        &host(),
        &[opened()[0].clone(), session, answer(3, json!({})), refusal],
        Exit::Code(0),
    );
    assert!(run.sent.contains(r#""modeId":"default""#) && run.sent.contains("heron(openai)"));
    assert!(!run.sent.contains("session/prompt"));
    assert!(run.verdict.result().unwrap_err().detail.contains("--model, such as heron(openai)"));
}

#[test]
fn the_transcript_keeps_no_value_of_an_mcp_server() {
    let mut host = host();
    let env = [("TOKEN".into(), "kestrel".into())].into();
    host.mcp_servers
        .insert("notes".into(), McpServer::Stdio { command: "notes".into(), args: vec![], env });
    let run = play(PLAIN, &host, &opened(), Exit::Code(0));
    assert!(run.sent.contains("kestrel") && !run.transcript.contains("kestrel"));
}

#[test]
fn term_is_a_clean_end_only_once_the_session_is_closed() {
    let mut lingering = PLAIN;
    lingering.0.lingers = true;
    let mut lines = [opened(), [said("s", "Done."), stop(3, "end_turn")]].concat();
    assert_eq!(
        play(lingering, &host(), &lines, Exit::Signal(15)).verdict.reason(),
        Some(Reason::Crashed)
    );
    lines.push(answer(4, json!({})));
    let run = play(lingering, &host(), &lines, Exit::Signal(15));
    assert!(run.verdict.answer().is_some() && run.sent.ends_with("Dismiss\n"));
    assert_eq!(
        play(lingering, &host(), &lines, Exit::Signal(11)).verdict.reason(),
        Some(Reason::Crashed)
    );
}
