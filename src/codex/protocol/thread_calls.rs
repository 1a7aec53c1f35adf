//! Calls that only read threads.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Page, ThreadId, TurnError, TurnItem};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub id: ThreadId,
    /// Its rollout.
    pub path: Option<PathBuf>,
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub model_provider: String,
    pub status: Status,
    pub name: Option<String>,
    #[serde(default)]
    pub preview: String,
    #[serde(default)]
    pub created_at: u64,
    #[serde(default)]
    pub updated_at: u64,
    /// The name of the client that began it.
    pub originator: Option<String>,
    #[serde(default)]
    source: Value,
    pub git_info: Option<GitInfo>,
}

/// A thread as the server that we talk to sees it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    active_flags: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct GitInfo {
    pub branch: Option<String>,
}

impl ThreadInfo {
    pub fn is_loaded(&self) -> bool {
        self.status.kind != "notLoaded"
    }

    pub fn unloaded(self) -> Self {
        Self { status: Status { kind: "notLoaded".into(), active_flags: Vec::new() }, ..self }
    }

    pub fn is_active(&self) -> bool {
        self.status.kind == "active"
    }

    /// What an active thread waits for.
    pub fn awaited(&self) -> Option<&'static str> {
        let is_set = |flag: &str| self.status.active_flags.iter().any(|set| set == flag);
        match (is_set("waitingOnApproval"), is_set("waitingOnUserInput")) {
            (true, _) => Some("an approval"),
            (false, true) => Some("an answer"),
            (false, false) => None,
        }
    }

    pub fn title(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.preview)
    }

    /// For a sub-agent, the thread that started it.
    pub fn spawned_by(&self) -> Option<&str> {
        self.source["subAgent"]["thread_spawn"]["parent_thread_id"].as_str()
    }

    /// Whether Codex runs it for a purpose of its own, such as a review or a compaction.
    pub fn is_internal(&self) -> bool {
        self.spawned_by().is_none() && self.source.get("subAgent").is_some()
    }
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

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListThreads<'a> {
    /// Codex matches these folders exactly.
    pub cwd: Option<Vec<Cow<'a, str>>>,
    pub ancestor_thread_id: Option<&'a ThreadId>,
    pub cursor: Option<String>,
    pub limit: usize,
    pub sort_key: &'static str,
    pub source_kinds: &'static [&'static str],
    /// Empty means every provider.
    pub model_providers: [&'a str; 0],
    /// Otherwise Codex scans the rollouts of every folder, and mends its index from them.
    pub use_state_db_only: bool,
}

impl ListThreads<'_> {
    /// The threads that people began, the most recently active first.
    pub fn top_level(limit: usize) -> Self {
        Self {
            cwd: None,
            ancestor_thread_id: None,
            cursor: None,
            limit,
            sort_key: "updated_at",
            // Codex leaves out `codex exec` runs unless they are named.
            source_kinds: &["cli", "vscode", "exec", "appServer", "unknown"],
            model_providers: [],
            use_state_db_only: true,
        }
    }

    pub fn sub_agents(limit: usize) -> Self {
        Self { source_kinds: &["subAgentThreadSpawn"], ..Self::top_level(limit) }
    }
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
    pub error: Option<TurnError>,
    pub started_at: Option<u64>,
    pub completed_at: Option<u64>,
    #[serde(default)]
    pub items: Vec<TurnItem>,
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
    pub item: TurnItem,
}

impl Call for ListItems<'_> {
    const METHOD: &'static str = "thread/items/list";
    type Reply = Page<StoredItem>;
}
