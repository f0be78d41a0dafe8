use crate::site::{Site, assert_holds, statuses};

#[test]
fn every_mistake_is_told_at_once_and_nothing_starts() {
    let site = Site::new(&[("good", "count ran >/dev/null")]);
    site.write(
        "plan.toml",
        r#"
        jobs = 3
        batch = { jobs = 0, limits = { nobody = 1 } }
        job = [
            { brief = "briefs/good.md" },
            { name = "typo", brief-text = "x", modle = "m", max_tool_calls = 3, allow = "Read" },
            { name = "values", brief = "absent.md", timeout = "soon", sandbox = "open" },
            { name = "effort", brief-text = "x", effort = "heroic" },
            { name = "binary", brief-text = "x", bin = "./absent" },
            { name = "approval", brief-text = "x", allow-unqualified = false },
            { name = "modelless", brief-text = "x", fallback = [{ provider = "grok" }] },
            { name = "outside", brief-text = "x", cwd = "/usr", worktree = true },
            { name = "in-place", brief-text = "x", sandbox = "workspace-write", worktree = false, retries = 1 },
            { name = "stdin", brief = "-" },
            { name = "good", brief-text = "x" },
            { brief-text = "x" },
            { name = "briefless" },
        ]"#,
    );
    let said = site.said("batch ../plan.toml", 2);
    assert_holds(
        &said,
        &[
            "`jobs`: unknown key",
            "[batch]: `jobs`: invalid value",
            "limits: no provider \"nobody\"",
            "job typo: unknown key `modle`",
            "job typo: unknown key `max_tool_calls`; write `max-tool-calls`",
            "job typo: `allow`: invalid type",
            "job values: --brief",
            "job values: --timeout",
            "job values: \"open\" is no sandbox",
            "job effort: grok has no effort",
            "absent is not an executable",
            "job approval: nobody has approved",
            "job modelless: a fallback needs its own",
            "job outside: no worktree can be made",
            "job in-place: with `worktree = false`",
            "job stdin: a job reads",
            "job good: two jobs have this name",
            "job #12: give it a `name`",
            "job briefless: give it a `brief`",
        ],
    );
    assert!(site.count("ran") == 0 && site.entries("longrein/batches").is_empty());
}

#[test]
fn what_is_no_plan_is_refused() {
    let site = Site::new(&[("a", ":")]);
    site.write("newer.toml", "version = 2\n[[job]]\nbrief = 'briefs/a.md'");
    site.write("broken.toml", "[[job]\n");
    site.write("empty.toml", "");
    for (line, words) in [
        ("../newer.toml", "upgrade"),
        ("../broken.toml", "line 1"),
        ("../empty.toml --json", r#""status":"refused""#),
        ("../home", "there is no job"),
        ("../absent", "name a plan"),
        ("../briefs/a.md", "longrein run"),
        ("../briefs --shard 0/2", "from 1 to N"),
        ("../briefs --state .", "other files"),
        ("../briefs --html notes.txt/x", "cannot write"),
    ] {
        assert_holds(&site.said(&format!("batch {line}"), 2), &[words]);
    }
    assert!(site.entries("longrein/runs").is_empty());
}

#[test]
fn a_job_outranks_flags_which_outrank_defaults() {
    let site = Site::new(&[("a", "answer $model")]);
    let plan = "\u{feff}version = 1\n[defaults]\nmodel = 'plan'\n[[job]]\nbrief = 'briefs/a.md'\n\
                [[job]]\nname = 'b'\nmodel = 'own'\nbrief-text = '''\nanswer $model\n'''\n";
    site.write("plan.toml", &plan.replace('\n', "\r\n"));
    for (flags, model) in [("", "plan"), ("--restart --model flag", "flag")] {
        let jobs = site.jobs(&format!("batch ../plan.toml {flags}"));
        assert_eq!(
            [&jobs["a"]["result"]["answer"], &jobs["b"]["result"]["answer"]],
            [model, "own"]
        );
    }
}

#[test]
fn a_folder_gives_a_job_for_each_markdown_file() {
    let site = Site::new(&[("Fix it!", "touch x"), ("fix-it", "touch x"), (".#lock", "fail no")]);
    site.write("briefs/B.MD", ":");
    site.write("briefs/other.txt", "fail no");
    assert_holds(&site.said("batch ../briefs --dry-run", 0), &["B\nFix it!\nfix-it\n"]);
    assert!(site.entries("longrein/runs").is_empty());
    let jobs = site.batch(crate::site::WRITE);
    assert_eq!(statuses(&jobs), "B=succeeded Fix it!=succeeded fix-it=succeeded");
}

#[test]
fn a_brief_that_changes_after_the_check_is_not_run() {
    let site = Site::new(&[("a", "echo 'count ran' >../briefs/b.md"), ("b", ":")]);
    let jobs = site.batch("--jobs 1 --sandbox workspace-write --worktree=false");
    assert_eq!((statuses(&jobs), site.count("ran")), ("a=succeeded b=refused".into(), 0));
}
