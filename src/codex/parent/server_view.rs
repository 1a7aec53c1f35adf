//! What the server that we talk to says of a thread and its folder.

use std::path::Path;

use crate::codex::connection::Client;
use crate::codex::protocol::{
    ConfigLayer, Hook, ListFeatures, ListHooks, ReadConfig, ReadThread, ThreadId, ThreadInfo,
};
use crate::side::{Error, Result};

pub struct ServerView {
    pub layers: Vec<ConfigLayer>,
    pub hooks: Vec<Hook>,
    pub live_hooks: Option<Vec<Hook>>,
    pub own_features: Vec<(String, bool)>,
}

impl ServerView {
    pub async fn of(client: &Client, thread: &ThreadInfo, cwd: &Path) -> Result<Self> {
        let layers = async { Ok(client.call(ReadConfig { cwd, include_layers: true }).await?.layers) };
        let live_hooks = async {
            match thread.is_loaded() && client.is_modern() {
                true => list_hooks(client, ListHooks::OfThread(&thread.id)).await.map(Some),
                false => Ok(None),
            }
        };
        let hooks = list_hooks(client, ListHooks::InFolder([cwd]));
        let (layers, hooks, live_hooks, own_features) =
            tokio::try_join!(layers, hooks, live_hooks, own_features(client, thread))?;
        Ok(Self { layers, hooks, live_hooks, own_features })
    }
}

/// Fails unless the list is whole.
pub async fn list_hooks(client: &Client, scope: ListHooks<'_>) -> Result<Vec<Hook>> {
    let lists = client.call(scope).await?.data;
    if let Some(error) = lists.iter().flat_map(|list| &list.errors).next() {
        let cause = format!("Codex cannot list your hooks ({})", error.message);
        return Err(Error::unsafe_fork(cause, "Mend that in its config."));
    }
    Ok(lists.into_iter().flat_map(|list| list.hooks).collect())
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

pub async fn read_thread(client: &Client, thread_id: &ThreadId) -> Result<ThreadInfo> {
    Ok(client.call(ReadThread { thread_id }).await?.thread)
}
