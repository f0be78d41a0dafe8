//! Joins automatic panels to the hook.

use std::error::Error;
use std::process::Command;

use longrein_guard::{Moment, Participant};
use longrein_panel::{PanelConfig, automatic};

pub(crate) struct AutomaticPanels;

impl Participant for AutomaticPanels {
    fn prompted(&self, at: &Moment<'_>, prompt: &str) -> Result<(), Box<dyn Error>> {
        let Some(config) = turned_on(at)? else { return Ok(()) };
        let run = |id: i64| {
            let mut run = Command::new(std::env::current_exe()?);
            run.args(["panel", "run", &id.to_string(), "--from-hook"]);
            if let Some(file) = at.user_file {
                run.arg("--config").arg(std::path::absolute(file.path())?);
            }
            run.current_dir(&at.site.workspace);
            Ok(run)
        };
        let here = (&at.site.places, at.site.workspace.as_path());
        Ok(automatic::prompted(here, &config, prompt, || at.conversation(), run)?)
    }

    fn stopping(&self, at: &Moment<'_>) -> Result<Option<String>, Box<dyn Error>> {
        let Some(talk) = turned_on(at)?.and_then(|_| at.conversation()) else { return Ok(None) };
        let here = (&at.site.places, at.site.workspace.as_path());
        Ok(automatic::stopping(here, &talk, at.event.last_message.as_deref())?)
    }
}

fn turned_on(at: &Moment<'_>) -> Result<Option<PanelConfig>, longrein_panel::Error> {
    let config = PanelConfig::resolve(at.user_file, at.repository_file)?;
    Ok((config.automatic == Some(true)).then_some(config))
}
