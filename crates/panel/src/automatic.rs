//! A hook's part in panels: open one when a prompt asks which answer is right, and hold the model
//! to it. Nothing here waits for a member.

use std::path::Path;
use std::process::Command;

use longrein_core::one_line;
use longrein_memory::{Conversation, NewDecision, Outcome, Store};
use longrein_settings::Places;

use crate::error::{Error, Result, invalid};
use crate::question::{names, options_in, picks, question_of};
use crate::{PanelConfig, Personas, Sitting, brief, refuse_members};

const KEPT: &str = "panel";

/// A longer prompt is a document, not a question.
const MAX_PROMPT_BYTES: usize = 64 << 10;

/// Opens a panel if `prompt` calls for one, and tells the model. Doing it twice opens one panel.
///
/// `join` gives the conversation once there is a store. `run` gives the command that runs a
/// decision's members, and that begins with [`Sitting::inherit`]. An error is a panel that could
/// not start; the model has then been told to go on without one.
pub fn prompted(
    (places, workspace): (&Places, &Path),
    config: &PanelConfig,
    prompt: &str,
    join: impl Fn() -> Option<Conversation>,
    run: impl FnOnce(i64) -> std::io::Result<Command>,
) -> Result<()> {
    let wanted = config.automatic == Some(true)
        && prompt.len() <= MAX_PROMPT_BYTES
        && refuse_members().is_ok()
        && !prompt.contains(brief::OPENING);
    let Some(options) = wanted.then(|| options_in(prompt)).flatten() else { return Ok(()) };
    let store = Store::open(places, workspace)?;
    let Some(talk) = join() else { return Ok(()) };
    if options.is_empty() {
        return Ok(talk.tell(
            "The user wants questions of this kind put to a panel, but the prompt lists no \
             options. Once you know them, run `longrein panel open 'QUESTION' --option 'ONE' \
             --option 'OTHER'`, then `longrein panel run ID`, and report its result.",
        )?);
    }
    let start = || {
        let (members, personas) = (config.member_names(), Personas::load(places)?);
        for member in &members {
            config.seat(&personas.get(member)?.name)?;
        }
        let id =
            store.open_decision(&NewDecision::new(question_of(prompt), options, members))?.0.id;
        if let Some(sitting) = Sitting::begin(places, id)? {
            let started = run(id).and_then(|run| sitting.hand_over(run, (places, id), prompt));
            started.map_err(|cause| Error::Invalid(cause.to_string()))?;
        }
        Ok::<_, Error>(id)
    };
    match start() {
        Ok(id) => {
            talk.keep(KEPT, &id.to_string())?;
            Ok(talk.tell(&wait_for(id))?)
        }
        Err(cause) => {
            let problem = format!("A panel could not start: {}", one_line(&cause.to_string(), 200));
            talk.tell(&format!("{problem}. Answer by yourself, and tell the user this."))?;
            invalid(format!("a panel could not start: {cause}"))
        }
    }
}

/// The reason to block a turn that picks an answer with no ballot behind it, once for each prompt.
///
/// `message` ends the turn, where the CLI passes it. An error is a panel that came to nothing.
pub fn stopping(
    (places, workspace): (&Places, &Path),
    talk: &Conversation,
    message: Option<&str>,
) -> Result<Option<String>> {
    let Some(id) = talk.take(KEPT)?.and_then(|id| id.parse().ok()) else { return Ok(None) };
    // In this order, a panel that ends just now is seen as closed and not as dead.
    let under_way = Sitting::is_under_way(places, id);
    let store = Store::open(places, workspace)?;
    let decision = store.decision(id)?;
    if !decision.closed && under_way {
        let picked = message.is_none_or(|message| picks(message, &decision.options));
        return Ok(picked.then(|| format!("No ballot backs your answer yet. {}", wait_for(id))));
    }
    if !decision.closed || decision.missing == decision.members {
        return invalid(format!(
            "the panel on decision {id} gave no result: {}",
            Sitting::report(places, id)
        ));
    }
    // On a CLI that passes notes only with a tool's result, the model may never have heard of it.
    let tally = store.tally(id, None)?;
    let unbacked = message.is_some_and(|message| {
        let named = |option: &String| names(message, option);
        matches!(&tally.outcome, Outcome::Decided(choice) if !named(choice))
            && decision.options.iter().any(named)
    });
    Ok(unbacked.then(|| {
        format!(
            "The panel decided otherwise. Run `longrein panel consensus {id}`, and report its \
             result and any dissent."
        )
    }))
}

fn wait_for(id: i64) -> String {
    format!(
        "A panel is voting on the user's question, as decision {id}. Do not pick an answer \
         yourself, and do not go to another machine for one. Run `longrein panel consensus {id} \
         --wait`, and report its result and any dissent. If it gives no decision, say so."
    )
}
