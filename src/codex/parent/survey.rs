//! Learns what a child must inherit.

use std::io::{self, Cursor};
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::time::Instant;

use crate::codex::connection::{Client, Reach};
use crate::codex::protocol::{
    Config, Hook, ListFeatures, ListHooks, ReadConfig, ReadFile, ReadThread, ThreadId, ThreadInfo,
};
use crate::codex::rollout::{self, Depth, Recorded, Settings, ToolEvidence};
use crate::side::{Error, Result};

/// How long to wait for a turn that has just begun to record its prompt.
const PROMPT_PATIENCE: Duration = Duration::from_millis(500);
/// The same for the first turn, which records no settings until its MCP servers are up.
const FIRST_TURN_PATIENCE: Duration = Duration::from_secs(10);

pub struct Parent {
    pub thread: ThreadInfo,
    pub reach: Reach,
    pub server_is_modern: bool,
    pub settings: Settings,
    pub tools: ToolEvidence,
    pub knows_tier: bool,
    /// Whether the middle of the rollout is still to be read.
    pub has_gap: bool,
    /// The config and hooks that a fork in the parent's folder would load.
    pub config: Config,
    pub hooks: Vec<Hook>,
    /// The parent's own hooks, if it is loaded in a Codex that tells.
    pub live_hooks: Option<Vec<Hook>>,
    /// The features in which a loaded parent differs from the server's config. No rollout records these.
    pub own_features: Vec<(String, bool)>,
}

impl Parent {
    pub async fn survey(client: &Client, thread: ThreadInfo, depth: Depth) -> Result<Self> {
        let (settings, recorded) = settled(client, &thread, depth).await?;
        let config = async { Ok(client.call(ReadConfig { cwd: &settings.cwd }).await?.config) };
        let hooks = list_hooks(client, ListHooks::InFolder([&settings.cwd]));
        let live_hooks = async {
            if !(thread.is_loaded() && client.is_modern()) {
                return Ok(None);
            }
            // The thread may have been unloaded just now.
            Ok(list_hooks(client, ListHooks::OfThread(&thread.id)).await.ok())
        };
        let (config, hooks, live_hooks, own_features) =
            tokio::try_join!(config, hooks, live_hooks, own_features(client, &thread))?;
        let Recorded { tools, knows_tier, has_gap, .. } = recorded;
        Ok(Self {
            thread,
            reach: client.reach,
            server_is_modern: client.is_modern(),
            settings,
            tools,
            knows_tier,
            has_gap,
            config,
            hooks,
            live_hooks,
            own_features,
        })
    }

    pub fn provider(&self) -> &str {
        self.settings.model_provider_id.as_deref().unwrap_or(&self.thread.model_provider)
    }
}

pub async fn read_thread(client: &Client, thread_id: &ThreadId) -> Result<ThreadInfo> {
    Ok(client.call(ReadThread { thread_id }).await?.thread)
}

async fn list_hooks(client: &Client, scope: ListHooks<'_>) -> Result<Vec<Hook>> {
    Ok(client.call(scope).await?.data.into_iter().flat_map(|listed| listed.hooks).collect())
}

async fn own_features(client: &Client, thread: &ThreadInfo) -> Result<Vec<(String, bool)>> {
    if !thread.is_loaded() {
        return Ok(Vec::new());
    }
    let list = |thread_id| client.call(ListFeatures { thread_id, limit: 1000 });
    let (own, common) = tokio::try_join!(list(Some(&thread.id)), list(None))?;
    let differing = own.data.into_iter().filter(|feature| !common.data.contains(feature));
    Ok(differing.map(|feature| (feature.name, feature.enabled)).collect())
}

/// Reads the rollout, giving a turn that is just starting a moment to record its settings and its prompt.
async fn settled(client: &Client, thread: &ThreadInfo, depth: Depth) -> Result<(Settings, Recorded)> {
    let no_turn = || Error::no_thread("This Codex thread has had no turn yet");
    let unreadable = |cause: &dyn std::fmt::Display| {
        let cause = format!("the thread's rights cannot be read from Codex's record of it ({cause})");
        Error::unsafe_fork(cause, "Send a message in that thread and ask again, or update btw.")
    };
    let path = thread.path.as_deref().ok_or_else(no_turn)?;
    let started = Instant::now();
    loop {
        let mut recorded = match read_rollout(client, path, depth).await {
            Ok(recorded) => recorded,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(unreadable(&error)),
            Err(_) if thread.status.kind == "active" => Recorded { starting: true, ..Recorded::default() },
            Err(_) => return Err(no_turn()),
        };
        let patience = if recorded.settings.is_some() { PROMPT_PATIENCE } else { FIRST_TURN_PATIENCE };
        if !recorded.starting || started.elapsed() > patience {
            return Ok((recorded.settings.take().ok_or_else(|| unreadable(&"it holds no settings"))?, recorded));
        }
        tokio::time::sleep(Duration::from_millis(10).max(started.elapsed() / 4)).await;
    }
}

async fn read_rollout(client: &Client, path: &Path, depth: Depth) -> io::Result<Recorded> {
    match std::fs::File::open(path) {
        Ok(file) => tokio::task::spawn_blocking(move || rollout::read(file, depth)).await?,
        Err(_) if client.reach == Reach::Remote => {
            let file = client.call(ReadFile { path }).await.map_err(|error| {
                let missing = error.to_string().contains("No such file");
                io::Error::new(if missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, error)
            })?;
            let bytes = BASE64_STANDARD.decode(file.data_base64).map_err(io::Error::other)?;
            tokio::task::spawn_blocking(move || rollout::read(Cursor::new(bytes), Depth::Whole)).await?
        }
        Err(error) => Err(error),
    }
}
