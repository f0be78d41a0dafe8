//! Runs a plan, picking up where an earlier process stopped, and writes the report.

use std::error::Error;
use std::fs::File;

use longrein::Dispatcher;
use longrein::batch::{Batch, Context, Plan, Report, Shard, Start};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let context = Context::new(Dispatcher::from_env()?, longrein::providers());
    let plan = Plan::read("plan.toml".as_ref())?;
    let batch = Batch::open(context, plan, Shard::WHOLE, None, Start::Resume).await?;
    let state = batch.state().to_owned();
    batch.run(|_progress| {}, std::future::pending()).await?;

    let report = Report::read(&[state])?;
    report.write_html(&mut File::create("report.html")?)?;
    let summary = report.summary();
    if summary.all_succeeded() { Ok(()) } else { Err(summary.to_string().into()) }
}
