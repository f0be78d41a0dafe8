use longrein_core::Reason;
use longrein_rehearsal::Script;

#[test]
fn a_mistake_names_its_line_and_the_fix() {
    for (step, line, words) in [
        ("sey = 'x'", 5, "expected one of `say`"),
        ("say = 'x", 5, "expected `'`"),
        ("say = 3", 5, "a string"),
        ("fail = 'Cut'", 5, "use \"cut\""),
        ("fail = 200", 5, "400 to 599"),
        ("say = 'x'\ntimes = 0", 6, "\"always\""),
        ("say = 'x'\nwait = 'soon'", 6, "\"500ms\""),
        ("write = 'f'", 5, "content = "),
        ("edit = { path = 'f', old = 'a' }", 5, "`new`"),
        ("calls = [{ run = 'ls' }]", 5, "`shell`"),
        ("tool = { name = 't', input = 3 }", 4, "a table"),
        ("times = 2", 4, "does nothing"),
        ("read = 'f'\nshell = 'ls'", 4, "calls = ["),
        ("read = 'f'\ncalls = [{ shell = 'ls' }]", 4, "calls = ["),
        ("fail = 500\nshell = 'ls'", 4, "another step"),
        ("fail = 'empty'\nsay = 'x'", 4, "another step"),
        ("fail = 'refusal-text'", 4, "add `say`"),
        ("say = 'x'\nretry-after = 1", 4, "fail = 429"),
        ("say = 'x'\ntimes = 'always'\n[[step]]\nsay = 'y'", 7, "line 4 a `when`"),
    ] {
        let text = format!("[[step]]\nsay = 'ok'\n\n[[step]]\n{step}\n");
        let problem = text.parse::<Script>().unwrap_err();
        assert_eq!(problem.reason, Reason::BadRequest);
        assert!(problem.detail.starts_with(&format!("line {line} ")), "{step}: {problem}");
        assert!(problem.detail.contains(words), "{step}: {problem}");
    }
}

#[test]
fn a_file_that_is_no_script_is_refused() {
    for (text, words) in [
        ("", "add a line [[step]]"),
        ("say = 'x'", "`step`"),
        ("[step]\nsay = 'x'", "[[step]]"),
        ("version = 2\n[[scene]]\nsing = 'x'", "upgrade"),
        (&"#".repeat(Script::MAX_BYTES + 1), "over 16 MiB"),
    ] {
        let problem = text.parse::<Script>().unwrap_err();
        assert!(problem.detail.contains(words), "{words}: {problem}");
    }
}

#[test]
fn how_a_file_was_saved_does_not_matter() {
    let clean = "version = 1\n[[step]] # one\nsay = '''\na\nb'''\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(saved.parse::<Script>().unwrap(), clean.parse().unwrap());
}

#[test]
fn saying_is_one_plain_step() {
    assert_eq!(Script::saying("a\"b"), "[[step]]\nsay = 'a\"b'".parse().unwrap());
}

#[test]
fn the_manual_shows_valid_scripts_and_every_fault() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rehearsal.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let scripts: Vec<_> = manual.split("```toml\n").skip(1).collect();
    assert!(!scripts.is_empty());
    for script in scripts {
        script.split("```").next().unwrap().parse::<Script>().unwrap();
    }

    let offered = "step = [{ fail = 0 }]".parse::<Script>().unwrap_err().detail;
    let offered: Vec<_> = offered.split('"').skip(1).step_by(2).collect();
    let rows = manual.lines().filter_map(|line| line.strip_prefix("| `\"")?.split('"').next());
    assert_eq!(rows.collect::<Vec<_>>(), offered);
}
