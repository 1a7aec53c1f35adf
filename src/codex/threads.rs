//! Finds the threads that can be asked about.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::client::Client;
use super::history;
use super::parent::read_thread;
use super::transport::Reach;
use super::wire::{Page, ThreadInfo};
use crate::side::{Result, excerpt};

/// Codex leaves out `codex exec` runs unless they are named. Sub-agents stay out.
const SOURCES: [&str; 5] = ["cli", "vscode", "exec", "appServer", "unknown"];

/// A Codex conversation.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    /// What questions name it by.
    pub id: String,
    /// Its name, or the start of its first message.
    pub title: String,
    /// The folder that it works in.
    pub cwd: PathBuf,
    /// When it was last active, in seconds since the Unix epoch.
    pub updated_at: u64,
}

impl From<ThreadInfo> for Thread {
    fn from(thread: ThreadInfo) -> Self {
        let title = excerpt(thread.name.as_ref().unwrap_or(&thread.preview), 100);
        Self { id: thread.id, title, cwd: thread.cwd, updated_at: thread.updated_at }
    }
}

/// The threads of exactly `folder`, or of all folders, the most recently active first.
pub(super) async fn list(client: &Client, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
    let (mut threads, mut cursor) = (Vec::new(), None);
    loop {
        let params = json!({
            "cwd": folder.map(Path::to_string_lossy),
            "cursor": cursor,
            "limit": limit as usize - threads.len(),
            "sortKey": "updated_at",
            "sourceKinds": SOURCES,
            "modelProviders": [],
            // Otherwise Codex scans the rollouts of every folder to find those of one.
            "useStateDbOnly": true,
        });
        let page: Page<ThreadInfo> = client.call("thread/list", params).await?;
        cursor = page.next_cursor.filter(|_| !page.data.is_empty());
        threads.extend(page.data.into_iter().map(Thread::from));
        if cursor.is_none() || threads.len() >= limit as usize {
            return Ok(threads);
        }
    }
}

/// The threads of `folder`, else those of the nearest folder above it in the same project.
pub(super) async fn near(client: &Client, folder: &Path, home: Option<PathBuf>, limit: u32) -> Result<Vec<Thread>> {
    let is_too_wide = |above: &Path| above.parent().is_none() || Some(above) == home.as_deref();
    for candidate in folder.ancestors().take_while(|above| *above == folder || !is_too_wide(above)) {
        let threads = list(client, Some(candidate), limit).await?;
        if !threads.is_empty() || candidate.join(".git").exists() {
            return Ok(threads);
        }
    }
    Ok(Vec::new())
}

/// Whether `thread` has come to rest and the user has begun another in its folder, as `/new` does. That one has had
/// no turn, so only a server that holds it knows of it.
pub(super) async fn is_left_behind(client: &Client, thread: &Thread) -> Result<bool> {
    if client.reach == Reach::Own {
        return Ok(false);
    }
    let loaded: Page<String> = client.call("thread/loaded/list", json!({})).await?;
    // Codex's ids sort by age.
    for id in loaded.data.iter().filter(|id| **id > thread.id) {
        let is_successor = read_thread(client, id).await.is_ok_and(|other| {
            let is_blank = other.path.is_some_and(|rollout| !rollout.exists()) && other.preview.is_empty();
            is_blank && other.cwd == thread.cwd && other.updated_at >= thread.updated_at
        });
        if is_successor {
            return Ok(!history::page(client, &thread.id, None, 1).await?.working);
        }
    }
    Ok(false)
}
