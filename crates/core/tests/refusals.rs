//! Which error messages count as a write that the boundary refused.

use longrein_core::{
    Event, Exit, HostFacts, Judge, LaunchPlan, Openings, Problem, Profile, Provider, Reader,
    Reason, Request, Source, Terms, ToolCall, ToolKind, ToolOutcome,
};

/// A fake CLI that prints one command, with its exit code and output.
struct Fake;

impl Provider for Fake {
    fn profile(&self) -> &Profile {
        static PROFILE: Profile = Profile::new("fake", "Fake");
        &PROFILE
    }

    fn plan(&self, _: &Request, _: &HostFacts) -> Result<LaunchPlan, Problem> {
        unreachable!()
    }

    fn reader(&self, _: &Terms) -> Box<dyn Reader> {
        Box::new(Fake)
    }
}

impl Reader for Fake {
    fn line(&mut self, _: Source, line: &str, events: &mut Vec<Event>) {
        let (command, code, output): (String, i64, String) = serde_json::from_str(line).unwrap();
        events.push(Event::ToolStarted(ToolCall::new("1", "sh", ToolKind::Shell, command)));
        // The second is what a witness would repeat.
        for id in ["1", ""] {
            let outcome = ToolOutcome::of_output(code, &output);
            if id == "1" || outcome != ToolOutcome::Done {
                events.push(Event::ToolFinished { id: id.into(), outcome });
            }
        }
        events.extend([Event::Response, Event::Text { text: "Done.".into() }, Event::Terminal]);
    }
}

fn terms(writes: bool) -> Terms {
    let mut openings = Openings::default();
    for (path, open) in [("/", false), ("/tmp", true), ("/w", writes), ("/w/.git/config", false)] {
        openings.set(path.as_ref(), open);
    }
    let mut terms = Terms::default();
    terms.openings = Some(openings);
    terms.workspace = Some("/w".into());
    terms
}

fn check(terms: &Terms, command: &str, code: i64, output: &str, expected: &str) {
    let mut judge = Judge::new(&Fake, terms).unwrap();
    let line = serde_json::to_vec(&(command, code, output)).unwrap();
    judge.feed(Source::Stdout, &line, &mut |_| {});
    let verdict = judge.finish(Exit::Code(0), &mut |_| {});
    assert_eq!(verdict.other_problems, []);
    let found = match (verdict.reason(), verdict.notes.len()) {
        (None, 0) => "ran",
        (None, 1) => "note",
        (Some(Reason::ToolDenied), 0) => "refused",
        _ => panic!("{verdict:?}"),
    };
    assert_eq!(found, expected, "{output}");
}

#[test]
fn a_message_counts_only_if_its_path_is_closed() {
    for message in [
        "touch: cannot touch 'PATH': Read-only file system",
        "touch: 'PATH' kann nicht berührt werden: Das Dateisystem ist nur lesbar",
        "mkdir: das Verzeichnis „PATH“ kann nicht angelegt werden: Keine Berechtigung",
        "mkdir: impossible de créer le répertoire «\u{a0}PATH\u{a0}»: Permission non accordée",
        "mkdir: ディレクトリ `PATH' を作成できません: 読み込み専用ファイルシステムです",
        "/bin/bash: line 1: PATH: Permission denied",
        "sh: 1: cannot create PATH: Read-only file system",
        "zsh:1: read-only file system: PATH",
        "OSError: [Errno 30] Read-only file system: 'PATH'",
        "PermissionError: [Errno 13] Permission denied: 'PATH'",
        "Error: EROFS: read-only file system, open 'PATH'",
        "open PATH: read-only file system",
        "error: could not lock config file PATH: Permission denied",
        "error: failed to create directory `PATH`\n\nCaused by:\n  Read-only file system (os error 30)",
    ] {
        for (path, writes, expected) in [
            ("/etc/x", true, "refused"),
            ("../x", true, "refused"),
            (".git/config", true, "refused"),
            ("x", false, "refused"),
            ("x", true, "ran"),
            ("/w/a/x", true, "ran"),
            ("/tmp/pytest-0/x", false, "ran"),
        ] {
            check(&terms(writes), "echo > x", 1, &message.replace("PATH", path), expected);
        }
    }
    let relative = "touch: cannot touch 'x': Read-only file system";
    check(&terms(true), "cd /etc && touch x", 1, relative, "refused");
    check(&terms(false), "cd /tmp && touch x", 1, relative, "ran");
}

#[test]
fn the_words_alone_and_a_refused_read_count_for_nothing() {
    for (code, output) in [
        (1, "Read-only file system"),
        (1, "E   OSError: Read-only file system"),
        (1, "  File \"/usr/lib/a.py\", line 3\nPermissionError: [Errno 13] Permission denied"),
        (1, "    raise OSError(30, \"Read-only file system\", 'x')"),
        (1, "FAILED tests/a.py::test_b - PermissionError: Permission denied"),
        (1, "find: '/root': Permission denied"),
        (1, "cat: /etc/writers: Permission denied"),
        (126, "sh: 1: ./a.sh: Permission denied"),
        (0, "bash: line 1: ./a.sh: Permission denied"),
    ] {
        check(&terms(false), "./a.sh | tail", code, output, "ran");
    }
}

#[test]
fn a_command_that_passes_was_refused_only_if_its_output_ends_there() {
    let message = "touch: cannot touch '/etc/x': Read-only file system\n";
    check(&terms(true), "", 0, &format!("building\n{message}"), "refused");
    check(&terms(true), "", 0, &format!("{message}3 passed\n"), "note");
    check(&terms(true), "", 1, &format!("{message}3 failed\n"), "refused");
    check(&terms(true), "sh build.sh 2>&1 | tail -5", 0, message, "refused");
    check(&terms(true), "cat old.log 2>&1 | tail -5", 0, message, "ran");
}

#[test]
fn with_no_boundary_known_only_a_read_only_file_system_counts() {
    let terms = Terms::default();
    check(&terms, "", 1, "touch: cannot touch 'x': Read-only file system", "refused");
    check(&terms, "", 1, "touch: cannot touch '/x': Permission denied", "ran");
    check(&terms, "", 1, "Read-only file system", "ran");
}
