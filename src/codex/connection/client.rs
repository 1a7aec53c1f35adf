//! One connection to a Codex app-server, which carries many questions.
//!
//! jsonrpsee keeps the ids, the correlation and the timeouts. It would die on Codex's notifications and on any stray
//! line, so the [`Router`] reads first and hands it only the replies to calls that we made.

use std::future::Future;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures_util::{SinkExt, StreamExt};
use jsonrpsee::core::client::{self as rpc, ClientT, ReceivedMessage, TransportReceiverT, TransportSenderT};
use jsonrpsee::core::traits::ToRpcParams;
use semver::Version;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::call_error::{CallError, OVERLOADED};
use super::router::Router;
use super::transport::{INSTALL, Reach, Transport};
use crate::codex::protocol::{Account, Call, Capabilities, ClientInfo, Initialize, MUTED, ReadAccount};
use crate::side::{Error, Result, excerpt};

const OLDEST: Version = Version::new(0, 154, 0);
/// The first version known to have prediction mode, and to keep a turn's input out of its log.
const MODERN: Version = Version::new(0, 177, 0);
/// Long, because forking a large thread is slow. A question has a timeout of its own.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const LOGIN_PATIENCE: Duration = Duration::from_millis(500);
const EXIT_GRACE: Duration = Duration::from_millis(500);

pub struct Client {
    rpc: rpc::Client,
    pub router: Arc<Router>,
    pub reach: Reach,
    pub name: String,
    pub version: Version,
    pub home: PathBuf,
    logged_in: AtomicBool,
    tasks: Tasks,
    _hang_up: DropGuard,
}

/// The background work of all connections, which closing waits for.
#[derive(Clone, Default)]
pub struct Background {
    /// Forks under way and children being released.
    pub children: TaskTracker,
    pub connections: TaskTracker,
    pub hang_up: CancellationToken,
}

struct Tasks {
    tracker: TaskTracker,
    runtime: Handle,
}

impl Client {
    pub async fn connect(transport: Transport, background: &Background) -> Result<Self> {
        let (reach, name) = (transport.reach, transport.name.clone());
        let (outgoing, to_write) = mpsc::unbounded_channel();
        let (replies, to_correlate) = mpsc::unbounded_channel();
        let (stderr, last_words) = oneshot::channel();
        let router = Arc::new(Router::new(outgoing, reach));
        let hang_up = background.hang_up.child_token();
        background.connections.spawn(pump(transport, router.clone(), to_write, replies, hang_up.clone(), stderr));

        let mut client = Self {
            rpc: rpc::ClientBuilder::default()
                .request_timeout(CALL_TIMEOUT)
                .build_with_tokio(Calls(router.clone()), Replies(to_correlate)),
            router,
            reach,
            name,
            version: OLDEST,
            home: PathBuf::new(),
            logged_in: AtomicBool::new(false),
            tasks: Tasks { tracker: background.children.clone(), runtime: Handle::current() },
            _hang_up: hang_up.drop_guard(),
        };
        let hello = Initialize {
            client_info: ClientInfo { name: "btw", version: env!("CARGO_PKG_VERSION") },
            capabilities: Capabilities { experimental_api: true, opt_out_notification_methods: MUTED },
        };
        let server = match client.call(hello).await {
            Err(CallError::Closed { .. }) => {
                let said = last_words.await.unwrap_or_default();
                return Err(Error::unavailable(format!(
                    "Codex (`{}`) quit as it started: {}. Mend that, or get Codex {OLDEST} or newer with `{INSTALL}`.",
                    client.name,
                    if said.is_empty() { "it gave no reason".into() } else { excerpt(&said, 600) },
                )));
            }
            reply => reply?,
        };
        client.version = supported_version(&server.user_agent)?;
        client.home = server.codex_home;
        client.router.send(json!({ "method": "initialized" }).to_string());
        tracing::debug!(server = client.name, version = %client.version, "connected to Codex");
        Ok(client)
    }

    /// Makes `call`, and again a few times if Codex is overloaded, in which case it did nothing.
    pub async fn call<C: Call>(&self, call: C) -> std::result::Result<C::Reply, CallError> {
        let method = C::METHOD;
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(40)).with_max_times(5).with_jitter();
        let started = std::time::Instant::now();
        let reply = (|| self.rpc.request(method, Params(&call)))
            .retry(backoff)
            .when(|error| matches!(error, rpc::Error::Call(refusal) if refusal.code() == OVERLOADED))
            .await;
        tracing::debug!(step = method, micros = started.elapsed().as_micros(), ok = reply.is_ok());
        reply.map_err(|error| match error {
            rpc::Error::Call(refusal) => {
                CallError::Refused { method, code: refusal.code(), message: excerpt(refusal.message(), 600) }
            }
            rpc::Error::ParseError(_) | rpc::Error::RequestTimeout => {
                CallError::Unusable { method, cause: excerpt(&error.to_string(), 200) }
            }
            _ => CallError::Closed { method },
        })
    }

    /// Fails if Codex's default provider needs a login and has none, rather than wait out its retries on HTTP 401.
    pub async fn check_login(&self) -> Result<()> {
        if !self.logged_in.load(Ordering::Relaxed) {
            // "Logged out" comes at once. With a ChatGPT login this call may go to the network, and prove nothing.
            let state = tokio::time::timeout(LOGIN_PATIENCE, self.call(ReadAccount {})).await;
            if matches!(state, Ok(Ok(Account { account: None, requires_openai_auth: true }))) {
                return Err(Error::unavailable("Codex is not logged in. Run `codex login`, then ask again."));
            }
            self.logged_in.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn is_modern(&self) -> bool {
        self.version >= MODERN
    }

    /// Runs `work` to its end even if its starter gives up. Callable from a `Drop` on any thread.
    pub fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.tasks.tracker.spawn_on(work, &self.tasks.runtime)
    }
}

/// The version in a user agent such as `btw/0.177.4 (Debian; x86_64)`.
fn supported_version(user_agent: &str) -> Result<Version> {
    let named = user_agent.split_once('/').and_then(|(_, rest)| rest.split_whitespace().next());
    match named.and_then(|text| Version::parse(text).ok()) {
        // A build from source says 0.0.0. What is safe on the oldest Codex is safe on any.
        Some(version) if version >= OLDEST || version == Version::new(0, 0, 0) => Ok(version),
        _ => Err(Error::unavailable(format!(
            "Codex {} is too old: btw needs {OLDEST} or newer. Update it with `{INSTALL}`.",
            named.unwrap_or("of an unknown version"),
        ))),
    }
}

/// Moves messages both ways until either side hangs up. Reading never waits for writing, or a full pipe would
/// deadlock us with a Codex that is itself blocked on writing.
async fn pump(
    transport: Transport,
    router: Arc<Router>,
    mut to_write: mpsc::UnboundedReceiver<String>,
    replies: mpsc::UnboundedSender<String>,
    hang_up: CancellationToken,
    stderr: oneshot::Sender<String>,
) {
    let Transport { mut incoming, mut outgoing, process, .. } = transport;
    let read = async {
        while let Some(line) = incoming.next().await {
            if let Some(reply) = router.dispatch(line) {
                replies.send(reply).ok();
            }
            // One read can hold thousands of lines, and questions should get theirs meanwhile.
            tokio::task::consume_budget().await;
        }
    };
    let write = async {
        while let Some(message) = to_write.recv().await
            && outgoing.send(message).await.is_ok()
        {}
        // Codex has closed its input. What it wrote before that is still worth reading.
        tokio::time::sleep(EXIT_GRACE).await;
    };
    tokio::select! {
        () = read => {}
        () = write => {}
        () = hang_up.cancelled() => {}
    }
    router.close();
    drop((incoming, outgoing, replies));
    if let Some(process) = process {
        stderr.send(process.finish(EXIT_GRACE).await.stderr).ok();
    }
}

struct Params<'a, T>(&'a T);

impl<T: Serialize> ToRpcParams for Params<'_, T> {
    fn to_rpc_params(self) -> serde_json::Result<Option<Box<RawValue>>> {
        serde_json::value::to_raw_value(self.0).map(Some)
    }
}

struct Calls(Arc<Router>);

impl TransportSenderT for Calls {
    type Error = io::Error;

    async fn send(&mut self, call: String) -> io::Result<()> {
        self.0.send_call(call)
    }
}

struct Replies(mpsc::UnboundedReceiver<String>);

impl TransportReceiverT for Replies {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        self.0.recv().await.map(ReceivedMessage::Text).ok_or_else(|| io::ErrorKind::BrokenPipe.into())
    }
}
