//! Just enough HTTP/1.1. A server library would not let a response break off on purpose.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_BODY_BYTES: u64 = 64 << 20;

pub(crate) struct Request {
    pub(crate) method: String,
    /// Without the query, which may hold a key.
    pub(crate) path: String,
    pub(crate) body: Vec<u8>,
    pub(crate) keep_alive: bool,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) content_type: &'static str,
    pub(crate) retry_after_seconds: Option<u64>,
    pub(crate) chunks: Vec<String>,
    pub(crate) ending: Ending,
}

/// What follows the last chunk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The mark that the body is whole.
    Complete,
    /// A closed connection.
    Drop,
    /// Nothing, until the client gives up.
    Stall,
}

/// Why no request could be read.
pub(crate) enum Unreadable {
    Closed,
    Rejected { status: u16, cause: &'static str },
}

const MALFORMED: Unreadable = Unreadable::Rejected { status: 400, cause: "this is not HTTP/1.1" };
const LONG_HEAD: Unreadable =
    Unreadable::Rejected { status: 431, cause: "the headers are over 64 KiB" };
const LONG_BODY: Unreadable =
    Unreadable::Rejected { status: 413, cause: "the request is over 64 MiB" };

impl From<io::Error> for Unreadable {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

pub(crate) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub(crate) fn new(stream: TcpStream) -> Self {
        // Only speed rests on it: each event is a small write.
        let _ = stream.set_nodelay(true);
        Self(BufReader::new(stream))
    }

    pub(crate) async fn read(&mut self) -> Result<Request, Unreadable> {
        let head = self.read_to_blank_line().await?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut parsed = httparse::Request::new(&mut headers);
        if !parsed.parse(&head).is_ok_and(|status| status.is_complete()) {
            return Err(MALFORMED);
        }
        let header = |name: &str| {
            let found = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| String::from_utf8_lossy(header.value).to_ascii_lowercase())
        };

        if header("expect").is_some_and(|value| value == "100-continue") {
            self.0.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await?;
        }
        let mut body = Vec::new();
        if header("transfer-encoding").is_some_and(|value| value == "chunked") {
            self.read_chunks(&mut body).await?;
        } else if let Some(length) = header("content-length") {
            self.read_bytes(length.parse().map_err(|_| MALFORMED)?, &mut body).await?;
        }
        let target = parsed.path.unwrap_or_default();
        Ok(Request {
            method: parsed.method.unwrap_or_default().to_owned(),
            path: target.split_once('?').map_or(target, |(path, _)| path).to_owned(),
            body,
            keep_alive: header("connection").is_none_or(|value| value != "close"),
        })
    }

    /// Appends a line to `head` and tells whether it was blank.
    async fn read_line(&mut self, head: &mut Vec<u8>) -> Result<bool, Unreadable> {
        let start = head.len();
        (&mut self.0).take(MAX_HEAD_BYTES - start as u64).read_until(b'\n', head).await?;
        match &head[start..] {
            line @ [.., b'\n'] => Ok(line.trim_ascii().is_empty()),
            _ if head.len() as u64 == MAX_HEAD_BYTES => Err(LONG_HEAD),
            _ => Err(Unreadable::Closed),
        }
    }

    async fn read_to_blank_line(&mut self) -> Result<Vec<u8>, Unreadable> {
        let mut head = Vec::new();
        while !self.read_line(&mut head).await? {}
        Ok(head)
    }

    async fn read_bytes(&mut self, count: u64, body: &mut Vec<u8>) -> Result<(), Unreadable> {
        if count > MAX_BODY_BYTES - body.len() as u64 {
            return Err(LONG_BODY);
        }
        let read = (&mut self.0).take(count).read_to_end(body).await?;
        if read as u64 == count { Ok(()) } else { Err(Unreadable::Closed) }
    }

    async fn read_chunks(&mut self, body: &mut Vec<u8>) -> Result<(), Unreadable> {
        loop {
            let mut line = Vec::new();
            self.read_line(&mut line).await?;
            match httparse::parse_chunk_size(&line) {
                Ok(httparse::Status::Complete((_, 0))) => {
                    return self.read_to_blank_line().await.map(drop);
                }
                Ok(httparse::Status::Complete((_, size))) => self.read_bytes(size, body).await?,
                _ => return Err(MALFORMED),
            }
            if !self.read_line(&mut line).await? {
                return Err(MALFORMED);
            }
        }
    }

    /// Sends the response, or only its head. Tells whether another request can follow.
    pub(crate) async fn write(&mut self, response: Response, head_only: bool) -> io::Result<bool> {
        let Response { status, content_type, retry_after_seconds, chunks, ending } = response;
        let phrase = if status == 200 { "OK" } else { "Error" };
        let retry = retry_after_seconds.map(|seconds| format!("retry-after: {seconds}\r\n"));
        let head = format!(
            "HTTP/1.1 {status} {phrase}\r\ncontent-type: {content_type}\r\n{}transfer-encoding: chunked\r\n\r\n",
            retry.unwrap_or_default()
        );
        self.0.write_all(head.as_bytes()).await?;
        if head_only {
            return Ok(true);
        }
        // An empty chunk would mark the end.
        for chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
            self.0.write_all(format!("{:x}\r\n{chunk}\r\n", chunk.len()).as_bytes()).await?;
        }
        match ending {
            Ending::Complete => self.0.write_all(b"0\r\n\r\n").await?,
            Ending::Drop => {}
            Ending::Stall => self.drain().await?,
        }
        Ok(ending == Ending::Complete)
    }

    /// Hangs up once the client has. Closing with input unread would reset the connection, and the
    /// client might never see the last response.
    pub(crate) async fn close(mut self) -> io::Result<()> {
        self.0.shutdown().await?;
        self.drain().await
    }

    async fn drain(&mut self) -> io::Result<()> {
        tokio::io::copy_buf(&mut self.0, &mut tokio::io::sink()).await.map(drop)
    }
}
