//! `longrein work`.

use longrein_memory::{Conversation, Settings, own_name};
use serde::Serialize;

use super::{Here, print, print_or};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Open a work item in this repository
    Open {
        /// What is to be done
        title: String,
        /// Take it as well
        #[arg(long)]
        take: bool,
        #[command(flatten)]
        step: Step,
    },
    /// Make an open item this conversation's
    Take {
        /// The id that `work list` shows
        id: i64,
        #[command(flatten)]
        step: Step,
    },
    /// Record progress on an item
    Note {
        /// The id that `work list` shows
        id: i64,
        /// What was done or found
        #[arg(allow_hyphen_values = true)]
        text: String,
        #[command(flatten)]
        step: Step,
    },
    /// Close an item
    Close {
        /// The id that `work list` shows
        id: i64,
        /// How it ended
        text: Option<String>,
        #[command(flatten)]
        step: Step,
    },
    /// List this repository's open items with their notes
    List {
        /// Closed items too
        #[arg(long)]
        all: bool,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Step {
    /// Credit this conversation (the CLI's session id); not needed in the model's own shell
    #[arg(long, value_name = "ID", alias = "session")]
    conversation: Option<String>,
    /// Print the item as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

impl Command {
    pub(super) fn run(self, here: &Here) -> anyhow::Result<()> {
        let name = own_name();
        let (receipt, step) = match self {
            Self::Open { title, take, step } => {
                (here.store()?.open_work(&title, take, &name)?, step)
            }
            Self::Take { id, step } => (here.existing_store()?.take_work(id, &name)?, step),
            Self::Note { id, text, step } => {
                (here.existing_store()?.note_work(id, &text, &name)?, step)
            }
            Self::Close { id, text, step } => {
                (here.existing_store()?.close_work(id, text.as_deref(), &name)?, step)
            }
            Self::List { all, json } => {
                let items = here.read(|store| store.work_items(all))?;
                let lines = items.iter().map(|item| show(item, json));
                return print_or("No work items.", lines.collect::<Result<_, _>>()?);
            }
        };
        let join =
            |id: String| Conversation::join(&here.places, &here.folder, &id, Settings::default());
        if let Some(conversation) = step.conversation.and_then(join) {
            conversation.credit(&receipt)?;
        }
        print([show(&receipt, step.json)?])
    }
}

fn show(value: &(impl Serialize + ToString), json: bool) -> serde_json::Result<String> {
    if json {
        serde_json::to_string(&Versioned { version: 1, value })
    } else {
        Ok(value.to_string())
    }
}
