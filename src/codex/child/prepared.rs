//! Children forked ahead of their question, which then has only to be injected.
//!
//! While the parent only adds to its history, such a child stays good: what it has missed goes in with the question.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::fork::{self, Fork};
use crate::codex::connection::{Client, connection_lost};
use crate::codex::parent::{FileVersions, lock_path, read_thread};
use crate::codex::rollout::{Settings, appended_items};
use crate::side::{ChildSpec, Result};

/// Each child holds its parent's history in Codex's memory, and on some versions its own MCP processes.
const CAPACITY: usize = 4;
const LIFETIME: Duration = Duration::from_secs(60);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// After a fork, this many times as long passes before the next, so that following costs a tenth of a core at most.
const REST: u32 = 10;

#[derive(Default)]
pub struct PreparedChildren(Arc<Spares>);

type Spares = Mutex<VecDeque<Spare>>;
type Forking = Shared<BoxFuture<'static, Result<Arc<Ready>>>>;

struct Spare {
    spec: ChildSpec,
    client: Arc<Client>,
    expires: Instant,
    forking: Forking,
    _follower: AbortOnDropHandle<()>,
}

struct Ready {
    fork: Mutex<Option<Fork>>,
    rollout: PathBuf,
    /// How much of the rollout the child has.
    length: u64,
    /// The parent's, if the child can take in what follows that.
    settings: Option<Settings>,
    /// The files that configure Codex, and the thread's lock, which changes with its owner and with its rollout.
    versions: FileVersions,
    took: Duration,
}

impl PreparedChildren {
    /// Sees to it that a current child for `spec` is ready, for another minute.
    pub async fn prepare(&self, client: Arc<Client>, spec: ChildSpec) -> Result<()> {
        // Of a Codex on another machine, we could not tell when a child has gone stale.
        if !client.is_in_sight() {
            return Ok(());
        }
        let forking = {
            let mut spares = self.0.lock();
            let known = spares.iter().position(|spare| spare.spec == spec).and_then(|index| spares.remove(index));
            let mut spare = known
                .filter(|spare| Arc::ptr_eq(&spare.client, &client) && spare.is_current())
                .unwrap_or_else(|| Spare {
                    forking: fork_ahead(client.clone(), spec.clone()).boxed().shared(),
                    _follower: AbortOnDropHandle::new(tokio::spawn(follow(Arc::downgrade(&self.0), spec.clone()))),
                    expires: Instant::now(),
                    spec,
                    client,
                });
            spare.expires = Instant::now() + LIFETIME;
            if spares.len() == CAPACITY {
                spares.pop_front();
            }
            spares.push_back_mut(spare).forking.clone()
        };
        // A task drives the fork, so that it is made even if this caller does not wait.
        tokio::spawn(forking).await.map_err(|_| connection_lost())?.map(drop)
    }

    /// The child prepared for `spec` and the history that it has missed, if nothing else has changed since.
    pub async fn take(
        &self,
        client: &Arc<Client>,
        spec: &ChildSpec,
        rollout: &Path,
    ) -> Option<(Fork, Vec<Box<RawValue>>)> {
        let spare = {
            let mut spares = self.0.lock();
            let index = spares.iter().position(|spare| spare.spec == *spec && Arc::ptr_eq(&spare.client, client))?;
            spares.remove(index).filter(|spare| !spare.has_ended())?
        };
        let ready = spare.forking.clone().await.ok().filter(|ready| ready.rollout == rollout)?;
        let fork = ready.fork.lock().take();
        fork.zip(ready.missed())
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Spare {
    fn has_ended(&self) -> bool {
        Instant::now() >= self.expires || self.client.router.is_closed()
    }

    fn is_current(&self) -> bool {
        self.forking.peek().is_none_or(|ready| ready.as_ref().is_ok_and(|ready| ready.missed().is_some()))
    }
}

impl Ready {
    /// What the parent has added to its history since the fork. `None` if the child is stale.
    fn missed(&self) -> Option<Vec<Box<RawValue>>> {
        if !self.versions.are_current() {
            return None;
        }
        if length_of(&self.rollout) == self.length {
            return Some(Vec::new());
        }
        appended_items(&self.rollout, self.length, self.settings.as_ref()?)
    }
}

/// Replaces the child for `spec` when it has gone stale, and releases it when its time is up.
async fn follow(spares: Weak<Spares>, spec: ChildSpec) {
    let mut pause = LOOK_INTERVAL;
    loop {
        tokio::time::sleep(pause).await;
        let forking = {
            let Some(spares) = spares.upgrade() else { return };
            let mut spares = spares.lock();
            let has_failed = |spare: &Spare| spare.forking.peek().is_some_and(Result::is_err);
            spares.retain(|spare| spare.spec != spec || !(spare.has_ended() || has_failed(spare)));
            let Some(spare) = spares.iter_mut().find(|spare| spare.spec == spec) else { return };
            if spare.is_current() {
                pause = LOOK_INTERVAL;
                continue;
            }
            spare.forking = fork_ahead(spare.client.clone(), spec.clone()).boxed().shared();
            spare.forking.clone()
        };
        pause = forking.await.map_or(LOOK_INTERVAL, |ready| LOOK_INTERVAL.max(ready.took * REST));
    }
}

async fn fork_ahead(client: Arc<Client>, spec: ChildSpec) -> Result<Arc<Ready>> {
    let started = Instant::now();
    let thread = read_thread(&client, &spec.thread_id.as_str().into()).await?;
    let rollout = thread.path.clone().unwrap_or_default();
    // Noted first, so that a change during the fork counts as one after it.
    let length = length_of(&rollout);
    let mut versions =
        FileVersions::of(config_files(&client.home, &thread.cwd).chain([lock_path(&client.home, &thread.id)]));
    let fork = fork::fork_for_question(&client, thread, &spec).await?;
    versions.add(config_files(&client.home, &fork.plan.required.cwd).chain(fork.sources.iter().cloned()));

    // If the rollout grew meanwhile, there is no telling where the child's history ends. Prediction mode ends it with
    // a note, and the parent's next turn may prove tools or rights that a narrowed child lacks.
    let can_catch_up = length_of(&rollout) == length && !fork.plan.is_prediction() && fork.plan.notice.is_none();
    let settings = fork.settings.clone().filter(|_| can_catch_up);
    Ok(Arc::new(Ready { fork: Mutex::new(Some(fork)), rollout, length, settings, versions, took: started.elapsed() }))
}

fn length_of(file: &Path) -> u64 {
    file.metadata().map_or(0, |file| file.len())
}

/// Where Codex looks for config, hooks, rules and instructions.
fn config_files<'a>(home: &'a Path, cwd: &'a Path) -> impl Iterator<Item = PathBuf> {
    const NAMES: [&str; 6] =
        ["config.toml", "hooks.json", "requirements.toml", "managed_config.toml", "rules", "rules/default.rules"];
    let folders = [home.to_owned(), "/etc/codex".into()].into_iter().chain(cwd.ancestors().map(|up| up.join(".codex")));
    let files = folders.flat_map(|folder| NAMES.map(|name| folder.join(name)));
    files.chain(cwd.ancestors().chain([home]).map(|folder| folder.join("AGENTS.md")))
}
