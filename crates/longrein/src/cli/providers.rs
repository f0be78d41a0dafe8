//! The providers that the commands know.

use longrein_core::{Problem, Registry};

/// The built-in providers, and the harnesses in the user's runners file.
pub(crate) fn providers() -> Result<Registry, Problem> {
    let mut registry = longrein::providers();
    if let Ok(places) = longrein_settings::Places::from_env() {
        longrein_onboard::Runners::load(&places)?.register(&mut registry)?;
    }
    Ok(registry)
}
