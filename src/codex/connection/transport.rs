//! A pipe of JSON messages to a Codex app-server: stdio to one that we start, or a WebSocket.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::pin::Pin;

use futures_util::stream::BoxStream;
use futures_util::{Sink, SinkExt, StreamExt, future, sink, stream};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio::process::Command;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::bytes::{Buf, Bytes};

use super::options::{CodexOptions, Connect};
use crate::lines::{self, Line};
use crate::process::{self, Process};
use crate::side::{Error, Result, limits};

pub const INSTALL: &str = "npm install -g @openai/codex@latest";
/// Codex takes frames of up to 16 MiB, so a longer message goes in several.
const FRAME: usize = 8 * limits::MIB;

/// Whose server it is, and where.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// We started it, and nobody else is connected.
    Own,
    /// Others use it too, on this machine.
    Local,
    /// Others use it too, and its files may be out of our sight.
    Remote,
}

pub struct Transport {
    pub incoming: BoxStream<'static, Line>,
    pub outgoing: Pin<Box<dyn Sink<String, Error = io::Error> + Send>>,
    pub process: Option<Process>,
    /// A second handle on the socket of a shared server.
    pub socket: Option<OwnedFd>,
    /// The server's environment, if it can be seen.
    pub env: Option<Vec<(OsString, OsString)>>,
    pub reach: Reach,
    /// The program or address, for messages.
    pub name: String,
}

impl Transport {
    /// `program` is awaited only if a server has to be started. Only such a server can be given `args`.
    pub async fn open(options: &CodexOptions, program: impl Future<Output = PathBuf>, args: &[String]) -> Result<Self> {
        let unreachable = |address: &dyn std::fmt::Display, error: tungstenite::Error| {
            let remedy = match &error {
                tungstenite::Error::Http(_) => "Set BTW_CODEX_TOKEN to that server's token.",
                _ => "Start `codex app-server --listen` there, or leave out --connect.",
            };
            Error::unavailable(format!("Cannot reach Codex at {address}: {error}. {remedy}"))
        };
        match &options.connect {
            Connect::Unix(path) => Self::unix(path).await.map_err(|error| unreachable(&path.display(), error)),
            Connect::WebSocket(url) => {
                Self::tcp(url, options.token.as_deref()).await.map_err(|error| unreachable(url, error))
            }
            Connect::Auto if args.is_empty() => match Self::daemon(options).await {
                Some(daemon) => Ok(daemon),
                None => Self::spawn(options, &program.await, args),
            },
            Connect::Auto | Connect::Stdio => Self::spawn(options, &program.await, args),
        }
    }

    async fn daemon(options: &CodexOptions) -> Option<Self> {
        let patience = std::time::Duration::from_secs(2);
        tokio::time::timeout(patience, Self::unix(&options.daemon_socket()?)).await.ok()?.ok()
    }

    fn spawn(options: &CodexOptions, program: &Path, args: &[String]) -> Result<Self> {
        let mut command = Command::new(program);
        command.env_clear().envs(options.env.iter().cloned());
        command.arg("app-server").args(args).args(["-c", "thread_unload_delay_secs=0"]);
        let name = program.display().to_string();
        let (process, stdin, stdout) = Process::spawn(command).map_err(|error| {
            Error::unavailable(format!(
                "Cannot start Codex as `{name}`: {error}. Install it with `{INSTALL}`, \
                 or name it with --codex or BTW_CODEX."
            ))
        })?;
        // No buffer of its own, which would stay as large as the largest message.
        let outgoing = sink::unfold(stdin, |mut stdin, message: String| async move {
            stdin.write_all_buf(&mut message.as_bytes().chain(&b"\n"[..])).await.map(|()| stdin)
        });
        Ok(Self {
            incoming: lines::read(stdout, limits::LINE).boxed(),
            outgoing: Box::pin(outgoing),
            process: Some(process),
            socket: None,
            env: Some(options.env.clone()),
            reach: Reach::Own,
            name,
        })
    }

    async fn unix(path: &Path) -> tungstenite::Result<Self> {
        // The daemon's path is a link to one that is short enough for a socket's address.
        let stream = UnixStream::connect(path.canonicalize()?).await?;
        let (handle, server) = (stream.as_fd().try_clone_to_owned()?, stream.peer_cred()?.pid());
        let (socket, _) = tokio_tungstenite::client_async_with_config("ws://localhost/", stream, limited()).await?;
        let env = server.and_then(|pid| process::describe(u32::try_from(pid).ok()?)).map(|server| server.env);
        Ok(Self { env, ..Self::websocket(socket, handle, Reach::Local, format!("unix://{}", path.display())) })
    }

    async fn tcp(url: &str, token: Option<&str>) -> tungstenite::Result<Self> {
        let mut request = url.into_client_request()?;
        if let Some(token) = token {
            request.headers_mut().insert("authorization", format!("Bearer {}", token.trim()).parse()?);
        }
        let (socket, _) = tokio_tungstenite::connect_async_with_config(request, limited(), true).await?;
        let handle = TcpStream::as_fd(socket.get_ref().get_ref()).try_clone_to_owned()?;
        Ok(Self::websocket(socket, handle, Reach::Remote, url.to_owned()))
    }

    fn websocket<S>(socket: WebSocketStream<S>, handle: OwnedFd, reach: Reach, name: String) -> Self
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let (sink, stream) = socket.split();
        let incoming = stream.take_while(|message| future::ready(message.is_ok())).filter_map(|message| {
            future::ready(message.ok().filter(Message::is_text).map(|message| Line::Whole(message.into_data())))
        });
        let outgoing = sink.sink_map_err(io::Error::other).with_flat_map(|text| stream::iter(frames(text).map(Ok)));
        Self {
            incoming: incoming.boxed(),
            outgoing: Box::pin(outgoing),
            process: None,
            socket: Some(handle),
            env: None,
            reach,
            name,
        }
    }
}

fn frames(text: String) -> impl Iterator<Item = Message> {
    let bytes = Bytes::from(text);
    (0..bytes.len()).step_by(FRAME).map(move |start| {
        let end = bytes.len().min(start + FRAME);
        let kind = if start == 0 { Data::Text } else { Data::Continue };
        Message::Frame(Frame::message(bytes.slice(start..end), OpCode::Data(kind), end == bytes.len()))
    })
}

fn limited() -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default().read_buffer_size(16 << 10);
    Some(config.max_message_size(Some(limits::LINE)).max_frame_size(Some(limits::LINE)))
}
