//! `longrein panel`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use longrein_memory::{Decision, Error, NewDecision, Outcome, Store};
use longrein_panel::{Attempt, PanelConfig, Personas, Sitting, refuse_members, subagent_brief};
use longrein_settings::Places;
use serde_json::json;

use crate::console::{show, show_json, table, tell};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// File a decision, or find the open one on the same question
    Open(Open),
    /// Print the brief for a member that casts its own ballot
    Brief {
        /// The member
        persona: String,
        /// The decision
        id: i64,
    },
    /// Cast a member's one ballot
    Vote(Vote),
    /// Run the members that have not voted as headless workers, and count
    Run(Box<super::run::Run>),
    /// Show the tally, the dissent and who is missing; exit 0 only for a decision
    Consensus(Consensus),
    /// List this repository's open decisions
    List,
    /// List the personas
    Personas,
}

#[derive(clap::Args)]
pub(crate) struct Open {
    /// What is to be decided
    question: String,
    /// One of the answers; give at least two
    #[arg(long = "option", value_name = "TEXT", required = true, allow_hyphen_values = true)]
    options: Vec<String>,
    /// A persona that votes; repeatable [default: maintainer, operator and skeptic]
    #[arg(long = "member", value_name = "PERSONA")]
    members: Vec<String>,
    /// The fewest ballots that can decide [default: more than half of the members]
    #[arg(long, value_name = "N")]
    quorum: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Vote {
    /// The decision
    id: i64,
    /// Who votes
    #[arg(long, value_name = "PERSONA")]
    member: String,
    /// One of the decision's options
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    choice: String,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
}

#[derive(clap::Args)]
pub(crate) struct Consensus {
    /// The decision
    id: i64,
    /// Look at an open decision as this member, who has voted
    #[arg(long, value_name = "PERSONA")]
    member: Option<String>,
    /// First wait for members that are running
    #[arg(long)]
    wait: bool,
    /// End the voting, whoever is missing
    #[arg(long)]
    close: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let places = Places::from_env()?;
        match self {
            Self::Open(open) => open.run(&places)?,
            Self::Brief { persona, id } => {
                let decision = store(&places)?.decision(id)?;
                show(subagent_brief(Personas::load(&places)?.get(&persona)?, &decision)?)?;
            }
            Self::Vote(Vote { id, member, choice, reason }) => {
                store(&places)?.vote(id, &member, &choice, &reason)?;
                show(format_args!("The ballot of {member} on decision {id} is recorded."))?;
            }
            Self::Run(run) => return run.run(&places),
            Self::Consensus(consensus) => return consensus.run(&places),
            Self::List => {
                let store = Store::open_existing(&places, &here()?)?;
                let open = store.map_or(Ok(Vec::new()), |store| store.open_decisions())?;
                open.iter().try_for_each(|decision| show(describe(decision)))?;
                if open.is_empty() {
                    tell("no decision is open");
                }
            }
            Self::Personas => {
                let personas = Personas::load(&places)?;
                let rows = personas.iter().map(|it| [it.name.clone(), it.description.clone()]);
                show(table(&rows.collect::<Vec<_>>()))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Open {
    fn run(self, places: &Places) -> anyhow::Result<()> {
        refuse_members()?;
        let (folder, personas) = (here()?, Personas::load(places)?);
        let names = match self.members.is_empty() {
            true => PanelConfig::load(places, None, &folder)?.member_names(),
            false => self.members,
        };
        let members = names.iter().map(|name| Ok(personas.get(name)?.name.clone()));
        let members = members.collect::<anyhow::Result<_>>()?;
        let mut new = NewDecision::new(self.question, self.options, members);
        new.quorum = self.quorum;
        let (decision, filed) = Store::open(places, &folder)?.open_decision(&new)?;
        if !filed {
            tell("this question is open already, and keeps its members and quorum");
        }
        Ok(match self.json {
            true => show_json(&json!({"version": 1, "filed": filed, "decision": decision})),
            false => show(describe(&decision)),
        }?)
    }
}

impl Consensus {
    fn run(self, places: &Places) -> anyhow::Result<ExitCode> {
        let store = store(places)?;
        if self.wait {
            Sitting::wait(places, self.id)?;
        }
        if self.close {
            refuse_members()?;
            store.close_decision(self.id)?;
        }
        Sitting::report(places, self.id)
            .lines()
            .for_each(|line| tell(line.trim_start_matches("longrein: ")));
        count(&store, self.id, self.member.as_deref(), &[], self.json)
    }
}

/// Prints what `member`, or anyone, may see of a decision.
pub(super) fn count(
    store: &Store,
    id: i64,
    member: Option<&str>,
    attempts: &[Attempt],
    json: bool,
) -> anyhow::Result<ExitCode> {
    let (mut fields, text, decided) = match store.tally(id, member) {
        Ok(tally) => {
            let decided = matches!(tally.outcome, Outcome::Decided(_));
            (json!(tally), tally.to_string(), decided)
        }
        Err(Error::Sealed { .. }) => {
            let decision = store.decision(id)?;
            let mut fields = json!(decision);
            fields["outcome"] = json!("sealed");
            let text = format!(
                "{}\nNo decision yet. The ballots are sealed until all have voted, or until \
                 `longrein panel consensus {id} --close`.",
                describe(&decision)
            );
            (fields, text, false)
        }
        Err(other) => return Err(other.into()),
    };
    fields["version"] = json!(1);
    if !attempts.is_empty() {
        fields["attempts"] = json!(attempts);
    }
    if json { show_json(&fields) } else { show(text) }?;
    Ok(if decided { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(decision: &Decision) -> String {
    let Decision { id, question, options, missing, .. } = decision;
    let options: String = options.iter().map(|option| format!("  - {option}\n")).collect();
    format!("Decision {id}: {question}\n{options}Missing: {}", missing.join(", "))
}

pub(super) fn here() -> anyhow::Result<PathBuf> {
    std::env::current_dir().context("cannot find the current folder")
}

pub(super) fn store(places: &Places) -> anyhow::Result<Store> {
    Store::open_existing(places, &here()?)?.context("no decision is filed; start with `panel open`")
}
