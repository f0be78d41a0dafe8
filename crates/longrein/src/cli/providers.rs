//! The providers that the commands know.

use longrein_core::{Problem, Registry};

/// The built-in providers, and the harnesses in the user's runners file.
pub(crate) fn providers() -> Result<Registry, Problem> {
    #[allow(unused_mut, reason = "a build may have no runners file")]
    let mut registry = longrein::providers();
    #[cfg(feature = "memory")]
    if let Ok(places) = longrein_settings::Places::from_env() {
        longrein_onboard::Runners::load(&places)?.register(&mut registry)?;
    }
    Ok(registry)
}
