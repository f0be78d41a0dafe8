//! A whole `longrein hook` process before a tool, and how its time grows with the command.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::figure::Figure;
use super::measure::{Ran, race, time_reading};
use super::site::Site;

pub(super) const HOOK: &str = "hook --dialect claude-code";
pub(super) const HARMLESS: &str = "cargo test --workspace 2>&1 | tail -20 && git status --short";
const DENIED: &str = "git add -A && git commit --no-verify -m 'Fix the parser'";

/// Long commands, each as a start, a part to repeat and an end.
const SHAPES: [(&str, [&str; 3]); 3] = [
    ("list of commands", ["", "grep -n \"$(basename src/a.rs)\" notes.md | sort > out.txt; ", ""]),
    ("list of arguments", ["rm -f ", "build/part/object.o ", "; "]),
    ("here-document", ["cat > notes.md <<EOF\n", "Never run rm -rf $HOME, or push.\n", "EOF\n"]),
];

const MAX_COMMAND_BYTES: usize = 2 << 20;

/// Commands that are built to be costly, in the same form.
const HOSTILE: [[&str; 3]; 9] = [
    ["", "a;", ""],
    ["", "a|", "a;"],
    ["", "$(a);", ""],
    ["", "rm -rf a;", ""],
    ["", "docker a;", ""],
    ["echo ", "a ", ";"],
    ["rm -", "a", ";"],
    ["a=x;", "a=$a$a;", ""],
    ["psql <<E\n", "a;", "\nE\n"],
];

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    site.make_repository(1)?;
    let (harmless, denied) = (payload(site, "allow", HARMLESS)?, payload(site, "deny", DENIED)?);
    let hook = |payload: &Path| time_reading(&mut site.longrein(HOOK), payload);
    let deny = |payload: &Path| denial(&hook(payload)?, "block-no-verify");
    let nothing = || Ok(time_reading(&mut site.command("/bin/true", ""), &harmless)?.ms);
    let [floor, allowing, denying] =
        race(1001, [&nothing, &|| silence(&hook(&harmless)?), &|| deny(&denied)])?;
    let whole = |what, ms: f64| {
        Figure::new(what, format!("{ms:.2} ms; {:.1}× `/bin/true`", ms / floor))
            .target("at most 2×", ms <= 2.0 * floor)
    };
    let mut figures = vec![whole("allow", allowing), whole("deny, with its audit record", denying)];

    for (shape, [start, part, end]) in SHAPES {
        // What is denied comes last, so the right answer proves that all of it was read.
        let long = |name, bytes: usize| {
            payload(site, name, &[start, &part.repeat(bytes / part.len()), end, DENIED].concat())
        };
        let (tenth, full) = (long("tenth", 100_000)?, long("full", 1_000_000)?);
        let [short, tenth, full] =
            race(15, [&|| deny(&denied), &|| deny(&tenth), &|| deny(&full)])?;
        let growth = (full - short) / (tenth - short) / 10.0;
        let value = format!("{full:.0} ms; {growth:.1}× the time per byte at 100 KB");
        figures.push(
            Figure::new(format!("1 MB {shape}"), value).target("at most 1.5×", growth <= 1.5),
        );
    }
    figures.push(at_the_limit(site)?);
    Ok(figures)
}

/// The worst time and memory over every shape, at the longest command that is read.
fn at_the_limit(site: &Site) -> Result<Figure> {
    let (mut slowest, mut largest) = (0.0_f64, 0.0_f64);
    for [start, part, end] in SHAPES.map(|(_, shape)| shape).into_iter().chain(HOSTILE) {
        let room = MAX_COMMAND_BYTES - start.len() - end.len() - DENIED.len();
        let command = [start, &part.repeat(room / part.len()), end, DENIED].concat();
        let input = payload(site, "limit", &command)?;
        let ran = time_reading(&mut site.metered(&site.longrein(HOOK))?, &input)?;
        let stopped =
            ["(block-no-verify)", "(undecidable)"].iter().any(|rule| ran.stdout.contains(rule));
        ensure!(stopped, "a command of many `{part}` got {:?}", ran.stdout);
        slowest = slowest.max(ran.ms);
        largest = largest.max(site.usage()?.megabytes);
    }
    let value = format!("{slowest:.0} ms; {largest:.0} MB");
    Ok(Figure::new("2 MiB, the worst of 12 shapes", value)
        .target("under 1 s and 100 MB", slowest < 1000.0 && largest < 100.0))
}

/// A file with what Claude Code sends before it runs `command`.
pub(super) fn payload(site: &Site, name: &str, command: &str) -> Result<PathBuf> {
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "bench",
        "cwd": site.workspace(),
        "permission_mode": "default",
        "tool_name": "Bash",
        "tool_input": {"command": command},
    });
    site.write(name, &payload.to_string())
}

/// The time of a hook that allowed the call.
pub(super) fn silence(ran: &Ran) -> Result<f64> {
    ensure!(ran.stdout.is_empty(), "a harmless command got {}", ran.stdout);
    Ok(ran.ms)
}

/// The time of a hook that denied the call by `rule`.
pub(super) fn denial(ran: &Ran, rule: &str) -> Result<f64> {
    ensure!(ran.stdout.contains(rule), "{rule} did not decide: {}", ran.stdout);
    ran.expect(&[("/hookSpecificOutput/permissionDecision", "deny".into())])
}
