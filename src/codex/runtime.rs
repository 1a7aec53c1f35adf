//! The Codex runtime, as the rest of the crate uses it.

use std::path::Path;

use futures_util::Stream;

use super::child::{self, Kept, PreparedChildren};
use super::connection::{CodexOptions, Connector, Server};
use super::parent;
use super::protocol::Login;
use super::threads::{History, Thread, choose, history, list};
use crate::side::{ChildSpec, Error, Exchange, Question, Reporter, Result};

pub(crate) struct Codex {
    connector: Connector,
    prepared: PreparedChildren,
}

impl Codex {
    pub fn new(options: CodexOptions) -> Self {
        Self { connector: Connector::new(options), prepared: PreparedChildren::default() }
    }

    /// Find the parent, fork and check a child, ask it. Leaving this function in any way releases the child.
    pub async fn ask(&self, spec: &ChildSpec, question: &Question, reporter: &mut Reporter) -> Result<()> {
        let client = self.connector.client().await?;
        let fork = match self.prepared.take(&client, spec).await {
            Some(prepared) => prepared,
            None => {
                child::fork_for_question(
                    &client,
                    parent::read_thread(&client, &spec.thread_id.as_str().into()).await?,
                    &spec,
                )
                .await?
            }
        };
        child::run_turn(fork, question, &self.connector.options, reporter).await
    }

    pub async fn prepare(&self, spec: ChildSpec) -> Result<()> {
        self.prepared.prepare(self.connector.client().await?, spec).await
    }

    pub async fn keep(&self, spec: &ChildSpec, exchanges: &[Exchange]) -> Result<Kept> {
        child::keep(&self.connector.client().await?, spec, exchanges).await
    }

    pub async fn threads(&self, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
        let client = self.connector.client().await?;
        match folder {
            Some(folder) => list::near(&client, folder, self.connector.options.path_variable("HOME"), limit).await,
            None => list::list(&client, None, limit).await,
        }
    }

    pub async fn latest_thread(&self, folder: &Path) -> Result<Thread> {
        let none = || Error::no_thread(format!("There is no Codex thread in {} yet", folder.display()));
        let latest = self.threads(Some(folder), 1).await?.into_iter().next().ok_or_else(none)?;
        if choose::is_left_behind(&*self.connector.client().await?, &latest).await? {
            let cause =
                format!("The newest Codex thread here has had no turn yet (the one before it is {})", latest.id);
            return Err(Error::no_thread(cause));
        }
        Ok(latest)
    }

    pub async fn history(&self, thread: &str, cursor: Option<&str>, limit: u32) -> Result<History> {
        history::page(&*self.connector.client().await?, &thread.into(), cursor, limit).await
    }

    pub async fn changes(&self, thread: &str) -> Result<impl Stream<Item = ()> + Send + use<>> {
        history::changes(&*self.connector.client().await?, &thread.into()).await
    }

    pub async fn login(&self, login: Login) -> Result<()> {
        self.connector.set_login(login)?;
        self.connector.client().await.map(drop)
    }

    pub async fn server(&self) -> Result<Server> {
        self.connector.server().await
    }

    pub async fn close(&self) {
        self.prepared.clear();
        self.connector.close().await;
    }
}
