//! Work items, and the receipts that tie a step on one to the conversation that took it.
//!
//! A command in a model's shell, or an MCP server, does not know which conversation it serves. The
//! hook does, and it sees what they print. So each step prints a receipt, good once.

use std::fmt;

use rusqlite::params;
use serde::Serialize;

use crate::date::unix_seconds;
use crate::error::{Error, Result, invalid};
use crate::{Date, Store, line};

const RECEIPT_PREFIX: &str = "lrw-";
const RECEIPT_DIGITS: usize = 12;
/// How long after a step a command that names it, with no receipt in sight, is taken for its cause.
const RECENT_SECONDS: i64 = 600;

/// A piece of work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorkItem {
    /// Unique in the store.
    pub id: i64,
    /// What is to be done.
    pub title: String,
    /// When it was opened.
    pub opened: Date,
    /// Who took it last.
    pub holder: Option<String>,
    /// When it was closed.
    pub closed: Option<Date>,
    /// What was noted on it, oldest first.
    pub notes: Vec<WorkNote>,
}

/// A note on a work item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorkNote {
    /// Who wrote it.
    pub author: String,
    /// When.
    pub date: Date,
    /// The note.
    pub text: String,
}

/// Proof of one step. Show it whole to whoever asked, so that the hook sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The item after the step.
    #[serde(flatten)]
    pub item: WorkItem,
    receipt: String,
    #[serde(skip)]
    verb: Verb,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Open,
    Take,
    Note,
    Close,
}

impl Verb {
    fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Take => "take",
            Self::Note => "note",
            Self::Close => "close",
        }
    }

    fn named(name: &str) -> Option<Self> {
        [Self::Open, Self::Take, Self::Note, Self::Close].into_iter().find(|v| v.name() == name)
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = match self.verb {
            Verb::Open => "Opened",
            Verb::Take => "Took",
            Verb::Note => "Noted on",
            Verb::Close => "Closed",
        };
        write!(
            f,
            "{done} work item {}: {} (receipt {})",
            self.item.id, self.item.title, self.receipt
        )
    }
}

impl fmt::Display for WorkItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {} (", self.id, self.title)?;
        match (&self.closed, &self.holder) {
            (Some(day), _) => write!(f, "closed {day})")?,
            (None, Some(holder)) => write!(f, "taken by {holder})")?,
            (None, None) => write!(f, "open since {})", self.opened)?,
        }
        self.notes.iter().try_for_each(|n| write!(f, "\n    {} {}: {}", n.date, n.author, n.text))
    }
}

impl Store {
    /// Opens an item in this repository, and takes it if `take`.
    pub fn open_work(&self, title: &str, take: bool, author: &str) -> Result<Receipt> {
        let title = line::checked("title", title, line::LABEL)?;
        self.write(|| {
            let sql = "INSERT INTO work_items (pack, title, opened) VALUES (?, ?, ?)";
            self.execute(sql, params![self.ensure_local_pack()?, title, Date::today()])?;
            let verb = if take { Verb::Take } else { Verb::Open };
            self.step(self.db.last_insert_rowid(), verb, None, author)
        })
    }

    /// Takes an open item, also from someone else.
    pub fn take_work(&self, id: i64, author: &str) -> Result<Receipt> {
        self.write(|| self.step(id, Verb::Take, None, author))
    }

    /// Records progress on an open item.
    pub fn note_work(&self, id: i64, note: &str, author: &str) -> Result<Receipt> {
        self.write(|| self.step(id, Verb::Note, Some(note), author))
    }

    /// Closes an open item, with a last note if given.
    pub fn close_work(&self, id: i64, note: Option<&str>, author: &str) -> Result<Receipt> {
        self.write(|| self.step(id, Verb::Close, note, author))
    }

    /// This repository's items, oldest first.
    pub fn work_items(&self, closed_too: bool) -> Result<Vec<WorkItem>> {
        let sql = "SELECT id FROM work_items WHERE pack = ? AND (? OR closed IS NULL) ORDER BY id";
        let ids = self.rows(sql, params![self.local_pack()?, closed_too], |row| row.get(0))?;
        ids.into_iter().map(|id| self.work_item(id)).collect()
    }

    /// An item of any repository, since a conversation can move between folders.
    pub(crate) fn work_item(&self, id: i64) -> Result<WorkItem> {
        let sql = "SELECT author, date(time, 'unixepoch'), note FROM work_steps \
                   WHERE item = ? AND note IS NOT NULL ORDER BY id";
        let notes = self.rows(sql, [id], |row| {
            Ok(WorkNote { author: row.get(0)?, date: row.get(1)?, text: row.get(2)? })
        })?;
        let sql = "SELECT title, opened, holder, closed FROM work_items WHERE id = ?";
        let found = self.rows(sql, [id], |row| row.try_into())?.pop();
        let (title, opened, holder, closed) =
            found.ok_or(Error::NotFound { kind: "work item", id })?;
        Ok(WorkItem { id, title, opened, holder, closed, notes })
    }

    fn step(&self, id: i64, verb: Verb, note: Option<&str>, author: &str) -> Result<Receipt> {
        let author = line::checked("name", author, line::LABEL)?;
        let note = note.map(|note| line::checked("note", note, line::TEXT)).transpose()?;
        let sql = "SELECT closed FROM work_items WHERE id = ? AND pack IN (0, ?)";
        let found = self.rows(sql, params![id, self.local_pack()?], |row| row.get(0))?.pop();
        let closed: Option<Date> = found.ok_or(Error::NotFound { kind: "work item", id })?;
        if let Some(day) = closed {
            return invalid(format!("work item {id} was closed on {day}; open a new one"));
        }
        let code = fastrand::u64(..1 << (4 * RECEIPT_DIGITS));
        let receipt = format!("{RECEIPT_PREFIX}{code:0RECEIPT_DIGITS$x}");
        self.execute(
            "INSERT INTO work_steps (item, verb, author, note, time, receipt) VALUES (?, ?, ?, ?, ?, ?)",
            params![id, verb.name(), author, note, unix_seconds(), receipt],
        )?;
        let (holder, closed) =
            ((verb == Verb::Take).then_some(author), (verb == Verb::Close).then(Date::today));
        let sql = "UPDATE work_items SET holder = coalesce(?, holder), closed = ? WHERE id = ?";
        self.execute(sql, params![holder, closed, id])?;
        Ok(Receipt { item: self.work_item(id)?, receipt, verb })
    }

    /// The steps that `signs` point to and no conversation has claimed yet, in order.
    pub(crate) fn redeem(&self, signs: &Signs<'_>) -> Result<Vec<(i64, Verb)>> {
        let read = |row: &rusqlite::Row<'_>| <(i64, i64, String)>::try_from(row);
        let mut steps = Vec::new();
        self.write(|| {
            for receipt in &signs.receipts {
                let sql = "UPDATE work_steps SET heard = 2 WHERE receipt = ? AND heard < 2 \
                           RETURNING id, item, verb";
                steps.extend(self.rows(sql, [receipt], read)?);
            }
            // Only commands whose receipts went unseen are left to guess at.
            for (verb, item) in signs.commands.iter().rev().take(signs.unseen()) {
                let sql = "UPDATE work_steps SET heard = 1 WHERE id = ( \
                             SELECT max(work_steps.id) FROM work_steps JOIN work_items ON work_items.id = item \
                             WHERE heard = 0 AND time >= ?1 AND pack IN (0, ?2) AND item = coalesce(?3, item) \
                             AND (verb = ?4 OR (?4 = 'open' AND verb = 'take')) \
                           ) RETURNING id, item, verb";
                let since = unix_seconds() - RECENT_SECONDS;
                steps.extend(self.rows(sql, params![since, self.local_pack()?, item, verb.name()], read)?);
            }
            Ok(())
        })?;
        steps.sort();
        Ok(steps
            .into_iter()
            .filter_map(|(_, item, verb)| Some((item, Verb::named(&verb)?)))
            .collect())
    }
}

/// What a finished tool call shows of steps on work items. The store says which really happened.
pub(crate) struct Signs<'a> {
    receipts: Vec<&'a str>,
    /// Each `longrein work VERB [ID]`, for when the output was thrown away.
    commands: Vec<(Verb, Option<i64>)>,
}

impl<'a> Signs<'a> {
    /// More than this in one call is a log being read.
    const MOST: usize = 64;

    pub(crate) fn find(input: &str, output: &'a str) -> Option<Self> {
        let mut receipts: Vec<&str> = output
            .rmatch_indices(RECEIPT_PREFIX)
            .filter_map(|(at, _)| output.get(at..at + RECEIPT_PREFIX.len() + RECEIPT_DIGITS))
            .take(Self::MOST)
            .collect();
        // Some CLIs report the same output in two fields.
        receipts.sort_unstable();
        receipts.dedup();
        let commands = input.split("longrein").skip(1).take(Self::MOST).filter_map(|rest| {
            let mut words = rest.split([' ', '\t', '\n', '"', '\'', ';', '>', '|', '&', ')']);
            let mut next = || words.find(|word| !word.is_empty());
            next().filter(|&word| word == "work")?;
            let verb = Verb::named(next()?)?;
            Some((verb, next().and_then(|id| id.parse().ok()).filter(|_| verb != Verb::Open)))
        });
        let signs = Self { receipts, commands: commands.collect() };
        (!signs.receipts.is_empty() || !signs.commands.is_empty()).then_some(signs)
    }

    fn unseen(&self) -> usize {
        if self.commands.len() > self.receipts.len() { self.commands.len() } else { 0 }
    }
}
