//! `longrein memory`.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::Context;
use longrein_memory::{
    Claim, Date, Filter, Level, NewClaim, RuleConfig, RuleRemoval, Scope, own_name,
};

use super::{Here, print, print_or};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Remember a fact; the same text again renews it
    Add(Box<Add>),
    /// Find claims by their words, best first
    Search {
        /// What to look for
        #[arg(required = true)]
        words: Vec<String>,
        /// The most claims to show
        #[arg(long, default_value_t = 10, value_name = "N")]
        limit: usize,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// List your claims and this repository's
    List {
        /// Only this pack
        #[arg(long)]
        scope: Option<Pack>,
        /// Only claims that are due for review
        #[arg(long)]
        due: bool,
        /// Superseded claims too
        #[arg(long)]
        all: bool,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Delete claims
    Forget {
        /// The ids that `memory list` shows
        #[arg(required = true, value_name = "ID")]
        ids: Vec<i64>,
        #[command(flatten)]
        removal: Removal,
    },
    /// Print your claims and this repository's as JSON lines
    Export {
        /// Only this pack
        #[arg(long)]
        scope: Option<Pack>,
    },
    /// Add the claims of an export, all or none
    Import {
        /// JSON lines, or - for standard input
        #[arg(default_value = "-")]
        file: PathBuf,
        /// Put every claim in this pack
        #[arg(long)]
        scope: Option<Pack>,
        #[command(flatten)]
        removal: Removal,
    },
}

#[derive(clap::Args)]
pub(crate) struct Add {
    /// One fact, in at most 1000 bytes
    text: String,
    /// Where it was learnt [default: your name]
    #[arg(long)]
    source: Option<String>,
    /// When it was learnt, as YYYY-MM-DD [default: today]
    #[arg(long)]
    date: Option<Date>,
    /// Whose pack [default: repo inside a repository, else user]
    #[arg(long)]
    scope: Option<Pack>,
    /// A lasting lesson, also offered when a tool fails
    #[arg(long)]
    standing: bool,
    /// The claim that this one replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<i64>,
    /// When it falls due for review: a day (2027-03-01) or a span (30d)
    #[arg(long, value_name = "WHEN", value_parser = Date::on_or_in)]
    review: Option<Date>,
    /// Print the claim as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rule: Rule,
    #[command(flatten)]
    removal: Removal,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Guard rule (repeatable; the claim is its reason)")]
struct Rule {
    /// Deny a command, such as "terraform destroy"
    #[arg(long, value_name = "COMMAND")]
    deny: Vec<String>,
    /// Deny reading these files
    #[arg(long, value_name = "GLOB")]
    deny_read: Vec<String>,
    /// Deny changing these files
    #[arg(long, value_name = "GLOB")]
    deny_write: Vec<String>,
    /// Ask before a command
    #[arg(long, value_name = "COMMAND")]
    ask: Vec<String>,
    /// Ask before reading these files
    #[arg(long, value_name = "GLOB")]
    ask_read: Vec<String>,
    /// Ask before changing these files
    #[arg(long, value_name = "GLOB")]
    ask_write: Vec<String>,
    /// A command that the rule must match
    #[arg(long, value_name = "COMMAND")]
    example: Vec<String>,
    /// A command that the rule must leave alone
    #[arg(long, value_name = "COMMAND")]
    counter_example: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct Removal {
    /// Go ahead even if a claim's guard rule is removed or changed
    #[arg(long)]
    drop_rule: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Pack {
    User,
    #[value(alias = "repository")]
    Repo,
}

impl Command {
    pub(super) fn run(self, here: &Here) -> anyhow::Result<()> {
        match self {
            Self::Add(add) => {
                let json = add.json;
                let claim = add.into_claim()?;
                print([show(&here.store()?.add(claim)?, json)])
            }
            Self::Search { words, limit, json } => {
                let claims = here.read(|store| store.search(&words.join(" "), limit))?;
                print_or("No claim matches.", claims.iter().map(|c| show(c, json)).collect())
            }
            Self::List { scope, due, all, json } => {
                let mut filter = Filter::default();
                (filter.scope, filter.due, filter.history) = (scope.map(Scope::from), due, all);
                let claims = here.read(|store| store.claims(filter))?;
                print_or("No claims.", claims.iter().map(|c| show(c, json)).collect())
            }
            Self::Forget { ids, removal } => {
                let claims = here.existing_store()?.forget(&ids, removal.into())?;
                print(claims.iter().map(|claim| format!("Forgot {claim}")))
            }
            Self::Export { scope } => {
                print(here.read(|store| store.export(scope.map(Scope::from)))?.lines())
            }
            Self::Import { file, scope, removal } => {
                let name = || format!("nothing was imported from {}", file.display());
                let input: Box<dyn Read> = match file.to_str() {
                    Some("-") => Box::new(io::stdin()),
                    _ => Box::new(File::open(&file).with_context(name)?),
                };
                let done = here.store()?.import(input, scope.map(Scope::from), removal.into());
                let done = done.with_context(name)?;
                let (added, known, rules) = (done.added, done.known, done.rules);
                print([format!(
                    "Added: {added}. Already known: {known}. With a guard rule: {rules}."
                )])
            }
        }
    }
}

impl Add {
    fn into_claim(self) -> anyhow::Result<NewClaim> {
        let mut claim = NewClaim::new(self.text, self.source.unwrap_or_else(own_name));
        claim.date = self.date.unwrap_or(claim.date);
        claim.scope = self.scope.map(Scope::from);
        claim.standing = self.standing;
        claim.supersedes = self.supersedes;
        claim.review = self.review;
        claim.rule = self.rule.into_config()?;
        claim.rule_removal = self.removal.into();
        Ok(claim)
    }
}

impl Rule {
    fn into_config(self) -> anyhow::Result<Option<RuleConfig>> {
        let denied = [self.deny, self.deny_read, self.deny_write];
        let asked = [self.ask, self.ask_read, self.ask_write];
        let given = |lists: &[Vec<String>]| lists.iter().any(|list| !list.is_empty());
        let (level, targets) = match (given(&denied), given(&asked)) {
            (true, true) => anyhow::bail!("a claim either denies or asks; add two claims"),
            (false, true) => (Level::Ask, asked),
            (false, false) if self.example.is_empty() && self.counter_example.is_empty() => {
                return Ok(None);
            }
            (false, false) => anyhow::bail!("an example needs a rule; add --deny or --ask"),
            (true, false) => (Level::Deny, denied),
        };
        let mut rule = RuleConfig::new("", level, "");
        [rule.commands, rule.reads, rule.writes] = targets;
        (rule.examples, rule.counter_examples) = (self.example, self.counter_example);
        Ok(Some(rule))
    }
}

impl From<Pack> for Scope {
    fn from(pack: Pack) -> Self {
        match pack {
            Pack::User => Self::User,
            Pack::Repo => Self::Repo,
        }
    }
}

impl From<Removal> for RuleRemoval {
    fn from(removal: Removal) -> Self {
        if removal.drop_rule { Self::Allow } else { Self::Refuse }
    }
}

fn show(claim: &Claim, json: bool) -> String {
    if json {
        return claim.to_json();
    }
    let marks = [
        Some(if claim.scope == Scope::User { "user" } else { "repo" }.to_owned()),
        claim.standing.then(|| "standing".to_owned()),
        claim.rule.as_ref().map(|rule| format!("{} rule", rule.level.name())),
        claim.review.as_ref().map(|day| format!("review {day}")),
        claim.supersedes.map(|id| format!("supersedes {id}")),
        claim.superseded.then(|| "superseded".to_owned()),
        (claim.uses > 0).then(|| format!("used {}", claim.uses)),
    ];
    format!("{claim} [{}]", marks.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
