//! Commands and subagents that go on in the background. Their tool call ends when they start, so
//! only `system` lines show that one was never waited for.

use std::collections::BTreeMap;

use longrein_core::{Event, Reason, Terms, one_line};

use super::line::System;

/// More than any real worker has at once; bounds memory on a stream that ends none.
const MAX_OPEN: usize = 256;

#[derive(Default)]
pub(super) struct Tasks(BTreeMap<String, Task>);

struct Task {
    description: String,
    is_command: bool,
}

impl Tasks {
    pub(super) fn follow(&mut self, system: &System) {
        let Some(id) = system.task_id.as_deref().map(|id| one_line(id, 200)) else { return };
        let status = system.patch.as_ref().and_then(|patch| patch.status.as_deref());
        match (system.subtype.as_str(), status) {
            ("task_started", _) if self.0.len() < MAX_OPEN => {
                let description = one_line(system.description.as_deref().unwrap_or(&id), 200);
                let is_command = system.task_type.as_deref() == Some("local_bash");
                self.0.insert(id, Task { description, is_command });
            }
            ("task_notification", _)
            | ("task_updated", Some("completed" | "failed" | "killed" | "stopped")) => {
                self.0.remove(&id);
            }
            _ => {}
        }
    }

    /// Reports the tasks that outlast the answer. Under a preset a command may, as a server does.
    pub(super) fn report(&self, terms: &Terms, events: &mut Vec<Event>) {
        for task in self.0.values() {
            let detail =
                format!("the answer came while this ran in the background: {}", task.description);
            if task.is_command && terms.preset.is_some() {
                events.push(Event::Notice { detail });
            } else {
                events.push(Event::fault(Reason::ToolUnfinished, detail));
            }
        }
    }
}
