//! The health contract, on a provider whose lines are the normalised events themselves.

use std::time::Duration;

use longrein_core::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Plain;

static PROFILE: Profile = Profile::new("plain", "Plain");

impl Provider for Plain {
    fn profile(&self) -> &Profile {
        &PROFILE
    }
    fn plan(&self, _: &Request, _: &HostFacts) -> Result<LaunchPlan, Problem> {
        Err(Problem::unsupported("this provider only reads"))
    }
    fn reader(&self, _: &Terms) -> Box<dyn Reader> {
        Box::new(Plain)
    }
}

impl Reader for Plain {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if source == Source::Stdout {
            let event = read_json(line, events);
            events.extend(event);
        }
    }
}

/// One letter for each kind of line; any other word is text.
fn stream(words: &str) -> String {
    let done = |outcome| Event::ToolFinished { id: "1".into(), outcome };
    let line = |word: &str| {
        let event = match word {
            "G" => return "garbage\n".into(),
            "R" => Event::Response,
            "T" => Event::ToolStarted(ToolCall::new("1", "sh", ToolKind::Shell, "make -j2 && ls")),
            "D" => done(ToolOutcome::Done),
            "F" => done(ToolOutcome::Failed { detail: "broke".into() }),
            "U" => done(ToolOutcome::Unapproved),
            "N" => Event::Drift { kind: "new".into() },
            "Y" => Event::Retrying { detail: "again".into() },
            "X" => Event::Fault(Problem::new(Reason::ProviderError, "error")),
            "E" => Event::Terminal,
            text => Event::Text { text: text.replace('_', " ") },
        };
        serde_json::to_string(&event).unwrap() + "\n"
    };
    words.split_whitespace().map(line).collect()
}

fn fed(terms: &Terms, words: &str) -> Judge {
    let mut judge = Judge::new(&Plain, terms).unwrap();
    judge.feed(Source::Stdout, stream(words).as_bytes(), &mut |_| {});
    judge
}

fn outcome(judge: Judge, exit: Exit) -> String {
    let verdict = judge.finish(exit, &mut |_| {});
    let read_back: Verdict =
        serde_json::from_str(&serde_json::to_string(&verdict).unwrap()).unwrap();
    assert_eq!(read_back, verdict);
    verdict.result().map_or_else(|problem| format!("!{}", problem.reason), str::to_owned)
}

#[test]
fn streams() {
    for (words, expected) in [
        ("R a b E", "ab"),
        ("R narration T D R answer E", "answer"),
        ("R first R second E", "second"),
        ("N Y R a N E", "a"),
        ("", "!missing_terminal"),
        ("R a N", "!missing_terminal"),
        ("R _ E", "!empty_answer"),
        ("R narration T D E", "!empty_answer"),
        ("T R a D b E", "!empty_answer"),
        ("T R a E", "!tool_unfinished"),
        ("T T D R a E", "!malformed_output"),
        ("T F T D R a E", "!tool_failed"),
        ("T U R a E", "!tool_denied"),
        ("X R a E", "!provider_error"),
        ("G R a E", "!malformed_output"),
        ("R a E E", "!output_after_terminal"),
        ("R a E N", "!output_after_terminal"),
    ] {
        assert_eq!(outcome(fed(&Terms::default(), words), Exit::Code(0)), expected, "{words}");
    }
}

#[test]
fn a_perfect_stream_needs_exit_0() {
    assert_eq!(outcome(fed(&Terms::default(), "R a E"), Exit::Code(3)), "!nonzero_exit");
    assert_eq!(outcome(fed(&Terms::default(), "R a E"), Exit::Signal(9)), "!crashed");
}

#[test]
fn the_waiver_covers_tools_alone_and_lists_them() {
    let mut terms = Terms::default();
    terms.waivers.tool_failures = true;
    let verdict = fed(&terms, "T F T U R a E").finish(Exit::Code(0), &mut |_| {});
    assert_eq!((verdict.answer(), verdict.tolerated.len()), (Some("a"), 2));
    assert!(
        verdict.tolerated[1].detail.ends_with("--allow for each command in it, or --preset code")
    );
    assert_eq!(outcome(fed(&terms, "T F X R a E"), Exit::Code(0)), "!provider_error");
}

#[test]
fn the_cap_on_tool_calls_stops_the_worker() {
    let mut terms = Terms::default();
    terms.limits.max_tool_calls = Some(1);
    assert!(!fed(&terms, "T D").must_stop());
    assert!(fed(&terms, "T D T").must_stop());
}

#[test]
fn an_endless_line_fails_and_is_not_kept() {
    let mut judge = fed(&Terms::default(), "");
    (0..65).for_each(|_| judge.feed(Source::Stdout, &vec![b'x'; 1 << 20], &mut |_| {}));
    assert!(judge.must_stop());
    assert_eq!(outcome(judge, Exit::Code(0)), "!output_too_large");
}

#[test]
fn every_wait_is_bounded() {
    for (heard, expected) in [
        (None, vec![(60, "start_timeout")]),
        (Some("R a"), vec![(100, "quiet"), (310, "stall_timeout")]),
        (Some("T"), vec![(1800, "timeout")]),
        (Some("T D"), vec![(100, "quiet"), (310, "stall_timeout")]),
        (Some("R a E"), vec![(20, "exit_timeout")]),
    ] {
        let mut judge = fed(&Terms::default(), heard.unwrap_or_default());
        heard.inspect(|_| judge.heard_at(Duration::from_secs(10)));
        for (second, alarm) in expected {
            let due = Duration::from_secs(second);
            assert_eq!(
                (judge.next_tick(), judge.tick(due - Duration::from_millis(1))),
                (due, None)
            );
            let raised = match judge.tick(due).unwrap() {
                Alarm::Stop(problem) => problem.reason.name(),
                _ => "quiet",
            };
            assert_eq!(raised, alarm);
        }
    }
}

#[test]
fn a_result_that_contradicts_itself_is_not_read() {
    let verdict = fed(&Terms::default(), "X").finish(Exit::Code(0), &mut |_| {});
    let forged = serde_json::to_string(&verdict).unwrap().replace("\"failed\"", "\"succeeded\"");
    assert!(serde_json::from_str::<Verdict>(&forged).is_err());
}

#[test]
fn a_command_that_exits_non_zero_ran_unless_a_write_was_refused() {
    for (code, output, denied) in [
        (1, "3 tests failed", false),
        (1, "find: '/root': Permission denied", false),
        (126, "sh: 1: ./a.sh: Permission denied", false),
        (0, "log: Read-only file system", false),
        (1, "OSError: Read-only file system", false),
        (1, "touch: cannot touch 'f': Read-only file system", true),
        (2, "sh: 1: cannot create f: Permission denied", true),
    ] {
        assert_eq!(ToolOutcome::of_command(code, output) != ToolOutcome::Done, denied, "{output}");
    }
}

fn words() -> impl Strategy<Value = String> {
    let word = prop::sample::select(vec!["R", "a", "é", "T", "D", "F", "N", "Y", "E"]);
    prop::collection::vec(word, 0..8).prop_map(|words| words.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_repairs_a_failure(before in words(), fault in "[XG]", after in words()) {
        let judge = fed(&Terms::default(), &format!("{before} {fault} {after} R a E"));
        prop_assert!(outcome(judge, Exit::Code(0)).starts_with('!'));
    }

    #[test]
    fn how_the_bytes_arrive_changes_nothing(words in words(), size in 1..40usize) {
        let words = words + " R é E";
        let mut judge = fed(&Terms::default(), "");
        stream(&words).as_bytes().chunks(size).for_each(|at| judge.feed(Source::Stdout, at, &mut |_| {}));
        let whole = fed(&Terms::default(), &words);
        prop_assert_eq!(outcome(judge, Exit::Code(0)), outcome(whole, Exit::Code(0)));
    }
}
