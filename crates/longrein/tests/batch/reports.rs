use std::fs;

use crate::site::{Site, WRITE, assert_holds, statuses, text};

const FILES: &str =
    "--junit ../out/junit.xml --markdown ../out/summary.md --html ../out/report.html";

#[test]
fn shards_merge_elsewhere_and_a_missing_one_is_named() {
    let brief = "tool 'make all' 'echo final >notes.txt'";
    let site = Site::new(&["a", "b", "d", "g"].map(|name| (name, brief)));
    let shard =
        |at: u8| statuses(&site.batch(&format!("{WRITE} --shard {at}/2 --state ../shards/{at}")));
    assert_eq!(shard(1), "a=succeeded b=succeeded");
    let jobs = site.jobs(&format!("report ../shards {FILES}"));
    assert_eq!(statuses(&jobs), "a=succeeded b=succeeded d=missing g=missing");
    assert_holds(text(&jobs["d"]["detail"]), &["shard 2/2"]);
    assert_holds(
        &site.read("out/junit.xml"),
        &[r#"tests="4" failures="0" errors="2""#, r#"<error type="missing""#],
    );
    assert_holds(
        &site.read("out/summary.md"),
        &["2 of 4 jobs succeeded, 2 missing", "<code>d</code> | **missing**"],
    );

    assert_eq!(shard(2), "d=succeeded g=succeeded");
    let elsewhere = Site::new(&[]);
    fs::rename(site.root.join("shards"), elsewhere.root.join("shards")).unwrap();
    drop(site);
    assert_holds(
        &elsewhere.said(&format!("report ../shards/2 ../shards/1 {FILES}"), 0),
        &["4 of 4", "400 tokens"],
    );
    assert_holds(
        &elsewhere.read("out/report.html"),
        &["<code>make all</code>", ">+final<", "90 in; 10 out"],
    );
}

#[test]
fn records_that_cannot_be_trusted_make_no_success() {
    let site = Site::new(&[("a", ":"), ("b", ":"), ("c", ":")]);
    site.batch("--state ../first");
    site.write("briefs/c.md", "answer other");
    site.batch("--state ../second");
    assert_holds(&site.said("report ../first ../second", 2), &["another plan", "job c"]);
    assert_holds(&site.said("report ../home", 2), &["no batch"]);

    site.write("first/results/a.json", "{\"version\":1,");
    site.write("first/results/b.json", "{\"version\":2}");
    site.write("first/results/c.json", &site.read("second/results/c.json"));
    assert_eq!(statuses(&site.jobs("report ../first")), "a=missing b=missing c=skipped");
    site.write("first/batch.json", "{\"version\":2}");
    assert_holds(&site.said("report ../first", 2), &["upgrade longrein"]);
}

#[test]
fn a_job_that_the_plan_has_gained_is_missing() {
    let site = Site::new(&[("a", ":")]);
    site.batch("");
    site.write("briefs/b.md", ":");
    let jobs = site.jobs("report ../briefs");
    assert_eq!(statuses(&jobs), "a=succeeded b=missing");
    assert_holds(text(&jobs["b"]["detail"]), &["not in the plan when"]);
}

#[test]
fn a_workers_text_stays_text() {
    let odd =
        r"\u001b[2J\u009b2J\u2028\u0000\uffff<script>x</script>]]>\u0022|![i](http://h)@all`\n# h";
    let site = Site::new(&[
        (
            "<b>&",
            &format!("tool '{odd}' 'printf \"<script>\\033[2J\" >\"<img src=x>\"'; answer '{odd}'"),
        ),
        ("fails", &format!("fail 'overloaded {odd}'")),
    ]);
    let terminal = site.said(&format!("batch ../briefs {WRITE} --backoff 1ms {FILES}"), 1);
    assert!(!terminal.contains(['\x1b', '\0']) && terminal.contains(r"\u{1b}[2J"));
    let json = site.said("report ../briefs --json", 1);
    assert!(!json.contains(['\x1b', '\u{9b}', '\u{2028}']) && json.contains(r"\u009b2J\u2028"));
    for file in ["out/junit.xml", "out/summary.md", "out/report.html"] {
        let written = site.read(file);
        assert_holds(&written, &["&lt;script&gt;", "&lt;b&gt;&amp;"]);
        for raw in ["<script", "<img", "]]>", "\x1b", "\0", "\u{ffff}"] {
            assert!(!written.contains(raw), "{raw:?} in {written}");
        }
    }
    let markdown = site.read("out/summary.md");
    assert!(markdown.lines().skip(4).all(|row| row.matches('|').count() == 8), "{markdown}");
    assert!(!markdown.contains(['[', '@', '`']) && !markdown.contains("://"));
    assert_holds(&site.read("out/report.html"), &["default-src 'none'", "&lt;img src=x&gt;"]);
}

#[test]
fn the_state_of_version_1_can_still_be_read() {
    let state = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/batch/stored-v1");
    let jobs = Site::new(&[]).jobs(&format!("report '{state}'"));
    assert_eq!(statuses(&jobs), "edits=succeeded fails=failed");

    // It merges only with a batch that takes the same briefs for the same jobs.
    let edits = "tool 'make' 'echo final >notes.txt'\r\n";
    let site = Site::new(&[("edits", edits), ("fails", "touch half; fail broken\n")]);
    site.batch(&format!("{WRITE} --state ../now"));
    assert_holds(&site.said(&format!("report '{state}' ../now"), 1), &["of 2 jobs"]);
}
