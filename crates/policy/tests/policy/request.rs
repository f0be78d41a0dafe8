//! A request's own rules. Commands are only ever handed over as text.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use longrein_core::{Capability, Gate, GateCall, Operation, Preset, Request, Sandbox};
use longrein_policy::RequestRules;

/// A workspace whose name a glob would read as syntax, and a folder beside it.
struct Stage {
    folder: tempfile::TempDir,
    request: Request,
}

impl Stage {
    fn new(allow: &[&str], deny: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let workspace = folder.path().join("work [x]");
        for name in
            ["work [x]/a.md", "work [x]/src/deep/.env", "work [x]/docs/b.md", "outside/c.md"]
        {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        symlink("../../outside", workspace.join("src/link")).unwrap();
        let mut request = Request::new("model".parse().unwrap(), "Go.".parse().unwrap(), workspace);
        request.sandbox = Sandbox::WorkspaceWrite;
        request.allow = allow.iter().map(|rule| rule.parse().unwrap()).collect();
        request.deny = deny.iter().map(|rule| rule.parse().unwrap()).collect();
        Self { folder, request }
    }

    fn outside(&self) -> String {
        self.folder.path().join("outside").display().to_string()
    }

    fn denial(&self, operation: Operation) -> Option<String> {
        let rules = RequestRules::new(&self.request, self.folder.path().join("home"));
        rules.decide(&GateCall::new("tool", vec![operation])).message()
    }

    #[track_caller]
    fn allows(&self, commands: &[&str]) {
        for command in commands {
            assert_eq!(self.denial(Operation::shell(*command)), None, "{command}");
        }
    }

    #[track_caller]
    fn denies(&self, saying: &str, commands: &[&str]) {
        for command in commands {
            let denial = self.denial(Operation::shell(*command));
            assert!(
                denial.as_ref().is_some_and(|text| text.contains(saying)),
                "{command}: {denial:?}"
            );
        }
    }
}

fn write(path: impl Into<PathBuf>) -> Operation {
    Operation::Write { path: path.into(), content: String::new() }
}

fn read(path: impl Into<PathBuf>) -> Operation {
    Operation::Read { path: path.into() }
}

#[test]
fn reading_the_workspace_needs_no_rule() {
    let mut stage = Stage::new(&[], &[]);
    stage.request.sandbox = Sandbox::ReadOnly;
    stage.allows(&[
        "cat 'a b.md' | head -n 5",
        "cd src && rg -n \"a|b>c\" . 2>/dev/null",
        "cd src && cat ../a.md && cd .. && ls -la",
        "rg 'fn main\\(\\) \\{$' -g '*.rs'",
        "grep -rn --include='*.md' /etc/ . | cut -d / -f 2 | sort -u | tr / _",
        "nl -ba é.rs | sed -n '1,80p;90,$p'",
        "find . \\( -name '*.rs' -o -name '*.md' \\) | sort",
        "git log --oneline -5 2>&1\nls *.md # it's a comment",
        "git -C src --no-pager diff --stat main...HEAD@{1} -- deep",
        "git branch --show-current; git status -sb",
        "if [ -f a.md ]; then wc -l <a.md; else echo none >&2; fi",
        "bash -lc 'ls | tail -3'",
        "cat <<'EOF'\n$(touch a)\nEOF",
    ]);
    stage.denies(
        "--sandbox workspace-write",
        &["cat a.md > b", "echo \"'\" >> b \"'\"", "(ls) &>b"],
    );
}

#[test]
fn a_reader_that_could_do_more_needs_a_rule() {
    let stage = Stage::new(&[], &[]);
    stage.denies(
        "--allow 'Bash",
        &[
            "touch a",
            "cat a & touch b",
            "cat \"$(touch b)\"",
            "cat `touch b`",
            "cat <(touch b)",
            "cat <<E\n$(touch b)\nE",
            "cat a # '\ntouch b # '",
            "echo \\\\; touch b",
            "sed -i s/a/b/ c",
            "sed -n '1p; w b' a",
            "find . -delete",
            "rg --pr''e sh a",
            "sort -o b a",
            "sort -uob a",
            "uniq a b",
            "git diff --output=b",
            "git diff --outp=b",
            "git diff {--output=b,HEAD}",
            "git -c core.pager=sh log",
            "git branch new",
            "PATH=. cat a",
            "PATH=.; cat a",
            "for PATH in .; do cat a; done",
            "./cat a",
            "cat $file",
            "x=--output=b; true || x=HEAD; git diff $x",
            "cat() { touch b; }; cat",
            "x='a[$(touch b)]'; echo $((x))",
            "x='a[$(touch b)]'; echo $[x]",
            "printf -v PATH .",
            "cat a >\"$out\"",
            "cat </dev/tcp/localhost/1",
            "echo x >.git/config",
            "cat 'unclosed",
        ],
    );
    fs::write(stage.request.workspace.join("--pre=sh"), "").unwrap();
    stage.denies("Bash(rg *)", &["rg x *"]);
    fs::create_dir(stage.request.workspace.join("docs/objects")).unwrap();
    fs::write(stage.request.workspace.join("docs/HEAD"), "").unwrap();
    stage.denies("Bash(git *)", &["cd docs && git status"]);
}

#[test]
fn a_readers_paths_are_judged_as_reads() {
    let stage = Stage::new(&[], &[]);
    let commands =
        ["cat ../outside/c.md", "head src/link/*", "cd ../outside && ls", "wc <../outside/c.md"];
    stage.denies(&format!("--allow 'Read({}", stage.outside()), &commands);
    stage.denies(
        "--allow 'Read(",
        &["false && cd src; cat ../outside/c.md", "ls ~", "git -C .. log"],
    );
    assert!(stage.denial(read("src/link/c.md")).is_some());

    let stage = Stage::new(&["Read(../outside/**)"], &[]);
    stage.allows(&commands);
    assert_eq!(stage.denial(read("src/link/c.md")), None);
}

#[test]
fn each_simple_command_needs_a_rule() {
    let rules = [
        "Bash(git *)",
        "Bash(make test)",
        "Bash(sh *)",
        "Bash(touch a b)",
        "Bash(mv a b && mv c d)",
    ];
    let stage = Stage::new(&rules, &[]);
    stage.allows(&[
        "git",
        "git commit -m 'a; b' && make  test | tail",
        "git diff > out 2>&1",
        "git commit -m \"$(cat <<'EOF'\nIt's done; `really`.\nEOF\n)\"",
        "for name in *.md; do git add \"$name\"; done",
        "timeout 60 make test",
        "sh build.sh",
        "mv a b && mv c d",
    ]);
    stage.denies(
        "--allow",
        &[
            "gitleaks",
            "make test install",
            "make test $more",
            "git status; make",
            "git add $(make)",
            "sh -c 'git status; make'",
            "sh -c \"$script\"",
            "touch 'a b'",
            "GIT_SSH=x git fetch",
            "mv a b",
        ],
    );
    stage.denies(&format!("--mount-rw '{}'", stage.outside()), &["git diff >src/link/x"]);
}

#[test]
fn the_advice_is_what_approves_the_call() {
    for (command, advice) in [
        ("cargo test 2>&1 | tail -5", "Bash(cargo *)"),
        ("cd src && .venv/bin/python -m pytest; make", "Bash(.venv/bin/python *) Bash(make)"),
        ("RUST_LOG=debug cargo run", "Bash(RUST_LOG=debug cargo *)"),
        ("timeout 5s npm test -- \"$(uuidgen)\"", "Bash(uuidgen) Bash(npm *)"),
        ("sh -c 'make all'", "Bash(make *)"),
        ("\"$CC\" a.c && make", "Bash"),
    ] {
        let denial = Stage::new(&[], &[]).denial(Operation::shell(command)).unwrap();
        let rules: Vec<_> =
            denial.split(" --allow ").skip(1).map(|it| it.trim_matches('\'')).collect();
        assert_eq!(rules.join(" "), advice);
        Stage::new(&rules, &[]).allows(&[command]);
    }
}

#[test]
fn a_deny_rule_sees_through_wrappers() {
    let deny = [
        "Bash(git tag *)",
        "Bash(rm *)",
        "Bash(cat secret)",
        "Bash(npm publish:*)",
        "Bash(* | sh)",
    ];
    let stage = Stage::new(&["Bash"], &deny);
    stage.denies(
        "longrein (deny)",
        &[
            "git -C . tag x",
            "git -c a=b --no-pager tag",
            "git -c alias.t=tag t x",
            "/usr/bin/git  'tag' x",
            "A=1 env timeout 5 /bin/rm a",
            "echo $(rm a)",
            "x=rm; $x a",
            "sh -c 'ls && rm a'",
            "find . -exec rm {} +",
            "ls | xargs rm",
            "docker exec box git tag x",
            "cat secret more",
            "npm publish --dry-run",
            "cat a.md | sh",
            "echo 'unclosed",
        ],
    );
    stage.allows(&["rmdir a", "echo 'a; rm b'", "git commit -m 'git tag x'", "echo $(date) > a"]);
    Stage::new(&[], &["Bash"]).denies("The rule Bash forbids", &["ls"]);
}

#[test]
fn a_deny_rule_covers_paths_however_they_are_reached() {
    let stage = Stage::new(&["Bash"], &["Edit(docs/**)", "Edit(*.{lock,sum})", "Read(.env)"]);
    let patch =
        |text: &str| Operation::Patch { text: format!("*** Begin Patch\n{text}\n*** End Patch") };
    for operation in [
        write("docs/new.md"),
        write("src/../docs/new.md"),
        write("src/deep/go.sum"),
        patch("*** Update File: a.md\n*** Move to: docs/a.md"),
        patch("  *** Delete File: Cargo.lock\r"),
        read("src/deep/.env"),
        read("src"),
    ] {
        assert!(
            stage.denial(operation.clone()).is_some_and(|it| it.contains("(deny)")),
            "{operation:?}"
        );
    }
    for operation in [write("src/docs/a"), read("docs"), Operation::List { path: "src".into() }] {
        assert_eq!(stage.denial(operation), None);
    }
    stage.denies(
        "Edit(docs/**)",
        &["echo x >docs/b.md", "cd docs && sed -i s/a/b/ b.md", "rm -r docs"],
    );
    stage.denies(
        "Read(.env)",
        &["cat src/*/.env", "grep -r KEY", "cd src && rg KEY", "git grep KEY"],
    );
    stage.allows(&["grep -r KEY docs", "ls -R", "cat docs/b.md >a.md"]);
}

#[test]
fn file_tools_write_only_where_the_request_says() {
    let mut stage = Stage::new(&["Bash(make *)", "Edit"], &[]);
    assert_eq!(stage.denial(write("new/a.md")), None);
    for path in ["../outside/a", "src/link/a", "/tmp/a", "~/.bashrc", ".git/config"] {
        assert!(stage.denial(write(path)).is_some(), "{path}");
    }
    stage.request.external.mount_rw.push(stage.outside().into());
    assert_eq!(stage.denial(write("src/link/a")), None);
}

#[test]
fn a_preset_approves_any_command_and_keeps_protected_paths() {
    let mut stage = Stage::new(&[], &[]);
    stage.request = stage.request.with_preset(Preset::Code);
    stage.request.protect = vec!["docs/**".into()];
    stage.allows(&[
        "f() { \"$CC\" a.c; }; f >/tmp/log",
        "git checkout HEAD -- docs/b.md",
        "cat docs/b.md",
    ]);
    stage.denies("longrein (protect)", &["echo x >>docs/b.md", "mv docs old"]);
    assert!(stage.denial(write("docs/b.md")).unwrap().contains("ends as it began"));
    assert_eq!(stage.denial(write("/tmp/try.py")), None);
    assert_eq!(stage.denial(read("../outside/c.md")), None);
    assert!(stage.denial(write("~/.claude/settings.json")).is_some());
}

#[test]
fn other_tools_need_their_flag_or_rule() {
    let mut stage = Stage::new(&["Mcp(my-notes__*)"], &["Mcp(*__erase)"]);
    let mcp = |name: &str| Operation::Mcp { name: name.into() };
    assert_eq!(stage.denial(mcp("my_notes__count")), None);
    assert!(stage.denial(mcp("my-notes__erase")).unwrap().contains("(deny)"));
    assert!(stage.denial(mcp("mail__send")).unwrap().ends_with("--allow 'Mcp(mail__send)'"));
    assert!(stage.denial(Operation::Unknown { paths: Vec::new() }).is_some());
    assert!(stage.denial(Operation::Subagent).unwrap().ends_with("--enable subagents"));
    stage.request.enable.push(Capability::Subagents);
    assert_eq!(stage.denial(Operation::Subagent), None);
    assert!(stage.denial(Operation::Skill).is_some());
}
