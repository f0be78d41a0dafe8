//! Asks for a review and then a follow-up, behind a gate that keeps the worker out of one folder.

use longrein::{Codex, Dispatcher, Gate, GateCall, GateDecision, Preset, Problem, Request};

struct NoCustomerData;

impl Gate for NoCustomerData {
    fn decide(&self, call: &GateCall) -> GateDecision {
        if call.subject().contains("customers/") {
            return GateDecision::deny("no-customer-data", "Use the samples in tests/data.");
        }
        GateDecision::allow()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Problem> {
    let request =
        Request::builder("gpt-5.5", "Review the last commit.").preset(Preset::Review).build()?;
    let first = request.brief.clone();
    let dispatcher = Dispatcher::from_env()?.with_gate(NoCustomerData);
    let mut session = dispatcher.open(&Codex, request, std::future::pending()).await?;
    for brief in [first, "Which finding matters most?".parse()?] {
        println!("{}", session.turn(brief, |_event| {}).await.into_result()?);
    }
    session.close().await.into_result().map(drop)
}
