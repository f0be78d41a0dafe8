//! The store as MCP tools over standard input and output.
//!
//! The caller is a model. So no tool forgets a claim, writes or removes a rule, or ends a vote, and
//! a count is shown only once its decision is closed, because a model can give any member's name.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use longrein_settings::Places;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result, invalid};
use crate::{Date, Decision, NewClaim, NewDecision, Scope, Store};

/// Serves one client until it closes standard input. Work is recorded under `name`.
///
/// This starts a runtime of its own, so call it from outside one.
pub fn serve_mcp(places: &Places, folder: &Path, name: &str) -> Result<()> {
    let server =
        Server { places: places.clone(), folder: folder.to_owned(), name: name.to_owned() };
    let failed = |cause: &dyn Display| Error::Invalid(format!("the MCP session failed: {cause}"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| failed(&cause))?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|cause| failed(&cause)),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(failed(&cause)),
        }
    });
    // A read of standard input cannot be cancelled, and would hold up an ordinary shutdown.
    runtime.shutdown_background();
    served
}

struct Server {
    places: Places,
    folder: PathBuf,
    name: String,
}

/// The text for the model; `Err` marks it as a failed call.
type Reply = Result<String, String>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words that the claim may hold.
    query: String,
    /// The most claims to return: 10 by default, and at most 50.
    limit: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remember {
    /// One fact in a sentence or two, with the words that someone would use to ask about it.
    text: String,
    /// Where it was learnt: a file, a command or a person.
    source: Option<String>,
    /// `repo` by default inside a repository; `user` for what holds everywhere.
    scope: Option<Scope>,
    /// True for a lasting lesson, which is also offered when a command fails.
    #[serde(default)]
    standing: bool,
    /// The id of the claim that this one corrects.
    supersedes: Option<i64>,
    /// When to check it again: a day like 2027-03-01 or a span like 30d.
    review: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OpenWork {
    /// What is to be done.
    title: String,
    /// False to leave it for someone else. True by default.
    take: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ById {
    id: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoteWork {
    id: i64,
    /// What was done or found.
    note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CloseWork {
    id: i64,
    /// How it ended.
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListWork {
    /// True to list closed items too.
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OpenPanel {
    question: String,
    /// Two or more answers to choose from.
    options: Vec<String>,
    /// The names of those who vote.
    members: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Vote {
    /// The decision.
    id: i64,
    /// Your own name on the panel.
    member: String,
    /// One of the decision's options.
    choice: String,
    reason: String,
}

#[tool_router]
impl Server {
    /// Search the facts remembered for this user and this repository.
    #[tool(annotations(read_only_hint = true))]
    fn search(&self, Parameters(Search { query, limit }): Parameters<Search>) -> Reply {
        let limit = usize::from(limit.unwrap_or(10).clamp(1, 50));
        self.list("No claim matches.", |store| store.search(&query, limit))
    }

    /// Remember one short fact for later conversations. Never store a secret.
    #[tool(annotations(destructive_hint = false))]
    fn remember(&self, Parameters(given): Parameters<Remember>) -> Reply {
        self.answer(|store| {
            // Whoever reads the claim later should know that a model wrote it.
            let source =
                given.source.map_or("a model".to_owned(), |from| format!("a model, from {from}"));
            let mut claim = NewClaim::new(given.text, source);
            claim.scope = given.scope;
            claim.standing = given.standing;
            claim.supersedes = given.supersedes;
            claim.review = given.review.as_deref().map(Date::on_or_in).transpose()?;
            match store.add(claim) {
                Err(Error::CarriesRule(id)) => invalid(format!(
                    "claim {id} carries a guard rule; only the user can replace it"
                )),
                added => Ok(format!("Remembered {}", added?)),
            }
        })
    }

    /// Open a work item and take it for this conversation.
    #[tool(annotations(destructive_hint = false))]
    fn work_open(&self, Parameters(OpenWork { title, take }): Parameters<OpenWork>) -> Reply {
        self.answer(|store| store.open_work(&title, take.unwrap_or(true), &self.name))
    }

    /// Take an open work item for this conversation.
    #[tool(annotations(destructive_hint = false))]
    fn work_take(&self, Parameters(ById { id }): Parameters<ById>) -> Reply {
        self.answer(|store| store.take_work(id, &self.name))
    }

    /// Record progress on a work item.
    #[tool(annotations(destructive_hint = false))]
    fn work_note(&self, Parameters(NoteWork { id, note }): Parameters<NoteWork>) -> Reply {
        self.answer(|store| store.note_work(id, &note, &self.name))
    }

    /// Close a work item that is done.
    #[tool(annotations(destructive_hint = false))]
    fn work_close(&self, Parameters(CloseWork { id, note }): Parameters<CloseWork>) -> Reply {
        self.answer(|store| store.close_work(id, note.as_deref(), &self.name))
    }

    /// List this repository's work items with their notes.
    #[tool(annotations(read_only_hint = true))]
    fn work_list(&self, Parameters(ListWork { all }): Parameters<ListWork>) -> Reply {
        self.list("No work items.", |store| store.work_items(all))
    }

    /// File a decision for a panel to vote on, or find the open one on the same question.
    #[tool(annotations(destructive_hint = false))]
    fn panel_open(&self, Parameters(given): Parameters<OpenPanel>) -> Reply {
        let new = NewDecision::new(given.question, given.options, given.members);
        self.answer(|store| Ok(describe(&store.open_decision(&new)?.0)))
    }

    /// Cast your one ballot on a decision. It cannot be changed.
    #[tool(annotations(destructive_hint = false))]
    fn panel_vote(
        &self,
        Parameters(Vote { id, member, choice, reason }): Parameters<Vote>,
    ) -> Reply {
        self.answer(|store| {
            store.vote(id, &member, &choice, &reason)?;
            Ok(format!("Your ballot on decision {id} is recorded."))
        })
    }

    /// Show a decision's options and who is still to vote, or once it is closed the count.
    #[tool(annotations(read_only_hint = true))]
    fn panel_consensus(&self, Parameters(ById { id }): Parameters<ById>) -> Reply {
        self.answer(|store| match store.tally(id, None) {
            Err(Error::Sealed { .. }) => Ok(describe(&store.decision(id)?)),
            tally => Ok(tally?.to_string()),
        })
    }
}

#[tool_handler(
    name = "longrein",
    instructions = "Facts remembered across conversations, work items, and ballots for panels."
)]
impl ServerHandler for Server {
    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // Gemini adds this to every tool's arguments for its own scheduler, and passes it on.
        if let Some(arguments) = &mut request.arguments {
            arguments.remove("wait_for_previous");
        }
        Self::tool_router().call(ToolCallContext::new(self, request, context)).await
    }
}

impl Server {
    /// Each call opens the store anew, so a long-lived server notices a migration or a restore.
    fn answer<T: Display>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Reply {
        let done = Store::open(&self.places, &self.folder).and_then(|store| call(&store));
        done.map(|value| value.to_string()).map_err(|error| error.to_string())
    }

    fn list<T: Display>(&self, none: &str, call: impl FnOnce(&Store) -> Result<Vec<T>>) -> Reply {
        let found = Store::open_existing(&self.places, &self.folder)
            .and_then(|store| store.as_ref().map_or(Ok(Vec::new()), call))
            .map_err(|error| error.to_string())?;
        let lines: Vec<String> = found.iter().map(T::to_string).collect();
        Ok(if lines.is_empty() { none.to_owned() } else { lines.join("\n") })
    }
}

fn describe(Decision { id, question, options, missing, .. }: &Decision) -> String {
    format!(
        "Decision {id} is open and its ballots are sealed: {question}\nOptions: {options:?}\n\
         Still to vote: {}",
        missing.join(", ")
    )
}
