//! A bare client for protocols of JSON messages: Codex's, btw's and OpenClaw's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::{Sink, SinkExt, Stream, StreamExt, future};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::Child;
use tokio::sync::{Notify, mpsc};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

/// A message and when it arrived.
#[derive(Debug, Clone)]
pub struct Heard {
    pub at: Instant,
    pub message: Value,
}

/// Keeps every message that it hears until it is taken. Dropping it hangs up.
pub struct Rpc {
    outgoing: mpsc::UnboundedSender<String>,
    inbox: Arc<(Mutex<Vec<Heard>>, Notify)>,
    ids: AtomicU64,
    _pump: AbortOnDropHandle<()>,
}

impl Rpc {
    pub fn stdio(child: &mut Child) -> Self {
        let lines = FramedRead::new(child.stdout.take().unwrap(), LinesCodec::new());
        let lines = lines.filter_map(|line| future::ready(line.ok()));
        Self::new(lines, FramedWrite::new(child.stdin.take().unwrap(), LinesCodec::new()))
    }

    pub fn websocket<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(socket: WebSocketStream<S>) -> Self {
        let (sink, stream) = socket.split();
        let texts = stream.filter_map(|message| future::ready(message.ok().filter(Message::is_text)));
        let sink =
            sink.with(|text: String| future::ok::<_, tokio_tungstenite::tungstenite::Error>(Message::text(text)));
        Self::new(texts.map(|message| message.to_string()), sink)
    }

    fn new(
        mut incoming: impl Stream<Item = String> + Unpin + Send + 'static,
        mut sink: impl Sink<String, Error: Send> + Unpin + Send + 'static,
    ) -> Self {
        let (outgoing, mut to_send) = mpsc::unbounded_channel();
        let inbox = Arc::new((Mutex::new(Vec::new()), Notify::new()));
        let shared = inbox.clone();
        let read = async move {
            while let Some(text) = incoming.next().await {
                let heard = Heard { at: Instant::now(), message: serde_json::from_str(&text).unwrap() };
                shared.0.lock().unwrap().push(heard);
                shared.1.notify_waiters();
            }
        };
        let write = async move {
            while let Some(text) = to_send.recv().await
                && sink.send(text).await.is_ok()
            {}
        };
        let pump = tokio::spawn(async { future::join(read, write).await.0 });
        Self { outgoing, inbox, ids: AtomicU64::new(0), _pump: AbortOnDropHandle::new(pump) }
    }

    pub fn send(&self, message: impl ToString) {
        self.outgoing.send(message.to_string()).ok();
    }

    pub fn next_id(&self) -> String {
        format!("call-{}", self.ids.fetch_add(1, Ordering::Relaxed))
    }

    /// The whole reply to a JSON-RPC call.
    pub async fn try_call(&self, method: &str, params: Value) -> Value {
        let id = self.next_id();
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        self.take(&format!("the reply to {method}"), |message| message["id"] == id).await.message
    }

    /// The result of a JSON-RPC call that must work.
    pub async fn call(&self, method: &str, params: Value) -> Value {
        let mut reply = self.try_call(method, params).await;
        assert!(reply["error"].is_null(), "{method} failed: {reply}");
        reply["result"].take()
    }

    /// Waits for the first message that `matches`, and takes it.
    pub async fn take(&self, what: &str, matches: impl Fn(&Value) -> bool) -> Heard {
        let found = async {
            loop {
                let more = self.inbox.1.notified();
                {
                    let mut heard = self.inbox.0.lock().unwrap();
                    if let Some(index) = heard.iter().position(|heard| matches(&heard.message)) {
                        return heard.remove(index);
                    }
                }
                more.await;
            }
        };
        tokio::time::timeout(crate::PATIENCE, found).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
    }

    /// Takes all messages so far that `matches`.
    pub fn drain(&self, matches: impl Fn(&Value) -> bool) -> Vec<Heard> {
        self.inbox.0.lock().unwrap().extract_if(.., |heard| matches(&heard.message)).collect()
    }
}
