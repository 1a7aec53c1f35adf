//! Learns what a child must inherit. Everything here only reads.

use std::collections::BTreeMap;
use std::io::{self, Cursor};
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::client::Client;
use super::hooks::Hooks;
use super::rollout::{self, Depth, Recorded, Settings};
use super::tools::ToolEvidence;
use super::transport::Reach;
use super::wire::{Page, ThreadInfo};
use crate::side::{Error, Result};

/// How long to wait for a turn that has just begun to record its prompt.
const PROMPT_PATIENCE: Duration = Duration::from_millis(500);
/// The same for the first turn, which records no settings until its MCP servers are up.
const FIRST_TURN_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Parent {
    pub thread: ThreadInfo,
    pub settings: Settings,
    pub tools: ToolEvidence,
    pub knows_tier: bool,
    /// Whether the middle of the rollout is still to be read.
    pub has_gap: bool,
    /// The config and hooks that a fork in the parent's folder would load.
    pub config: Config,
    pub hooks: Hooks,
    /// The parent's own hooks, if it is loaded in a Codex that tells.
    pub live_hooks: Option<Hooks>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Config {
    pub notify: Option<Vec<String>>,
    pub model_provider: Option<String>,
    pub model_reasoning_effort: Option<String>,
    pub service_tier: Option<String>,
    pub mcp_servers: Option<BTreeMap<String, IgnoredAny>>,
}

impl Parent {
    pub async fn survey(client: &Client, thread: ThreadInfo, depth: Depth) -> Result<Self> {
        #[derive(Deserialize)]
        struct ConfigReply {
            config: Config,
        }

        let (settings, recorded) = settled(client, &thread, depth).await?;
        let config = async { Ok(client.call::<ConfigReply>("config/read", json!({ "cwd": settings.cwd })).await?) };
        let hooks = Hooks::list(client, json!({ "cwds": [settings.cwd] }));
        let live_hooks = async {
            if !(thread.is_loaded() && client.is_modern()) {
                return Ok(None);
            }
            // The thread may have been unloaded just now.
            Ok(Hooks::list(client, json!({ "threadId": thread.id })).await.ok())
        };
        let (ConfigReply { config }, hooks, live_hooks) = tokio::try_join!(config, hooks, live_hooks)?;
        let Recorded { tools, knows_tier, has_gap, .. } = recorded;
        Ok(Self { thread, settings, tools, knows_tier, has_gap, config, hooks, live_hooks })
    }

    pub fn provider(&self) -> &str {
        self.settings.model_provider_id.as_deref().unwrap_or(&self.thread.model_provider)
    }

    /// The features in which a loaded parent differs from the server's config. No rollout records these.
    pub async fn own_features(&self, client: &Client) -> Result<Vec<(String, bool)>> {
        #[derive(PartialEq, Deserialize)]
        struct Feature {
            name: String,
            enabled: bool,
        }

        if !self.thread.is_loaded() {
            return Ok(Vec::new());
        }
        let list = |params: Value| client.call::<Page<Feature>>("experimentalFeature/list", params);
        let (own, common) = tokio::try_join!(
            list(json!({ "limit": 1000, "threadId": self.thread.id })),
            list(json!({ "limit": 1000 }))
        )?;
        let differing = own.data.into_iter().filter(|feature| !common.data.contains(feature));
        Ok(differing.map(|feature| (feature.name, feature.enabled)).collect())
    }
}

pub(super) async fn read_thread(client: &Client, id: &str) -> Result<ThreadInfo> {
    #[derive(Deserialize)]
    struct Reply {
        thread: ThreadInfo,
    }
    Ok(client.call::<Reply>("thread/read", json!({ "threadId": id })).await?.thread)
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
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Contents {
        data_base64: String,
    }

    match std::fs::File::open(path) {
        Ok(file) => tokio::task::spawn_blocking(move || rollout::read(file, depth)).await?,
        Err(_) if client.reach == Reach::Remote => {
            let file: Contents = client.call("fs/readFile", json!({ "path": path })).await.map_err(|error| {
                let missing = error.to_string().contains("No such file");
                io::Error::new(if missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, error)
            })?;
            let bytes = BASE64_STANDARD.decode(file.data_base64).map_err(io::Error::other)?;
            tokio::task::spawn_blocking(move || rollout::read(Cursor::new(bytes), Depth::Whole)).await?
        }
        Err(error) => Err(error),
    }
}
