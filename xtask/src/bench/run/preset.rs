//! A run under `--preset code`, beside the bare CLI with the same home, variables and model.
//!
//! It is no `--rehearse`, whose throwaway home would have the CLI set itself up at every start.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use longrein_rehearsal::Model;

use crate::bench::figure::Figure;
use crate::bench::measure::{Ran, race, time_reading};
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

const CODEX_CONFIG: &str = r#"
model_provider = "scripted"
model_providers.scripted = { name = "scripted", base_url = "URL/v1", wire_api = "responses" }
analytics.enabled = false
"#;

/// How a user points a CLI at the model at `URL`, and starts it with every call approved.
struct Setup {
    id: &'static str,
    /// Its name in the home folder, and its text.
    file: Option<(&'static str, &'static str)>,
    variables: &'static str,
    bare: &'static str,
}

const SETUPS: [Setup; 5] = [
    Setup {
        id: "grok",
        file: Some((".grok/config.toml", GROK_CONFIG)),
        variables: "",
        bare: "-p Edit. --output-format streaming-json --always-approve",
    },
    Setup {
        id: "claude-code",
        file: None,
        variables: "ANTHROPIC_BASE_URL=URL ANTHROPIC_API_KEY=not-a-key \
                    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
        bare: "-p --output-format stream-json --verbose --allowedTools Read,Edit,Bash",
    },
    Setup {
        id: "copilot",
        file: None,
        variables: "COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=URL/v1",
        bare: "--output-format json --no-auto-update --allow-all-tools",
    },
    Setup {
        id: "codex",
        file: Some((".codex/config.toml", CODEX_CONFIG)),
        variables: "",
        bare: "exec --json -s danger-full-access",
    },
    Setup {
        id: "gemini",
        file: Some((".gemini/settings.json", GEMINI_SETTINGS)),
        variables: "GEMINI_API_KEY=not-a-key GOOGLE_GEMINI_BASE_URL=URL \
                    GEMINI_CLI_NO_RELAUNCH=true GEMINI_CLI_TRUST_WORKSPACE=true",
        bare: "-o stream-json --approval-mode yolo",
    },
];

impl Setup {
    fn apply(&self, site: &Site, command: &mut Command, url: &str) -> Result<()> {
        let home = site.at(self.id);
        fs::create_dir_all(&home)?;
        if let Some((name, text)) = self.file {
            fs::create_dir_all(home.join(name).with_file_name(""))?;
            fs::write(home.join(name), text.replace("URL", url))?;
        }
        let variables = self.variables.split_whitespace().filter_map(|pair| pair.split_once('='));
        command.envs(variables.map(|(name, value)| (name, value.replace("URL", url))));
        command.env("HOME", home);
        Ok(())
    }
}

/// The workspace must be a repository.
pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let (brief, file) = (site.write("brief.md", "Edit.\n")?, site.workspace().join(FILE));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut figures = Vec::new();
    for setup in &SETUPS {
        let provider = workspace::providers(Some(setup.id))?.remove(0);
        let profile = provider.profile();
        let program = vendor::folder()?.join("bin").join(profile.binaries[0]);
        let Some(rehearsing) = profile.rehearsing.filter(|_| program.exists()) else {
            figures.push(Figure::skipped(profile.name));
            continue;
        };
        let play = |mut command: Command| -> Result<Ran> {
            let _inside = runtime.enter();
            let model = Model::start(SCRIPT.parse()?, &rehearsing, site.workspace(), None)?;
            setup.apply(site, command.args(["--model", rehearsing.model]), &model.url())?;
            fs::write(&file, "draft\n")?;
            let brief = brief.clone();
            let running = runtime.spawn_blocking(move || time_reading(&mut command, &brief));
            let ran = runtime.block_on(running)??;
            ensure!(model.steps_left() == 0, "the CLI stopped short: {:.1000}", ran.stdout);
            ensure!(fs::read_to_string(&file)?.trim() == "final", "the file was not edited");
            Ok(ran)
        };
        let bare = || Ok(play(site.command(&program, setup.bare))?.ms);
        let ours = || {
            let mut run = site.longrein("run --json --preset code --allow-unqualified --brief -");
            run.args(["--provider", setup.id, "--bin"]).arg(&program);
            play(run)?.expect(&[("/answer", "Edited.".into()), ("/tool_calls", 3.into())])
        };
        let [alone, within] = race(15, [&bare, &ours])?;
        let what = format!("`--preset code` on {}", profile.name);
        let figure = Figure::new(what, format!("{within:.0} ms; the bare CLI takes {alone:.0} ms"));
        figures.push(figure.target("at most 1.1× plus 50 ms", within <= alone * 1.1 + 50.0));
    }
    Ok(figures)
}
