//! The server: takes a CLI's requests, logs them and answers each from the script.

use std::fs::File;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use longrein_core::{Problem, Reason, Rehearsing};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use crate::Script;
use crate::http::{Connection, Request, Response, Unreadable};
use crate::play::Play;
use crate::reply::Reply;
use crate::wire::{Api, Turn};

/// A scripted model that listens on loopback until it is dropped.
pub struct Model {
    address: SocketAddr,
    stage: Arc<Stage>,
    accepting: JoinHandle<()>,
}

impl Model {
    /// Starts to play `script` on a free port of 127.0.0.1.
    ///
    /// Relative paths in the script start at `workspace`. `log` gets a JSON line for each request,
    /// `{"path":…,"errand":…,"body":…}`, with no header or query, where keys travel. A script that
    /// this CLI's tools or API cannot express is refused.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn start(
        script: Script,
        rehearsing: &Rehearsing,
        workspace: &Path,
        log: Option<File>,
    ) -> Result<Self, Problem> {
        let api = Api::of(rehearsing.wire)?;
        let stage = Arc::new(Stage {
            api,
            rehearsing: *rehearsing,
            play: Mutex::new(Play::new(script, rehearsing, api, workspace)?),
            log: log.map(Mutex::new),
            serial: AtomicU64::new(1),
        });
        let (address, listener) = listen().map_err(|cause| {
            let detail = format!("the scripted model cannot listen on 127.0.0.1: {cause}");
            Problem::new(Reason::ServiceError, detail)
        })?;
        let accepting = tokio::spawn(accept(listener, Arc::clone(&stage)));
        Ok(Self { address, stage, accepting })
    }

    /// `http://127.0.0.1:PORT`, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many steps have not been played in full. One that repeats for ever counts until its
    /// first use.
    pub fn steps_left(&self) -> usize {
        lock(&self.stage.play).steps_left()
    }

    /// Follows how far the script has been played.
    pub fn progress(&self) -> Progress {
        Progress(Arc::clone(&self.stage))
    }

    /// Goes on where an earlier model of the same script stopped, which had [`played`](Progress::played)
    /// this much. A script that was played to its end starts again.
    pub fn go_on_from(&self, played: &[u64]) {
        lock(&self.stage.play).go_on_from(played);
        // A conversation must not hold two calls or messages with one id.
        self.stage.serial.fetch_add(played.iter().sum(), Ordering::Relaxed);
    }
}

/// How far a [`Model`] has played its script, for another to go on from there.
#[derive(Clone)]
pub struct Progress(Arc<Stage>);

impl Progress {
    /// How often each step has been played.
    pub fn played(&self) -> Vec<u64> {
        lock(&self.0.play).played()
    }
}

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Progress").field(&self.played()).finish()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").field("address", &self.address).finish_non_exhaustive()
    }
}

fn listen() -> io::Result<(SocketAddr, TcpListener)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    Ok((listener.local_addr()?, TcpListener::from_std(listener)?))
}

async fn accept(listener: TcpListener, stage: Arc<Stage>) {
    // Dropping the set ends every connection, stalled ones too.
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.spawn(converse(Connection::new(stream), Arc::clone(&stage)));
            }
            // Out of descriptors, most likely: wait for one to be freed.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn converse(mut connection: Connection, stage: Arc<Stage>) -> io::Result<()> {
    loop {
        let goes_on = match connection.read().await {
            Ok(request) => {
                let response = stage.answer(&request).await;
                connection.write(response, request.method == "HEAD").await? && request.keep_alive
            }
            Err(Unreadable::Rejected { status, cause }) => {
                connection.write(stage.reject(status, cause), false).await?;
                false
            }
            Err(Unreadable::Closed) => false,
        };
        if !goes_on {
            return connection.close().await;
        }
    }
}

/// What all connections share.
struct Stage {
    api: &'static Api,
    rehearsing: Rehearsing,
    play: Mutex<Play>,
    log: Option<Mutex<File>>,
    serial: AtomicU64,
}

impl Stage {
    async fn answer(&self, request: &Request) -> Response {
        let text = String::from_utf8_lossy(&request.body);
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let asked = (self.api.route)(&request.path, &body).filter(|_| request.method == "POST");
        let errand = asked.is_none() || (self.rehearsing.is_errand)(&text);

        if let Err(cause) = self.record(&request.path, errand, &body) {
            return self.reject(400, &format!("the request log cannot be written: {cause}"));
        }
        let Some(asked) = asked else {
            return self.reject(404, &format!("only POST {} is served", self.api.path));
        };
        if !body.is_object() {
            return self.reject(400, "the body is not a JSON object; send it uncompressed");
        }
        let respond = |reply: &Reply| {
            let turn = Turn {
                reply,
                model: asked.model.unwrap_or(self.rehearsing.model),
                serial: self.serial.fetch_add(1, Ordering::Relaxed),
                request_bytes: request.body.len(),
            };
            self.api.respond(&turn, asked.streamed)
        };
        if errand {
            return respond(&Reply::saying("Rehearsal"));
        }
        let step = lock(&self.play).next(&body);
        match step {
            Ok(step) => {
                if !step.wait.is_zero() {
                    tokio::time::sleep(step.wait).await;
                }
                respond(&step.reply)
            }
            // A status that means "do not try again", so that the run fails now.
            Err(cause) => self.reject(400, &cause),
        }
    }

    fn reject(&self, status: u16, cause: &str) -> Response {
        self.api.reject(status, &format!("longrein rehearsal: {cause}"))
    }

    fn record(&self, path: &str, errand: bool, body: &Value) -> io::Result<()> {
        let Some(log) = &self.log else { return Ok(()) };
        let line = format!("{{\"path\":{},\"errand\":{errand},\"body\":{body}}}\n", json!(path));
        lock(log).write_all(line.as_bytes())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
