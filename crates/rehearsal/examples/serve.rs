//! Plays a script until interrupted, for trying a CLI by hand.
//!
//! It prints its URL and writes each request to LOG. No provider is involved, so the script names
//! the CLI's tools with `tool`, and a request that holds any ERRAND text spends no step.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, bail};
use longrein_core::{Rehearsing, Wire};
use longrein_rehearsal::{Model, Script};

const USAGE: &str = "usage: serve chat|messages|responses|gemini SCRIPT [LOG [ERRAND]...]";

static ERRANDS: OnceLock<Vec<String>> = OnceLock::new();

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let wire = match args.next().as_deref() {
        Some("chat") => Wire::ChatCompletions,
        Some("messages") => Wire::Messages,
        Some("responses") => Wire::Responses,
        Some("gemini") => Wire::GenerateContent,
        _ => bail!(USAGE),
    };
    let path = args.next().context(USAGE)?;
    let script: Script = std::fs::read_to_string(&path).context(path)?.parse()?;
    let log = args.next().map(|path| File::create(&path).context(path)).transpose()?;
    ERRANDS.get_or_init(|| args.collect());

    let mut rehearsing = Rehearsing::new(wire, "scripted", |_| None);
    rehearsing.is_errand = |body| ERRANDS.wait().iter().any(|text| body.contains(text));
    let model = Model::start(script, &rehearsing, Path::new("."), log)?;
    println!("{}", model.url());
    std::future::pending().await
}
