//! A run under `--preset code`, beside the bare CLI on the same script.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use longrein_core::Profile;
use longrein_rehearsal::Model;

use crate::bench::figure::Figure;
use crate::bench::measure::{race, time, time_reading};
use crate::bench::site::Site;
use crate::{vendor, workspace};

const FILE: &str = "part-0/0.txt";
const SCRIPT: &str = "
[[step]]
read = 'part-0/0.txt'
[[step]]
edit = { path = 'part-0/0.txt', old = 'draft', new = 'final' }
[[step]]
shell = 'git status --short'
[[step]]
say = 'Edited.'
";

const GROK_CONFIG: &str = r#"
features = { telemetry = false, feedback = false, remote_fetch = false }
cli = { auto_update = false }
model.scripted = { model = "scripted", base_url = "URL/v1", api_key = "none" }
"#;

const GEMINI_SETTINGS: &str = r#"{
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": false},
    "privacy": {"usageStatisticsEnabled": false},
    "model": {"skipNextSpeakerCheck": true}
}"#;

/// The workspace must be a repository.
pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let (script, brief) = (site.write("script.toml", SCRIPT)?, site.write("brief.md", "Edit.\n")?);
    let file = site.workspace().join(FILE);
    let edited = |run: &dyn Fn() -> Result<f64>| {
        fs::write(&file, "draft\n")?;
        let ms = run()?;
        ensure!(fs::read_to_string(&file)?.trim() == "final", "the file was not edited");
        Ok(ms)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut figures = Vec::new();
    for provider in workspace::providers(None)? {
        let profile = provider.profile();
        let program = vendor::folder()?.join("bin").join(profile.binaries[0]);
        let Some(rehearsing) = profile.rehearsing else { continue };
        if bare_command(site, profile, &program, "")?.is_none() {
            continue;
        }
        if !program.exists() {
            figures.push(Figure::skipped(profile.name));
            continue;
        }
        let bare = || {
            let _inside = runtime.enter();
            let model = Model::start(SCRIPT.parse()?, &rehearsing, site.workspace(), None)?;
            let command = bare_command(site, profile, &program, &model.url())?;
            let (mut command, brief) = (command.context("no command")?, brief.clone());
            let running = runtime.spawn_blocking(move || time_reading(&mut command, &brief));
            let ran = runtime.block_on(running)??;
            ensure!(model.steps_left() == 0, "the bare CLI stopped short: {:.1000}", ran.stdout);
            Ok(ran.ms)
        };
        let ours = || {
            let mut run =
                site.longrein(&format!("run --json --preset code --provider {}", profile.id));
            run.arg("--bin")
                .arg(&program)
                .arg("--rehearse")
                .arg(&script)
                .arg("--brief")
                .arg(&brief);
            time(&mut run)?.expect(&[("/answer", "Edited.".into()), ("/tool_calls", 3.into())])
        };
        let [alone, within] = race(11, [&|| edited(&bare), &|| edited(&ours)])?;
        let what = format!("`--preset code` on {}", profile.name);
        let figure = Figure::new(what, format!("{within:.0} ms; the bare CLI takes {alone:.0} ms"));
        figures.push(figure.target("at most 1.1× plus 50 ms", within <= alone * 1.1 + 50.0));
    }
    Ok(figures)
}

/// The CLI as a script would start it, with every call approved, on the model at `url`. `None`
/// for a CLI that this benchmark does not know.
fn bare_command(
    site: &Site,
    profile: &Profile,
    program: &Path,
    url: &str,
) -> Result<Option<Command>> {
    let (line, variables) = match profile.id {
        "claude-code" => (
            "-p --output-format stream-json --verbose --allowedTools Read,Edit,Bash",
            "ANTHROPIC_BASE_URL=URL ANTHROPIC_API_KEY=none CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
        ),
        "codex" => (
            "exec --json -s danger-full-access -c analytics.enabled=false -c model_provider='s' \
             -c model_providers.s={name='s',base_url='URL/v1',wire_api='responses'}",
            "",
        ),
        "copilot" => (
            "--output-format json --no-auto-update --allow-all-tools",
            "COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=URL/v1",
        ),
        "gemini" => {
            fs::create_dir_all(site.at("home/bare/.gemini"))?;
            site.write("home/bare/.gemini/settings.json", GEMINI_SETTINGS)?;
            (
                "-o stream-json --approval-mode yolo",
                "GEMINI_API_KEY=none GOOGLE_GEMINI_BASE_URL=URL GEMINI_CLI_NO_RELAUNCH=true \
                 GEMINI_CLI_TRUST_WORKSPACE=true",
            )
        }
        "grok" => {
            fs::create_dir_all(site.at("home/bare/.grok"))?;
            site.write("home/bare/.grok/config.toml", &GROK_CONFIG.replace("URL", url))?;
            ("-p Edit. --output-format streaming-json --always-approve", "")
        }
        _ => return Ok(None),
    };
    fs::create_dir_all(site.at("home/bare"))?;
    let mut command = site.command(program, &line.replace("URL", url));
    command.args(profile.rehearsing.iter().flat_map(|rehearsing| ["--model", rehearsing.model]));
    for (name, value) in variables.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        command.env(name, value.replace("URL", url));
    }
    command.env("HOME", site.at("home/bare"));
    Ok(Some(command))
}
