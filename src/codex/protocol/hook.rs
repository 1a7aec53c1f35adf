//! The user's hooks, as Codex lists them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Call, ChildId, Page, ThreadId};

#[derive(Serialize)]
pub enum ListHooks<'a> {
    /// Those that a new thread in this folder would load.
    #[serde(rename = "cwds")]
    InFolder([&'a Path; 1]),
    /// Those of a loaded thread.
    #[serde(rename = "threadId")]
    OfThread(&'a ThreadId),
    #[serde(rename = "threadId")]
    OfChild(&'a ChildId),
}

#[derive(Deserialize)]
pub struct ListedHooks {
    pub hooks: Vec<Hook>,
    /// If there are any, the list may lack hooks.
    #[serde(default)]
    pub errors: Vec<HookError>,
}

#[derive(Deserialize)]
pub struct HookError {
    pub message: String,
}

impl Call for ListHooks<'_> {
    const METHOD: &'static str = "hooks/list";
    type Reply = Page<ListedHooks>;
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    pub key: String,
    pub event_name: String,
    pub enabled: bool,
    pub trust_status: String,
    /// Stands for the whole definition, wherever that is written.
    pub current_hash: String,
    pub plugin_id: Option<String>,
    #[serde(default)]
    pub is_managed: bool,
    pub source_path: PathBuf,
    pub command: Option<String>,
    pub timeout_sec: Option<u64>,
}

impl Hook {
    pub fn runs(&self) -> bool {
        self.enabled && !matches!(self.trust_status.as_str(), "untrusted" | "modified")
    }
}
