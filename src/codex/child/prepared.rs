//! Children forked ahead of their question, which then has only to be injected.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::fork::{self, Fork};
use crate::codex::connection::{Client, connection_lost};
use crate::codex::parent::{FileVersions, read_thread};
use crate::side::{ChildSpec, Result};

/// Each child holds its parent's history in Codex's memory, and on some versions its own MCP processes.
const CAPACITY: usize = 4;
const LIFETIME: Duration = Duration::from_secs(60);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct PreparedChildren(Arc<Spares>);

type Spares = Mutex<VecDeque<Spare>>;

struct Spare {
    spec: ChildSpec,
    client: Arc<Client>,
    expires: Instant,
    ready: Shared<BoxFuture<'static, Result<Arc<Ready>>>>,
    _sweeper: AbortOnDropHandle<()>,
}

struct Ready {
    fork: Mutex<Option<Fork>>,
    /// The parent's rollout, which holds its history and settings, and the files that configure Codex.
    versions: FileVersions,
}

impl PreparedChildren {
    /// Sees to it that a current child for `spec` is ready.
    pub async fn prepare(&self, client: Arc<Client>, spec: ChildSpec) -> Result<()> {
        let ready = {
            let mut spares = self.0.lock();
            spares.retain(Spare::is_current);
            if let Some(spare) = spares.iter().find(|spare| spare.suits(&client, &spec)) {
                spare.ready.clone()
            } else {
                if spares.len() == CAPACITY {
                    spares.pop_front();
                }
                let ready = fork_ahead(client.clone(), spec.clone()).boxed().shared();
                let _sweeper =
                    AbortOnDropHandle::new(tokio::spawn(release_when_stale(Arc::downgrade(&self.0), spec.clone())));
                spares.push_back(Spare {
                    spec,
                    client,
                    expires: Instant::now() + LIFETIME,
                    ready: ready.clone(),
                    _sweeper,
                });
                ready
            }
        };
        // A task drives the fork, so that it is made even if this caller does not wait.
        tokio::spawn(ready).await.map_err(|_| connection_lost())?.map(drop)
    }

    /// The child prepared for `spec`, if nothing that it inherited has changed since.
    pub async fn take(&self, client: &Arc<Client>, spec: &ChildSpec) -> Option<Fork> {
        let spare = {
            let mut spares = self.0.lock();
            let index = spares.iter().position(|spare| spare.suits(client, spec))?;
            spares.remove(index)?
        };
        let ready = spare.ready.clone().await.ok()?;
        let fork = ready.fork.lock().take();
        fork.filter(|_| spare.is_current())
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Spare {
    fn suits(&self, client: &Arc<Client>, spec: &ChildSpec) -> bool {
        self.spec == *spec && Arc::ptr_eq(&self.client, client)
    }

    fn is_current(&self) -> bool {
        let unchanged = match self.ready.peek() {
            Some(ready) => ready.as_ref().is_ok_and(|ready| ready.versions.are_current()),
            None => true,
        };
        unchanged && Instant::now() < self.expires && !self.client.router.is_closed()
    }
}

/// Releases the child for `spec` once it is stale, without waiting for a question.
async fn release_when_stale(spares: Weak<Spares>, spec: ChildSpec) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(spares) = spares.upgrade() else { return };
        spares.lock().retain(|spare| spare.spec != spec || spare.is_current());
    }
}

async fn fork_ahead(client: Arc<Client>, spec: ChildSpec) -> Result<Arc<Ready>> {
    let thread = read_thread(&client, &spec.thread_id.as_str().into()).await?;
    // Of a Codex on another machine, we could not tell when a child has gone stale.
    let Some(rollout) = thread.path.clone().filter(|path| path.exists()) else {
        return Ok(Arc::new(Ready { fork: Mutex::new(None), versions: FileVersions::default() }));
    };
    // Noted first, so that a change during the fork counts as one after it.
    let mut versions = FileVersions::of(config_files(&client.home, &thread.cwd).chain([rollout]));
    let fork = fork::fork_for_question(&client, thread, &spec).await?;
    versions.add(config_files(&client.home, &fork.plan.required.cwd).chain(fork.sources.iter().cloned()));
    Ok(Arc::new(Ready { fork: Mutex::new(Some(fork)), versions }))
}

/// Where Codex looks for config, hooks, rules and instructions.
fn config_files<'a>(home: &'a Path, cwd: &'a Path) -> impl Iterator<Item = PathBuf> {
    const NAMES: [&str; 6] =
        ["config.toml", "hooks.json", "requirements.toml", "managed_config.toml", "rules", "rules/default.rules"];
    let folders = [home.to_owned(), "/etc/codex".into()].into_iter().chain(cwd.ancestors().map(|up| up.join(".codex")));
    // Only a missing folder is watched itself: Codex's home changes all the time.
    let files = folders.flat_map(|folder| match folder.is_dir() {
        true => NAMES.map(|name| folder.join(name)).to_vec(),
        false => vec![folder],
    });
    files.chain(cwd.ancestors().chain([home]).map(|folder| folder.join("AGENTS.md")))
}
