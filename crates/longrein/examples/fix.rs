//! Fixes a bug, shows each tool call, and gives up at the first command that was denied.

use longrein::core::ToolOutcome;
use longrein::{ClaudeCode, Event, Preset, Problem, Request};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Problem> {
    let request = Request::builder("sonnet", "Make the failing test pass.")
        .preset(Preset::Code)
        .check("cargo test")
        .max_cost(2.0)
        .build()?;
    let mut run = longrein::start(ClaudeCode, request)?;
    while let Some(event) = run.next_event().await {
        match event {
            Event::ToolStarted(call) => eprintln!("{} {}", call.name, call.subject),
            Event::ToolFinished { outcome: ToolOutcome::Denied { .. }, .. } => run.cancel(),
            _ => {}
        }
    }
    println!("{}", run.verdict().await.into_result()?);
    Ok(())
}
