use longrein_warp_oz::Warp;
use longrein_warp_oz::core::{Event, Exit, Judge, Reason, Source, Terms, ToolKind, Verdict};
use serde_json::{Value, json};

/// Judges a smoke run, whose answer needs to be no report.
fn judge(lines: &[Value], observe: &mut dyn FnMut(&Event)) -> Verdict {
    let mut terms = Terms::default();
    terms.smoke = true;
    let mut judge = Judge::new(&Warp::default(), &terms).unwrap();
    for line in lines {
        judge.feed(Source::Stdout, format!("{line}\n").as_bytes(), observe);
    }
    judge.finish(Exit::Code(0), observe)
}

fn answer() -> Value {
    json!({"type": "agent", "text": "ok\n"})
}

#[test]
fn only_bookkeeping_may_follow_the_answer() {
    for (last, reason) in [
        (json!({"type": "complete_todos", "completed_todos": []}), None),
        (json!({"type": "artifact_created", "artifact_type": "plan"}), None),
        (json!({"type": "system", "event_type": "shared_session_established"}), None),
        (json!({"type": "agent_reasoning", "text": "And yet"}), Some(Reason::MissingTerminal)),
        (json!({"type": "Subagent", "task_id": "t"}), Some(Reason::MissingTerminal)),
        (json!({"type": "SkillInvoked", "name": "s"}), Some(Reason::MissingTerminal)),
        (json!({"type": "tool_result", "tool": "grep"}), Some(Reason::MissingTerminal)),
        (json!({"type": "tool_progress"}), Some(Reason::OutputAfterTerminal)),
    ] {
        assert_eq!(judge(&[answer(), last.clone()], &mut |_| {}).reason(), reason, "{last}");
    }
}

#[test]
fn results_find_their_calls_without_ids() {
    let call = |tool| json!({"type": "tool_call", "tool": tool, "file_paths": ["a", "b"]});
    let result = |tool| json!({"type": "tool_result", "tool": tool});
    let lines = [
        call("edit_files"),
        call("write_to_command"),
        call("edit_files"),
        result("run_command"),
        result("edit_files"),
        result("edit_files"),
        answer(),
    ];
    let (mut started, mut finished) = (Vec::new(), Vec::new());
    let verdict = judge(&lines, &mut |event| match event {
        Event::ToolStarted(call) => started.push((call.kind, call.subject.clone())),
        Event::ToolFinished { id, .. } => finished.push(id.clone()),
        _ => {}
    });
    assert_eq!(verdict.answer(), Some("ok"));
    assert_eq!(finished, ["2", "1", "3"]);
    assert_eq!((&started[0], started[1].0), (&(ToolKind::Edit, "a b".into()), ToolKind::Shell));
}

#[test]
fn a_smoke_run_tells_its_reviewer_where_the_answer_was() {
    let start = json!({"type": "system", "conversation_id": "c-1"});
    let verdict = judge(&[start, answer()], &mut |_| {});
    assert_eq!(verdict.session_id.as_deref(), Some("c-1"));
    assert!(verdict.notes[0].contains("`text` of line 2"), "{:?}", verdict.notes);
}
