//! A stand-in on loopback for a gateway, a cloud's endpoint and a proxy. It notes the head of each
//! request, and hands those for a model to the scripted one.

use std::io;
use std::sync::{Arc, Mutex};

use longrein::core::{Rehearsing, Wire};
use longrein_rehearsal::Model;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

const NO_MODELS: &str = r#"{"data":[]}"#;

pub(crate) struct StandIn {
    pub(crate) url: String,
    heads: Arc<Mutex<Vec<String>>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl StandIn {
    pub(crate) fn start(script: &str, rehearsing: Rehearsing, workspace: &std::path::Path) -> Self {
        let runtime: Runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let start = async { Model::start(script.parse().unwrap(), &rehearsing, workspace, None) };
        let model = runtime.block_on(start).unwrap();
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let noted = Arc::clone(&heads);
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client, model.url(), rehearsing.wire, Arc::clone(&noted)));
            }
        });
        std::thread::spawn(move || runtime.block_on(stopped));
        Self { url, heads, _stop: stop }
    }

    /// The heads of the requests so far, in lower case.
    pub(crate) fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

async fn serve(
    client: TcpStream,
    model: String,
    wire: Wire,
    heads: Arc<Mutex<Vec<String>>>,
) -> io::Result<()> {
    let mut client = BufReader::new(client);
    loop {
        let mut head = String::new();
        while client.read_line(&mut head).await? > 2 {}
        heads.lock().unwrap().push(head.to_lowercase());
        let target = head.split(' ').nth(1).unwrap_or_default();
        if head.starts_with("CONNECT") && target.ends_with(":80") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            continue;
        }
        let Some(path) = models_path(wire, target) else {
            let (status, body) =
                if target.ends_with("/models") { (200, NO_MODELS) } else { (400, "{}") };
            let length = body.len();
            let reply = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            );
            client.write_all(reply.as_bytes()).await?;
            client.shutdown().await?;
            return tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop);
        };
        let mut model = TcpStream::connect(model.trim_start_matches("http://")).await?;
        let headers = head.split_once("\r\n").unwrap_or_default().1;
        model
            .write_all(format!("POST {path} HTTP/1.1\r\nconnection: close\r\n{headers}").as_bytes())
            .await?;
        let (from_model, mut to_model) = model.split();
        let (mut from_client, mut to_client) = tokio::io::split(client);
        let reply = async {
            let (mut from_model, mut status) = (BufReader::new(from_model), String::new());
            from_model.read_line(&mut status).await?;
            to_client.write_all(format!("{status}connection: close\r\n").as_bytes()).await?;
            tokio::io::copy(&mut from_model, &mut to_client).await?;
            to_client.shutdown().await
        };
        return tokio::try_join!(reply, tokio::io::copy(&mut from_client, &mut to_model)).map(drop);
    }
}

/// Where the scripted model takes the request for `target`, if that is for a model.
fn models_path(wire: Wire, target: &str) -> Option<String> {
    let path = target.split('?').next()?;
    let (ends, own): (&[&str], _) = match wire {
        Wire::Messages => (&["/messages", ":streamRawPredict"], "/v1/messages"),
        Wire::Responses => (&["/responses"], "/v1/responses"),
        Wire::ChatCompletions => (&["/chat/completions"], "/v1/chat/completions"),
        _ => return Some(format!("/v1beta/models/{}", path.rsplit_once("/models/")?.1)),
    };
    ends.iter().any(|end| path.ends_with(end)).then(|| own.to_owned())
}
