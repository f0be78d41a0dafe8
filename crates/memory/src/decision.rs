//! Decisions put to a panel: one ballot for each member, sealed so that the votes are independent.

use std::fmt;

use rusqlite::params;
use serde::Serialize;

use crate::error::{Error, Result, invalid};
use crate::store::{json, json_column};
use crate::{Date, Store, line};

const MOST_ENTRIES: usize = 32;

/// A question to put to a panel.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewDecision {
    /// What is to be decided, in at most 1000 bytes.
    pub question: String,
    /// From 2 to 32 answers.
    pub options: Vec<String>,
    /// From 1 to 32 names.
    pub members: Vec<String>,
    /// The fewest ballots that can decide; by default more than half of the members.
    pub quorum: Option<u32>,
}

/// A filed decision. It says who has voted, and never how.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// Unique in the store.
    pub id: i64,
    /// What is to be decided.
    pub question: String,
    /// The answers.
    pub options: Vec<String>,
    /// Who may vote.
    pub members: Vec<String>,
    /// The members with no ballot.
    pub missing: Vec<String>,
    /// The fewest ballots that can decide.
    pub quorum: u32,
    /// When it was filed.
    pub opened: Date,
    /// It takes no more ballots: all have voted, or it was closed.
    pub closed: bool,
}

/// One member's vote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ballot {
    /// Who voted.
    pub member: String,
    /// One of the options, as the decision spells it.
    pub choice: String,
    /// Why.
    pub reason: String,
}

/// What the ballots come to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "outcome", content = "choice")]
#[non_exhaustive]
pub enum Outcome {
    /// A quorum voted, and this option has more ballots than any other.
    Decided(String),
    /// No decision: the leading options are level.
    Tie,
    /// No decision: too few voted.
    NoQuorum,
    /// No decision yet: more ballots may come.
    Open,
}

/// The count.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// The decision, with its missing members.
    #[serde(flatten)]
    pub decision: Decision,
    /// The result.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The number of ballots for each option, in the options' order.
    pub votes: Vec<usize>,
    /// Every ballot, in the order cast.
    pub ballots: Vec<Ballot>,
    /// The ballots against the option that won.
    pub dissent: Vec<Ballot>,
}

impl NewDecision {
    /// A decision with the default quorum.
    pub fn new(question: impl Into<String>, options: Vec<String>, members: Vec<String>) -> Self {
        Self { question: question.into(), options, members, quorum: None }
    }
}

impl Store {
    /// Files a decision, or finds this repository's open one on the same question.
    ///
    /// The flag is true for the one caller that filed it.
    pub fn open_decision(&self, new: &NewDecision) -> Result<(Decision, bool)> {
        let question = line::checked("question", &new.question, line::TEXT)?;
        let (options, members) =
            (list("option", &new.options, 2)?, list("member", &new.members, 1)?);
        let size = members.len() as u32;
        let quorum = new.quorum.unwrap_or(size / 2 + 1);
        if !(1..=size).contains(&quorum) {
            return invalid(format!("with {size} members the quorum is from 1 to {size}"));
        }
        self.write(|| {
            let Some(open) =
                self.open_decisions()?.into_iter().find(|d| same(&d.question, &question))
            else {
                self.execute(
                    "INSERT INTO decisions (pack, question, options, members, quorum, opened) \
                     VALUES (?, ?, ?, ?, ?, ?)",
                    params![
                        self.ensure_local_pack()?,
                        question,
                        json(&options),
                        json(&members),
                        quorum,
                        Date::today()
                    ],
                )?;
                return Ok((self.decision(self.db.last_insert_rowid())?, true));
            };
            let offered = |option: &String| open.options.iter().any(|known| same(known, option));
            if options.len() != open.options.len() || !options.iter().all(offered) {
                let (id, options) = (open.id, open.options.join(", "));
                return invalid(format!(
                    "decision {id} is open on this question with other options ({options}); \
                     use it, close it or reword the question"
                ));
            }
            Ok((open, false))
        })
    }

    /// A decision of any repository, since a member may work from another folder.
    pub fn decision(&self, id: i64) -> Result<Decision> {
        let sql = "SELECT question, options, members, quorum, opened, closed, \
                   (SELECT json_group_array(member) FROM ballots WHERE decision = ?1) \
                   FROM decisions WHERE id = ?1";
        let mut found = self.rows(sql, [id], |row| {
            let (members, voted): (Vec<String>, Vec<String>) =
                (json_column(row, 2)?, json_column(row, 6)?);
            Ok(Decision {
                id,
                question: row.get(0)?,
                options: json_column(row, 1)?,
                missing: members.iter().filter(|name| !voted.contains(name)).cloned().collect(),
                members,
                quorum: row.get(3)?,
                opened: row.get(4)?,
                closed: row.get(5)?,
            })
        })?;
        found.pop().ok_or(Error::NotFound { kind: "decision", id })
    }

    /// This repository's decisions that still take ballots.
    pub fn open_decisions(&self) -> Result<Vec<Decision>> {
        let sql = "SELECT id FROM decisions WHERE pack = ? AND NOT closed ORDER BY id";
        let ids = self.rows(sql, [self.local_pack()?], |row| row.get(0))?;
        ids.into_iter().map(|id| self.decision(id)).collect()
    }

    /// Casts a member's one ballot. The last ballot closes the decision.
    pub fn vote(&self, id: i64, member: &str, choice: &str, reason: &str) -> Result<Decision> {
        let reason = line::checked("reason", reason, 4 * line::TEXT)?;
        self.write(|| {
            let decision = self.decision(id)?;
            let member = pick("member", &decision.members, member)?;
            let choice = pick("option", &decision.options, choice)?;
            if !decision.missing.contains(member) {
                return invalid(format!(
                    "{member} has voted on decision {id}, and a ballot is final"
                ));
            }
            if decision.closed {
                return invalid(format!("decision {id} is closed; open a new one"));
            }
            self.execute(
                "INSERT INTO ballots VALUES (?, ?, ?, ?)",
                params![id, member, choice, reason],
            )?;
            let sql = "UPDATE decisions SET closed = ? WHERE id = ?";
            self.execute(sql, params![decision.missing.len() == 1, id])?;
            self.decision(id)
        })
    }

    /// Ends the voting, whoever is missing, and gives the count.
    pub fn close_decision(&self, id: i64) -> Result<Tally> {
        self.write(|| self.execute("UPDATE decisions SET closed = 1 WHERE id = ?", [id]))?;
        self.tally(id, None)
    }

    /// The count, for anyone once the decision is closed and before that for a `member` who voted.
    pub fn tally(&self, id: i64, member: Option<&str>) -> Result<Tally> {
        let _snapshot = self.db.unchecked_transaction()?;
        let decision = self.decision(id)?;
        let sql = "SELECT member, choice, reason FROM ballots WHERE decision = ? ORDER BY rowid";
        let ballots = self.rows(sql, [id], |row| {
            Ok(Ballot { member: row.get(0)?, choice: row.get(1)?, reason: row.get(2)? })
        })?;
        let voted = |name| ballots.iter().any(|ballot| same(&ballot.member, name));
        if !decision.closed && !member.is_some_and(voted) {
            return Err(Error::Sealed { id, missing: decision.missing });
        }
        Ok(Tally::count(decision, ballots))
    }
}

impl Tally {
    fn count(decision: Decision, ballots: Vec<Ballot>) -> Self {
        let votes_for =
            |option: &String| ballots.iter().filter(|ballot| ballot.choice == *option).count();
        let votes: Vec<usize> = decision.options.iter().map(votes_for).collect();
        let most = votes.iter().max();
        let mut leaders = decision.options.iter().zip(&votes).filter(|&(_, n)| Some(n) == most);
        let (outcome, dissent) = match (leaders.next(), leaders.next()) {
            _ if !decision.closed => (Outcome::Open, Vec::new()),
            _ if ballots.len() < decision.quorum as usize => (Outcome::NoQuorum, Vec::new()),
            (Some((winner, _)), None) => {
                let against = ballots.iter().filter(|ballot| ballot.choice != *winner);
                (Outcome::Decided(winner.clone()), against.cloned().collect())
            }
            _ => (Outcome::Tie, Vec::new()),
        };
        Self { decision, outcome, votes, ballots, dissent }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Decision { id, question, options, missing, quorum, .. } = &self.decision;
        writeln!(f, "Decision {id}: {question}")?;
        match &self.outcome {
            Outcome::Decided(choice) => write!(f, "Decided: {choice}")?,
            Outcome::Open => write!(f, "No decision yet: the voting is open")?,
            Outcome::Tie => write!(f, "No decision: a tie")?,
            Outcome::NoQuorum => {
                write!(f, "No decision: {} of the {quorum} ballots needed", self.ballots.len())?;
            }
        }
        for (option, votes) in options.iter().zip(&self.votes) {
            write!(f, "\n{votes:>3}  {option}")?;
            for ballot in self.ballots.iter().filter(|ballot| ballot.choice == *option) {
                let dissent = if self.dissent.contains(ballot) { " (dissent)" } else { "" };
                write!(f, "\n       {}{dissent}: {}", ballot.member, ballot.reason)?;
            }
        }
        if !missing.is_empty() {
            write!(f, "\nMissing: {}", missing.join(", "))?;
        }
        Ok(())
    }
}

fn list(what: &str, entries: &[String], fewest: usize) -> Result<Vec<String>> {
    if !(fewest..=MOST_ENTRIES).contains(&entries.len()) {
        return invalid(format!("a decision has from {fewest} to {MOST_ENTRIES} {what}s"));
    }
    let mut list: Vec<String> = Vec::new();
    for entry in entries {
        let entry = line::checked(what, entry, line::LABEL)?;
        if list.iter().any(|earlier| same(earlier, &entry)) {
            return invalid(format!("the {what} {entry:?} is given twice"));
        }
        list.push(entry);
    }
    Ok(list)
}

fn pick<'a>(what: &str, known: &'a [String], given: &str) -> Result<&'a String> {
    known.iter().find(|entry| same(entry, given)).ok_or_else(|| {
        Error::Invalid(format!("{given:?} is no {what} of this decision; it has {known:?}"))
    })
}

fn same(a: &str, b: &str) -> bool {
    a.to_lowercase().split_whitespace().eq(b.to_lowercase().split_whitespace())
}
