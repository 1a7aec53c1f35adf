//! Finds the threads that can be asked about.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::codex::connection::Client;
use crate::codex::protocol::{ListThreads, ThreadInfo};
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
        Self { id: thread.id.0, title, cwd: thread.cwd, updated_at: thread.updated_at }
    }
}

/// The threads of exactly `folder`, or of all folders, the most recently active first.
pub async fn list(client: &Client, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
    let (mut threads, mut cursor) = (Vec::new(), None);
    loop {
        let call = ListThreads {
            cwd: folder.map(Path::to_string_lossy),
            cursor,
            limit: limit as usize - threads.len(),
            sort_key: "updated_at",
            source_kinds: &SOURCES,
            model_providers: [],
            use_state_db_only: true,
        };
        let page = client.call(call).await?;
        cursor = page.next_cursor.filter(|_| !page.data.is_empty());
        threads.extend(page.data.into_iter().map(Thread::from));
        if cursor.is_none() || threads.len() >= limit as usize {
            return Ok(threads);
        }
    }
}

/// The threads of `folder`, else those of the nearest folder above it in the same project.
pub async fn near(client: &Client, folder: &Path, home: Option<PathBuf>, limit: u32) -> Result<Vec<Thread>> {
    let is_too_wide = |above: &Path| above.parent().is_none() || Some(above) == home.as_deref();
    for candidate in folder.ancestors().take_while(|above| *above == folder || !is_too_wide(above)) {
        let threads = list(client, Some(candidate), limit).await?;
        if !threads.is_empty() || candidate.join(".git").exists() {
            return Ok(threads);
        }
    }
    Ok(Vec::new())
}
