//! The report files that `run`, `batch` and `report` write.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use longrein_batch::Report;

type Writer = fn(&Report, &mut dyn Write) -> io::Result<()>;

#[derive(clap::Args)]
pub(crate) struct ReportFiles {
    /// Write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a Markdown summary to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write one HTML page with each brief, verdict, command, check and diff to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Where each path led before any worker ran.
    #[arg(skip)]
    places: OnceCell<Vec<Option<PathBuf>>>,
}

impl ReportFiles {
    fn files(&self) -> impl Iterator<Item = (&Path, Writer)> {
        let all: [(_, Writer); 3] = [
            (&self.junit, Report::write_junit),
            (&self.markdown, Report::write_markdown),
            (&self.html, Report::write_html),
        ];
        all.into_iter().filter_map(|(path, writer)| Some((path.as_deref()?, writer)))
    }

    pub(crate) fn any(&self) -> bool {
        self.files().next().is_some()
    }

    /// Finds a mistyped path before the night's work, not after it.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        for (path, _) in self.files() {
            let is_new = path.symlink_metadata().is_err();
            let tried =
                open(path, false).and_then(|_| if is_new { fs::remove_file(path) } else { Ok(()) });
            tried.with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.places.get_or_init(|| self.files().map(|(path, _)| place(path)).collect());
        Ok(())
    }

    /// Empties earlier reports, which would stand for this one if longrein were killed.
    pub(crate) fn clear(&self) -> anyhow::Result<()> {
        self.files().filter(|(path, _)| path.is_file()).try_for_each(|(path, _)| {
            open(path, true).map(drop).with_context(|| format!("cannot write {}", path.display()))
        })
    }

    /// Writes every file that can be written, and returns the first failure.
    pub(crate) fn write(&self, report: &Report) -> anyhow::Result<()> {
        let mut written = Ok(());
        for (index, (path, writer)) in self.files().enumerate() {
            // A worker may have put a link there, and this code is outside its boundary.
            if self.places.get().is_some_and(|places| places[index] != place(path)) {
                written = written.and(Err(anyhow!(
                    "{} leads elsewhere than when the work began; no report was written there",
                    path.display()
                )));
                continue;
            }
            let outcome = open(path, true).map(BufWriter::new).and_then(|mut file| {
                writer(report, &mut file)?;
                file.flush()
            });
            written =
                written.and(outcome.with_context(|| format!("cannot write {}", path.display())));
        }
        written
    }
}

fn open(path: &Path, truncate: bool) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).write(true).truncate(truncate).open(path)
}

/// Where writing to `path` would land, with every link followed.
fn place(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let mut place = existing.canonicalize().or_else(|_| fs::read_link(existing)).ok()?;
    place.extend(path.strip_prefix(existing).ok()?);
    Some(place)
}
