//! One connection to a Codex app-server, which carries many questions.
//!
//! jsonrpsee keeps the ids, the correlation and the timeouts. It would die on Codex's notifications and on any stray
//! line, so the [`Router`] reads first and hands it only the replies to calls that we made.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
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

use super::call_error::{CallError, is_passing};
use super::pump::pump;
use super::router::Router;
use super::transport::{INSTALL, Reach, Transport};
use super::version::{self, OLDEST};
use crate::codex::protocol::{Account, Call, Capabilities, ClientInfo, Initialize, MUTED, ReadAccount};
use crate::side::{Error, Result, excerpt};

/// Long, because forking a large thread is slow. A question has a timeout of its own.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const LOGIN_PATIENCE: Duration = Duration::from_millis(500);

pub struct Client {
    rpc: rpc::Client,
    pub router: Arc<Router>,
    pub reach: Reach,
    pub name: String,
    pub version: Version,
    pub home: PathBuf,
    /// The server's environment, if it can be seen.
    pub env: Option<Vec<(OsString, OsString)>>,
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
        let (reach, name, env) = (transport.reach, transport.name.clone(), transport.env.clone());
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
            env,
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
        client.version = version::of_user_agent(&server.user_agent)?;
        client.home = server.codex_home;
        client.router.send(json!({ "method": "initialized" }).to_string());
        tracing::debug!(server = client.name, version = %client.version, "connected to Codex");
        Ok(client)
    }

    /// Makes `call`, and again a few times if Codex refuses it for a reason that passes.
    pub async fn call<C: Call>(&self, call: C) -> std::result::Result<C::Reply, CallError> {
        let method = C::METHOD;
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(40)).with_max_times(5).with_jitter();
        let started = std::time::Instant::now();
        let reply = (|| self.rpc.request(method, Params(&call)))
            .retry(backoff)
            .when(|error| matches!(error, rpc::Error::Call(refusal) if is_passing(refusal.code(), refusal.message())))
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

    /// Whether the server's files and processes are on this machine.
    pub fn is_in_sight(&self) -> bool {
        self.reach != Reach::Remote || self.home.is_dir()
    }

    pub fn is_modern(&self) -> bool {
        self.version >= version::MODERN
    }

    /// Runs `work` to its end even if its starter gives up. Callable from a `Drop` on any thread.
    pub fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.tasks.tracker.spawn_on(work, &self.tasks.runtime)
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
