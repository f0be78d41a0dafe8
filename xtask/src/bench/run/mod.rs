//! What `longrein run` adds to the real CLIs, and to a fake worker that exits at once.

mod preset;

use anyhow::{Result, ensure};

use super::fake::{ANSWER, GROK};
use super::figure::Figure;
use super::measure::{race, time};
use super::site::Site;

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    site.write("brief.md", "Do the job.\n")?;
    let worker = GROK.prompt_worker(site)?;
    let bare = || {
        let ran = time(&mut site.command(&worker, ""))?;
        ensure!(ran.stdout.contains(ANSWER), "the worker printed {}", ran.stdout);
        Ok(ran.ms)
    };
    let run = |flags, confinement: &str| {
        let wanted = [("/answer", ANSWER.into()), ("/confinement", confinement.into())];
        time(&mut GROK.run(site, &worker, flags))?.expect(&wanted)
    };
    // A read-only run is confined if the checkout, and with it the workspace, is under /tmp.
    let plain = || run("--sandbox workspace-write", "provider");
    let [alone, within, confined] =
        race(301, [&bare, &plain, &|| run("--sandbox external", "external")])?;
    site.make_repository(1000)?;
    let [alone_again, in_repository] = race(101, [&bare, &plain])?;

    let added = within - alone;
    let mut figures = preset::measure(site)?;
    figures.extend([
        Figure::new("added to a fake worker that exits at once", format!("{added:.2} ms")),
        Figure::new("the same with `--sandbox external`", format!("{:.1} ms", confined - alone)),
        Figure::new(
            "the same in a repository of 1,000 files, for `changed_files`",
            format!("{:.1} ms", in_repository - alone_again),
        ),
    ]);
    Ok(figures)
}
