//! The Codex runtime, as the rest of the crate uses it.

use std::path::Path;

use futures_util::Stream;

use super::link::Link;
use super::prepared::Shelf;
use super::{CodexOptions, History, Kept, Login, Server, Thread, fork, history, keep, parent, threads, turn};
use crate::side::{ChildSpec, Error, Exchange, Question, Reporter, Result};

pub(crate) struct Codex {
    link: Link,
    shelf: Shelf,
}

impl Codex {
    pub fn new(options: CodexOptions) -> Self {
        Self { link: Link::new(options), shelf: Shelf::default() }
    }

    /// Find the parent, fork and check a child, ask it. Leaving this function in any way releases the child.
    pub async fn ask(&self, question: &Question, reporter: &mut Reporter) -> Result<()> {
        let spec = question.child_spec()?;
        let client = self.link.client().await?;
        let fork = match self.shelf.take(&client, &spec).await {
            Some(prepared) => prepared,
            None => fork::side_child(&client, parent::read_thread(&client, &spec.thread_id).await?, &spec).await?,
        };
        turn::run(fork, question, &self.link.options, reporter).await
    }

    pub async fn prepare(&self, spec: ChildSpec) -> Result<()> {
        self.shelf.prepare(self.link.client().await?, spec).await
    }

    pub async fn keep(&self, spec: &ChildSpec, exchanges: &[Exchange]) -> Result<Kept> {
        keep::keep(&self.link.client().await?, spec, exchanges).await
    }

    pub async fn threads(&self, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
        let client = self.link.client().await?;
        match folder {
            Some(folder) => threads::near(&client, folder, self.link.options.path_variable("HOME"), limit).await,
            None => threads::list(&client, None, limit).await,
        }
    }

    pub async fn latest_thread(&self, folder: &Path) -> Result<Thread> {
        let none = || Error::no_thread(format!("There is no Codex thread in {} yet", folder.display()));
        let latest = self.threads(Some(folder), 1).await?.into_iter().next().ok_or_else(none)?;
        if threads::is_left_behind(&*self.link.client().await?, &latest).await? {
            let cause =
                format!("The newest Codex thread here has had no turn yet (the one before it is {})", latest.id);
            return Err(Error::no_thread(cause));
        }
        Ok(latest)
    }

    pub async fn history(&self, thread: &str, cursor: Option<&str>, limit: u32) -> Result<History> {
        history::page(&*self.link.client().await?, thread, cursor, limit).await
    }

    pub async fn changes(&self, thread: &str) -> Result<impl Stream<Item = ()> + Send + use<>> {
        history::changes(&*self.link.client().await?, thread).await
    }

    pub async fn login(&self, login: Login) -> Result<()> {
        self.link.set_login(login)?;
        self.link.client().await.map(drop)
    }

    pub async fn server(&self) -> Result<Server> {
        self.link.server().await
    }

    pub async fn close(&self) {
        self.shelf.clear();
        self.link.close().await;
    }
}
