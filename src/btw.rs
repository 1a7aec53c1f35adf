//! The library's front door.

use std::path::Path;
use std::sync::Arc;

use futures_util::Stream;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::codex::{Codex, CodexOptions, History, Kept, Login, Outlook, Server};
use crate::side::{Answer, ChildSpec, Error, Exchange, Question, Reporter, Result, Subject, Thread};
use crate::transcript;

/// How a [`Btw`] is set up.
#[derive(Debug, Clone)]
pub struct Options {
    /// Which Codex to use.
    pub codex: CodexOptions,
    /// How many questions run at once.
    pub concurrency: u16,
    /// How many more may wait. Beyond that, a question ends as `busy`.
    pub queue: u16,
}

impl Default for Options {
    fn default() -> Self {
        Self { codex: CodexOptions::default(), concurrency: 32, queue: 256 }
    }
}

/// Answers side questions. Clones share one connection to Codex, which is made when first needed and made again if
/// it dies. Its methods must be called within a tokio runtime.
#[derive(Clone)]
pub struct Btw(Arc<Shared>);

struct Shared {
    codex: Arc<Codex>,
    admitted: Arc<Semaphore>,
    running: Semaphore,
    questions: TaskTracker,
    closing: CancellationToken,
}

impl Btw {
    /// Starts nothing yet.
    pub fn new(options: Options) -> Self {
        Self::with_server_args(options, Vec::new())
    }

    /// `server_args` are options for the `codex app-server` that it starts.
    pub(crate) fn with_server_args(options: Options, server_args: Vec<String>) -> Self {
        let concurrency = usize::from(options.concurrency.max(1));
        let capacity = concurrency + usize::from(options.queue);
        Self(Arc::new(Shared {
            codex: Arc::new(Codex::new(options.codex, server_args)),
            admitted: Arc::new(Semaphore::new(capacity)),
            running: Semaphore::new(concurrency),
            questions: TaskTracker::new(),
            closing: CancellationToken::new(),
        }))
    }

    /// Asks `question`. Every failure arrives as the answer's result.
    pub fn ask(&self, question: Question) -> Answer {
        let cancel = self.0.closing.child_token();
        let (mut reporter, answer) = Reporter::new(&question, cancel.clone());
        let admission = question.subject().and_then(|subject| {
            let busy = |_| Error::busy("side questions");
            Ok((subject, self.0.admitted.clone().try_acquire_owned().map_err(busy)?))
        });
        match admission {
            Err(refusal) => reporter.finish(Err(refusal)),
            Ok((subject, place)) => {
                let shared = self.0.clone();
                self.0.questions.spawn(async move {
                    let ending = tokio::select! {
                        biased;
                        () = cancel.cancelled() => Err(Error::cancelled()),
                        () = tokio::time::sleep(question.timeout()) => Err(Error::timeout(question.timeout())),
                        ending = shared.answer(&subject, &question, &mut reporter) => ending,
                    };
                    drop(place);
                    reporter.finish(ending);
                });
            }
        }
        answer
    }

    /// Forks a child now, so that the next question with the same `spec` starts sooner. Call it when someone begins
    /// to type. For a minute after the last such call, the child follows its parent.
    pub async fn prepare(&self, spec: ChildSpec) -> Result<()> {
        self.0.codex.prepare(spec).await
    }

    /// Turns the side chat `exchanges` into a Codex thread of its own, without asking the model.
    pub async fn keep(&self, spec: &ChildSpec, exchanges: &[Exchange]) -> Result<Kept> {
        self.0.codex.keep(spec, exchanges).await
    }

    /// Up to `limit` threads, live ones first and then the most recently active, each followed by its sub-agents.
    /// With a `folder`: those of its repository and that repository's worktrees, or outside a repository those of the
    /// nearest folder that has any.
    pub async fn threads(&self, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
        self.0.codex.threads(folder, limit.max(1)).await
    }

    /// The working and waiting threads of `folder`'s repository, or of all folders.
    pub async fn live_threads(&self, folder: Option<&Path>) -> Result<Vec<Thread>> {
        self.0.codex.live_threads(folder).await
    }

    /// The thread that a question from `folder` is about by default: a live one if there is one nearby.
    pub async fn latest_thread(&self, folder: &Path) -> Result<Thread> {
        Ok(self.latest_and_live_threads(folder).await?.0)
    }

    /// The [`latest_thread`](Self::latest_thread) and the [`live_threads`](Self::live_threads), for the cost of one.
    pub async fn latest_and_live_threads(&self, folder: &Path) -> Result<(Thread, Vec<Thread>)> {
        self.0.codex.default_and_live(folder).await
    }

    /// The thread that `which` names: its id, a unique start or end of that, or words of its title. Those of
    /// `folder`'s repository are searched first.
    pub async fn find_thread(&self, folder: &Path, which: &str) -> Result<Thread> {
        self.0.codex.find_thread(folder, which).await
    }

    /// Who holds a thread, and whether its child would be exact. It calls no model.
    pub async fn outlook(&self, spec: &ChildSpec) -> Result<Outlook> {
        self.0.codex.outlook(spec).await
    }

    /// The newest messages of a thread, or with a `cursor` older ones. Codex gives at most 100 at a time.
    pub async fn history(&self, thread_id: &str, cursor: Option<&str>, limit: u32) -> Result<History> {
        self.0.codex.history(thread_id, cursor, limit.max(1)).await
    }

    /// Yields whenever a thread's [`history`](Self::history) or state may have changed.
    pub async fn changes(&self, thread_id: &str) -> Result<impl Stream<Item = ()> + Send + use<>> {
        self.0.codex.clone().changes(thread_id).await
    }

    /// Makes later questions use a private Codex that has `login`, in memory only.
    pub async fn login(&self, login: Login) -> Result<()> {
        self.0.codex.login(login).await
    }

    /// Connects to Codex and describes it.
    pub async fn server(&self) -> Result<Server> {
        self.0.codex.server().await
    }

    #[cfg(feature = "openclaw")]
    pub(crate) fn codex(&self) -> &Codex {
        &self.0.codex
    }

    /// Cancels open questions, releases their children, and waits until a Codex that btw started is gone.
    pub async fn close(&self) {
        self.0.closing.cancel();
        self.0.questions.close();
        self.0.questions.wait().await;
        self.0.codex.close().await;
    }
}

impl Shared {
    async fn answer(&self, subject: &Subject, question: &Question, reporter: &mut Reporter) -> Result<()> {
        let _turn = self.running.acquire().await;
        // Boxed, so that a question which waits in the queue takes little memory.
        match subject {
            Subject::Codex(spec) => Box::pin(self.codex.ask(spec, question, reporter)).await,
            Subject::Claude(id, effort) => Box::pin(transcript::ask_claude_fork(id, *effort, question, reporter)).await,
            Subject::Transcript(transcript, answerer, effort) => {
                Box::pin(transcript::ask(answerer, *effort, transcript, question, reporter)).await
            }
        }
    }
}
