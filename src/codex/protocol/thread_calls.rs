//! Calls that only read threads.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Page, ThreadId};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub id: ThreadId,
    pub path: Option<PathBuf>,
    pub cwd: PathBuf,
    pub model_provider: String,
    pub status: Tagged,
    pub name: Option<String>,
    #[serde(default)]
    pub preview: String,
    #[serde(default)]
    pub updated_at: u64,
}

impl ThreadInfo {
    pub fn is_loaded(&self) -> bool {
        self.status.kind != "notLoaded"
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Tagged {
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadThread<'a> {
    pub thread_id: &'a ThreadId,
}

#[derive(Deserialize)]
pub struct ThreadReply {
    pub thread: ThreadInfo,
}

impl Call for ReadThread<'_> {
    const METHOD: &'static str = "thread/read";
    type Reply = ThreadReply;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListThreads<'a> {
    pub cwd: Option<Cow<'a, str>>,
    pub cursor: Option<String>,
    pub limit: usize,
    pub sort_key: &'static str,
    pub source_kinds: &'a [&'a str],
    /// Empty means every provider.
    pub model_providers: [&'a str; 0],
    /// Otherwise Codex scans the rollouts of every folder to find those of one.
    pub use_state_db_only: bool,
}

impl Call for ListThreads<'_> {
    const METHOD: &'static str = "thread/list";
    type Reply = Page<ThreadInfo>;
}

#[derive(Serialize)]
pub struct ListLoadedThreads {}

impl Call for ListLoadedThreads {
    const METHOD: &'static str = "thread/loaded/list";
    type Reply = Page<ThreadId>;
}

/// Newest first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListTurns<'a> {
    pub thread_id: &'a ThreadId,
    pub cursor: Option<&'a str>,
    pub limit: u32,
    pub items_view: &'static str,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredTurn {
    pub id: String,
    pub status: String,
    pub completed_at: Option<u64>,
    #[serde(default)]
    pub items: Vec<Value>,
}

impl Call for ListTurns<'_> {
    const METHOD: &'static str = "thread/turns/list";
    type Reply = Page<StoredTurn>;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListItems<'a> {
    pub thread_id: &'a ThreadId,
    pub cursor: Option<&'a str>,
    pub limit: u32,
    pub sort_direction: &'static str,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredItem {
    pub turn_id: String,
    pub item: Value,
}

impl Call for ListItems<'_> {
    const METHOD: &'static str = "thread/items/list";
    type Reply = Page<StoredItem>;
}
