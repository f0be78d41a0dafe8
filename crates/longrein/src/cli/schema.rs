//! JSON Schemas, derived from the types that read and write each format.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use crate::dispatch::ResultLine;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Shape {
    /// longrein.toml
    Config,
    /// The plan of a batch
    Plan,
    /// What `run --json` and `judge --json` print
    Result,
    /// The runners file
    Runners,
}

/// longrein.toml
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "each section is read by its owner; this only describes the whole")]
struct Config {
    /// The version of the format: 1.
    version: Option<u32>,
    run: Option<longrein_dispatch::Options>,
    #[cfg(feature = "guard")]
    guard: Option<longrein_policy::GuardConfig>,
    #[cfg(feature = "memory")]
    memory: Option<longrein_memory::MemoryConfig>,
    #[cfg(feature = "memory")]
    work: Option<longrein_memory::WorkConfig>,
    #[cfg(feature = "memory")]
    panel: Option<longrein_panel::PanelConfig>,
}

impl Shape {
    pub(crate) fn schema(self) -> Schema {
        // Editors of TOML understand no later draft.
        let settings = SchemaSettings::draft07();
        let (title, mut schema) = match self {
            Self::Config => ("config", settings.into_generator().root_schema_for::<Config>()),
            Self::Plan => {
                ("plan", settings.into_generator().root_schema_for::<longrein_batch::PlanFile>())
            }
            Self::Result => (
                "result",
                settings.for_serialize().into_generator().root_schema_for::<ResultLine>(),
            ),
            Self::Runners => (
                "runners",
                settings.into_generator().root_schema_for::<longrein_onboard::Runners>(),
            ),
        };
        schema.insert("title".into(), format!("longrein {title}").into());
        schema
    }
}
