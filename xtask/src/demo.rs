//! Shows longrein driving the real Grok through a wrong fix, its red check and the repair, with no
//! account and no tokens.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::vendor;
use crate::workspace::{self, say};

const BRIEF: &str = "Fix the typo in greet.sh.\n";
const BEFORE: &str = "echo Helo, world\n";
const TEST: &str = r#"said=$(sh greet.sh)
[ "$said" = "Hello, world" ] || { echo "expected Hello, world but it printed: $said"; exit 1; }
"#;

pub(crate) fn show() -> Result<()> {
    let grok = vendor::install_all(Some("grok"))?.pop().context("grok has no package")?;
    let scratch = tempfile::tempdir()?;
    let (project, brief) = (scratch.path().join("project"), scratch.path().join("brief.md"));
    let script = project.join("greet.sh");
    fs::create_dir(&project)?;
    fs::write(&script, BEFORE)?;
    fs::write(project.join("test.sh"), TEST)?;
    fs::write(&brief, BRIEF)?;

    let options = [
        ("--provider", "grok".to_owned()),
        ("--rehearse", "xtask/demo.toml".to_owned()),
        ("--preset", "code".to_owned()),
        ("--check", "sh test.sh".to_owned()),
        ("--protect", "test.sh".to_owned()),
        ("--brief", brief.display().to_string()),
        ("--cwd", project.display().to_string()),
        ("--bin", grok.display().to_string()),
    ];
    let program = ["--package", "longrein", "--no-default-features", "--features", "cli,grok"];
    workspace::run(workspace::cargo().arg("build").args(program))?;

    say(format_args!("\nThe brief: {BRIEF}greet.sh:  {BEFORE}\n$ longrein run \\"));
    let shown = options.iter().map(|(flag, value)| match value.contains(' ') {
        true => format!("    {flag} '{value}'"),
        false => format!("    {flag} {value}"),
    });
    say(shown.collect::<Vec<_>>().join(" \\\n"));
    let status = workspace::cargo()
        .args(["run", "--quiet"])
        .args(program)
        .args(["--", "run"])
        .args(options.iter().flat_map(|(flag, value)| [*flag, value]))
        .env("LONGREIN_HOME", scratch.path().join("longrein"))
        .status()?;
    ensure!(status.success(), "the run did not succeed ({status})");
    say(format_args!("\ngreet.sh:  {}", fs::read_to_string(script)?.trim_end()));
    Ok(())
}
