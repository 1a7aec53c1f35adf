//! Keeps one connection to Codex: made when first needed, and made again when next needed after it has died.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::call_error::connection_lost;
use super::client::{Background, Client};
use super::options::{CodexOptions, Connect};
use super::transport::{Reach, Transport};
use crate::codex::protocol::Login;
use crate::side::{Error, Result};

/// A Codex that has many old threads to index is slow to start the first time.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A failed start stands for this long, so a flood of questions cannot become a restart loop.
const COOL_DOWN: Duration = Duration::from_secs(1);
const RELEASE_GRACE: Duration = Duration::from_secs(2);
const LOGIN_IN_MEMORY: [&str; 2] = ["-c", "cli_auth_credentials_store=\"ephemeral\""];

/// The Codex that btw is connected to.
#[derive(Debug, Clone)]
pub struct Server {
    /// Its version.
    pub version: String,
    /// The program that btw started, or the address that it joined.
    pub name: String,
    /// Whether others use it too.
    pub shared: bool,
    /// Whether it can call its model provider, or how to mend that.
    pub login: Result<()>,
}

impl Server {
    pub(crate) async fn of(client: &Client) -> Self {
        Self {
            version: client.version.to_string(),
            name: client.name.clone(),
            shared: client.reach != Reach::Own,
            login: client.check_login().await,
        }
    }
}

type Attempt = Shared<BoxFuture<'static, (Result<Arc<Client>>, Instant)>>;

pub struct Connector {
    pub options: Arc<CodexOptions>,
    /// For a server of our own.
    server_args: Vec<String>,
    background: Background,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    login: Option<Login>,
    attempt: Option<Attempt>,
}

impl Connector {
    pub fn new(options: CodexOptions, server_args: Vec<String>) -> Self {
        Self { options: Arc::new(options), server_args, background: Background::default(), state: Mutex::default() }
    }

    /// `program` is awaited only if a server has to be started.
    pub async fn client(&self, program: impl Future<Output = PathBuf> + Send + 'static) -> Result<Arc<Client>> {
        self.attempt(program)?.await.0
    }

    fn attempt(&self, program: impl Future<Output = PathBuf> + Send + 'static) -> Result<Attempt> {
        if self.background.hang_up.is_cancelled() {
            return Err(Error::cancelled());
        }
        let mut state = self.state.lock();
        let usable = state.attempt.take().filter(|attempt| match attempt.clone().now_or_never() {
            Some((Ok(client), _)) => !client.router.is_closed(),
            Some((Err(_), failed)) => failed.elapsed() < COOL_DOWN,
            None => true,
        });
        let attempt = usable.unwrap_or_else(|| {
            // A task of its own, so that a question which gives up does not stall the start for the others.
            let (options, args) = (self.options.clone(), self.server_args.clone());
            let start = connect(options, program, args, state.login.clone(), self.background.clone());
            let start = tokio::spawn(start.map(|client| (client.map(Arc::new), Instant::now())));
            start.map(|ended| ended.unwrap_or_else(|_| (Err(connection_lost()), Instant::now()))).boxed().shared()
        });
        Ok(state.attempt.insert(attempt).clone())
    }

    /// Questions under way finish on the Codex that they have. Later ones get one with this login.
    pub fn set_login(&self, login: Login) -> Result<()> {
        if !matches!(self.options.connect, Connect::Auto | Connect::Stdio) {
            return Err(Error::unavailable(
                "A login would change a shared Codex for all its users. Use `--connect stdio` to hand one over.",
            ));
        }
        let mut state = self.state.lock();
        if state.login.as_ref() != Some(&login) {
            *state = State { login: Some(login), attempt: None };
        }
        Ok(())
    }

    /// Lets children be released, then hangs up and waits until a Codex of our own is gone.
    pub async fn close(&self) {
        let Background { children, connections, hang_up } = &self.background;
        children.close();
        timeout(RELEASE_GRACE, children.wait()).await.ok();
        hang_up.cancel();
        connections.close();
        connections.wait().await;
    }
}

async fn connect(
    options: Arc<CodexOptions>,
    program: impl Future<Output = PathBuf>,
    mut server_args: Vec<String>,
    login: Option<Login>,
    background: Background,
) -> Result<Client> {
    if login.is_some() {
        server_args.extend(LOGIN_IN_MEMORY.map(String::from));
    }
    let start = async {
        let client = Client::connect(Transport::open(&options, program, &server_args).await?, &background).await?;
        if let Some(login) = login {
            client.call(login).await?;
        }
        Ok(client)
    };
    let silent = || Error::unavailable("Codex did not answer within a minute. Check that `codex app-server` runs.");
    timeout(START_TIMEOUT, start).await.map_err(|_| silent())?
}
