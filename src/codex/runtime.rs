//! The Codex runtime, as the rest of the crate uses it.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{Stream, stream};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::child::{self, Kept, PreparedChildren};
use super::connection::{Client, CodexOptions, Connector, Server};
use super::parent::{self, Holder, Ownership};
use super::protocol::{Login, ThreadId};
use super::threads::{History, Watch, choose, history, list};
use crate::project::Project;
use crate::side::{ChildSpec, Error, Exchange, Question, Reporter, Result, Thread};

/// All that is not a question takes turns, so that a question never waits behind much of it.
const CHORES_AT_ONCE: usize = 6;
const CHORES_WAITING: usize = 1_024;
const RETRY_WATCH: Duration = Duration::from_secs(2);

/// What a question about a thread would get.
#[derive(Debug, Clone)]
pub struct Outlook {
    /// Who holds the thread, for people.
    pub owner: String,
    /// `None` if the child would be exact, else what it would lack. An error says why there would be none.
    pub child: Result<Option<String>>,
}

pub(crate) struct Codex {
    connector: Connector,
    prepared: PreparedChildren,
    chores_admitted: Semaphore,
    chores_running: Semaphore,
}

impl Codex {
    pub fn new(options: CodexOptions, server_args: Vec<String>) -> Self {
        Self {
            connector: Connector::new(options, server_args),
            prepared: PreparedChildren::default(),
            chores_admitted: Semaphore::new(CHORES_AT_ONCE + CHORES_WAITING),
            chores_running: Semaphore::new(CHORES_AT_ONCE),
        }
    }

    /// Find the parent, fork and check a child, ask it. Leaving this function in any way releases the child.
    pub async fn ask(&self, spec: &ChildSpec, question: &Question, reporter: &mut Reporter) -> Result<()> {
        let id = ThreadId::from(spec.thread_id.as_str());
        let client = self.client(Some(&id)).await?;
        let asked_at = SystemTime::now();
        let thread = parent::read_thread(&client, &id).await?;
        let fork = async {
            match self.prepared.take(&client, spec, &thread.path.clone().unwrap_or_default()).await {
                Some(prepared) => Ok::<_, Error>(prepared),
                None => Ok((child::fork_for_question(&client, thread.clone(), spec).await?, Vec::new())),
            }
        };
        let main_task = async { Ok(parent::main_task(&client, thread.clone(), asked_at).await) };
        let ((fork, missed), main_task) = tokio::try_join!(fork, main_task)?;
        child::run_turn(fork, &missed, &main_task, question, &self.connector.options, reporter).await
    }

    pub async fn prepare(&self, spec: ChildSpec) -> Result<()> {
        let (client, _turn) = self.chore(Some(&spec.thread_id)).await?;
        self.prepared.prepare(client, spec).await
    }

    pub async fn keep(&self, spec: &ChildSpec, exchanges: &[Exchange]) -> Result<Kept> {
        let (client, _turn) = self.chore(Some(&spec.thread_id)).await?;
        child::keep(&client, spec, exchanges).await
    }

    /// Forks a child and releases it, since only that shows what Codex would grant.
    pub async fn outlook(&self, spec: &ChildSpec) -> Result<Outlook> {
        let (client, _turn) = self.chore(Some(&spec.thread_id)).await?;
        let thread = parent::read_thread(&client, &spec.thread_id.as_str().into()).await?;
        let owner = match Ownership::of(&client, &thread.id).await.holder {
            Holder::Nobody => "no process holds it".into(),
            Holder::Unknown => "its process cannot be seen from here".into(),
            Holder::Owner(owner) => owner.describe(),
        };
        Ok(Outlook { owner, child: child::fork_for_question(&client, thread, spec).await.map(|fork| fork.plan.notice) })
    }

    pub async fn threads(&self, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
        let (client, _turn) = self.chore(None).await?;
        list::list(&client, folder.map(|folder| self.project(folder)).as_ref(), limit as usize).await
    }

    pub async fn live_threads(&self, folder: Option<&Path>) -> Result<Vec<Thread>> {
        let (client, _turn) = self.chore(None).await?;
        Ok(choose::live(&client, folder.map(|folder| self.project(folder)).as_ref()).await)
    }

    pub async fn default_and_live(&self, folder: &Path) -> Result<(Thread, Vec<Thread>)> {
        let (client, _turn) = self.chore(None).await?;
        choose::default_and_live(&client, &self.project(folder), folder).await
    }

    pub async fn find_thread(&self, folder: &Path, which: &str) -> Result<Thread> {
        let (client, _turn) = self.chore(Some(which)).await?;
        choose::by_name(&client, &self.project(folder), which).await
    }

    pub async fn history(&self, thread: &str, cursor: Option<&str>, limit: u32) -> Result<History> {
        let (client, _turn) = self.chore(Some(thread)).await?;
        history::page(&client, &thread.into(), cursor, limit).await
    }

    /// It outlasts a lost connection, and announces the loss as a change.
    pub async fn changes(self: Arc<Self>, thread: &str) -> Result<impl Stream<Item = ()> + Send + use<>> {
        let watch = {
            let (client, _turn) = self.chore(Some(thread)).await?;
            Watch::start(&client, &thread.into()).await?
        };
        Ok(stream::unfold((self, watch), async |(codex, mut watch)| {
            let changed = async { watch.changed(&*codex.client(None).await?).await };
            match changed.await {
                Err(error) if error == Error::cancelled() => return None,
                Err(_) => tokio::time::sleep(RETRY_WATCH).await,
                Ok(()) => {}
            }
            Some(((), (codex, watch)))
        }))
    }

    pub async fn login(&self, login: Login) -> Result<()> {
        self.connector.set_login(login)?;
        self.client(None).await.map(drop)
    }

    pub async fn server(&self) -> Result<Server> {
        Ok(Server::of(&*self.client(None).await?).await)
    }

    pub async fn close(&self) {
        self.prepared.clear();
        self.connector.close().await;
    }

    /// If a Codex has to be started, it is the one that runs `thread`, unless the user named another.
    async fn client(&self, thread: Option<&ThreadId>) -> Result<Arc<Client>> {
        let (options, thread) = (self.connector.options.clone(), thread.cloned());
        let program = async move {
            let running = match options.home().filter(|_| !options.names_program()) {
                Some(home) => parent::running_program(home, thread).await,
                None => None,
            };
            running.unwrap_or_else(|| options.program.clone())
        };
        self.connector.client(program).await
    }

    /// The client, and a turn at using it for something other than a question.
    pub(super) async fn chore(&self, thread: Option<&str>) -> Result<(Arc<Client>, [SemaphorePermit<'_>; 2])> {
        let place = self.chores_admitted.try_acquire().map_err(|_| Error::busy("calls"))?;
        let turn = self.chores_running.acquire().await.map_err(|_| Error::cancelled())?;
        Ok((self.client(thread.map(ThreadId::from).as_ref()).await?, [place, turn]))
    }

    fn project(&self, folder: &Path) -> Project {
        Project::around(folder, self.connector.options.path_variable("HOME").as_deref())
    }
}
