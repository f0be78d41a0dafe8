//! The schema's version, and the steps that bring an older file up to it.

use std::fs::File;
use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use super::journal;
use crate::error::{Error, Result};

/// Step `n` takes a file from version `n` to `n + 1`. A released step is never edited.
pub(super) const STEPS: &[&str] = &[include_str!("1.sql")];

/// Runs the steps that the file lacks, all or none. For a new file `creating` runs first.
pub(super) fn migrate(
    db: &mut Connection,
    path: &Path,
    steps: &[&str],
    creating: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let known = steps.len() as u32;
    let version =
        |db: &Connection| match db.pragma_query_value(None, "user_version", |r| r.get(0))? {
            found if found > known => {
                Err(Error::Newer { what: path.display().to_string(), found, known })
            }
            found => Ok(found),
        };
    if version(db)? == known {
        return Ok(());
    }
    // Two processes that both switch to WAL fail at once, whatever the busy timeout.
    let lock = path.with_extension("lock");
    let turn = File::create(&lock).map_err(Error::file(&lock))?;
    turn.lock().map_err(Error::file(&lock))?;
    let from = version(db)?;
    if from == known {
        return Ok(());
    }
    if from == 0 {
        creating()?;
    }
    if !journal::is_on_a_network(path) {
        db.pragma_update(None, "journal_mode", "wal")?;
    }
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for step in &steps[from as usize..] {
        change.execute_batch(step)?;
    }
    change.pragma_update(None, "user_version", known)?;
    change.commit()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_steps_apply_together_or_not_at_all() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("store.db");
        let mut db = Connection::open(&path).unwrap();
        db.execute_batch(include_str!("../../tests/memory/stored-v1/store.sql")).unwrap();
        let added = "ALTER TABLE claims ADD COLUMN colour TEXT DEFAULT 'red'";
        let colour = |db: &Connection| db.query_row("SELECT colour FROM claims", [], |r| r.get(0));
        let migrate = |db: &mut _, steps: &[&str]| migrate(db, &path, steps, || panic!("not new"));

        migrate(&mut db, &[STEPS, &[added, "not SQL"]].concat()).unwrap_err();
        assert!(colour(&db).is_err());

        let steps = [STEPS, &[added]].concat();
        migrate(&mut db, &steps).and_then(|()| migrate(&mut db, &steps)).unwrap();
        assert_eq!(colour(&db), Ok("red".to_owned()));
        assert!(matches!(migrate(&mut db, STEPS), Err(Error::Newer { .. })));
    }
}
