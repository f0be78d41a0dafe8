//! A run that goes on by itself, while its caller watches it or does something else.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use longrein_core::{Event, InvocationId, Provider, Request, Verdict};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;

use crate::{Dispatcher, fresh_id};

/// A run on a task of its own, and the [`Stream`](futures_core::Stream) of its events.
///
/// Events wait in memory until they are taken. Dropping the handle kills the worker.
#[derive(Debug)]
#[must_use = "dropping the handle kills the worker"]
pub struct Handle {
    id: InvocationId,
    events: mpsc::UnboundedReceiver<Event>,
    cancel: Arc<Notify>,
    task: JoinSet<Verdict>,
}

impl Dispatcher {
    /// Starts a run. Call it inside a Tokio runtime.
    pub fn start(&self, provider: Arc<dyn Provider>, mut request: Request) -> Handle {
        let id = request.id.get_or_insert_with(fresh_id).clone();
        let (sender, events) = mpsc::unbounded_channel();
        let (dispatcher, cancel) = (self.clone(), Arc::new(Notify::new()));
        let cancelled = Arc::clone(&cancel).notified_owned();
        let mut task = JoinSet::new();
        task.spawn(async move {
            // Sending fails once the caller waits only for the verdict.
            let observe = |event: &Event| drop(sender.send(event.clone()));
            dispatcher.run_with(&*provider, request, observe, cancelled).await
        });
        Handle { id, events, cancel, task }
    }
}

impl Handle {
    /// Names the run and its record.
    pub fn id(&self) -> &InvocationId {
        &self.id
    }

    /// The next event, or `None` once the run is over.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Ends the worker. Unless the run is over, its verdict is `interrupted`.
    pub fn cancel(&self) {
        self.cancel.notify_one();
    }

    /// Waits for the run to end.
    ///
    /// # Panics
    ///
    /// If the run's task panicked, or its runtime was shut down.
    pub async fn verdict(mut self) -> Verdict {
        drop(self.events);
        match self.task.join_next().await.expect("`start` spawned one task") {
            Ok(verdict) => verdict,
            Err(cause) => std::panic::resume_unwind(cause.into_panic()),
        }
    }
}

impl futures_core::Stream for Handle {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context)
    }
}
