//! The SQLite file, and the one way to write to it.
//!
//! Every pack is in one file, so a hook opens one database and an id means one thing everywhere.

mod journal;
pub(crate) mod published;
pub(crate) mod repository;
mod schema;

use std::fs::DirBuilder;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_settings::Places;
use rusqlite::types::Type;
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Params, Row, Transaction, TransactionBehavior,
};
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

pub(crate) const USER_PACK: i64 = 0;
/// Longer than the largest import holds the write lock.
const PATIENCE: Duration = Duration::from_secs(120);
/// A reader waits for no writer, only for a moment's tidying of the log or for a foreign lock.
const READERS_PATIENCE: Duration = Duration::from_secs(1);

/// The user's pack and the pack of the repository around one folder, with work and decisions.
#[derive(Debug)]
pub struct Store {
    pub(crate) db: Connection,
    pub(crate) home: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) repository: Option<String>,
}

impl Store {
    /// Opens the store as seen from `folder`, creating it if there is none.
    pub fn open(places: &Places, folder: &Path) -> Result<Self> {
        Self::open_within(places, folder, PATIENCE)
    }

    fn open_within(places: &Places, folder: &Path, patience: Duration) -> Result<Self> {
        let (home, path) = (home(places), Self::path(places));
        create_private(&home).map_err(Error::file(&home))?;
        let db = connect(&path, patience).map_err(|error| match error {
            Error::Database(problem) => Error::File { problem, path },
            other => other,
        })?;
        Ok(Self { db, home, folder: folder.to_owned(), repository: repository::key(folder) })
    }

    /// Opens the store if there is one, and otherwise touches nothing.
    pub fn open_existing(places: &Places, folder: &Path) -> Result<Option<Self>> {
        Self::path(places).exists().then(|| Self::open(places, folder)).transpose()
    }

    /// Opens the store, if there is one, for a hook that only reads and has a person waiting.
    pub(crate) fn glance(places: &Places, folder: &Path) -> Result<Option<Self>> {
        let open = || Self::open_within(places, folder, READERS_PATIENCE);
        Self::path(places).exists().then(open).transpose()
    }

    /// Where the store is, or would be.
    pub fn path(places: &Places) -> PathBuf {
        home(places).join("store.db")
    }

    /// Runs `change` as one transaction.
    pub(crate) fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        // A transaction that starts by reading cannot wait for the write lock later.
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let value = change()?;
        transaction.commit()?;
        Ok(value)
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// This repository's pack, or the user's outside a repository. `None` until its first write.
    pub(crate) fn local_pack(&self) -> Result<Option<i64>> {
        let mut find = self.db.prepare_cached("SELECT id FROM packs WHERE repository IS ?")?;
        Ok(find.query_row([&self.repository], |row| row.get(0)).optional()?)
    }

    /// The same inside a write, which creates it.
    pub(crate) fn ensure_local_pack(&self) -> Result<i64> {
        if let Some(pack) = self.local_pack()? {
            return Ok(pack);
        }
        self.execute("INSERT INTO packs (repository) VALUES (?)", [&self.repository])?;
        Ok(self.db.last_insert_rowid())
    }
}

fn connect(path: &Path, patience: Duration) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(patience)?;
    // Reading a WAL database creates files beside it, which a read-only sandbox forbids. With no
    // log there, the main file is the whole database and can be read as it stands.
    if let Err(cause) = db.pragma_query(None, "user_version", |_| Ok(())) {
        let confined =
            matches!(cause.sqlite_error_code(), Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly));
        if !confined || path.with_extension("db-wal").exists() {
            return Err(cause.into());
        }
        let escaped: String =
            path.as_os_str().as_bytes().iter().map(|b| format!("%{b:02x}")).collect();
        db = Connection::open(format!("file:{escaped}?mode=ro&immutable=1"))?;
    }
    journal::leave_wal_if(journal::is_on_a_network(path), &db);
    schema::migrate(&mut db, path, schema::STEPS, || published::start(path))?;
    Ok(db)
}

/// The folder of everything that this crate keeps.
pub(crate) fn home(places: &Places) -> PathBuf {
    places.state().join("memory")
}

pub(crate) fn create_private(folder: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// A column that holds JSON; NULL reads as `null`.
pub(crate) fn json_column<T: DeserializeOwned>(row: &Row<'_>, index: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(index)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, cause.into()))
}

pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only text keys")
}
