//! The parent's record, and how far it can be trusted.

use std::io::{self, Cursor};
use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

use super::owner::{Holder, Ownership};
use crate::codex::connection::{Client, read_file, version};
use crate::codex::protocol::ThreadInfo;
use crate::codex::rollout::{Depth, Recorded, Rollout};
use crate::side::{Error, Result};

/// How long to wait for a turn that has just begun to record its prompt.
const PROMPT_PATIENCE: Duration = Duration::from_millis(500);
/// The same for the first turn, which records no settings until its MCP servers are up.
const FIRST_TURN_PATIENCE: Duration = Duration::from_secs(10);

/// When 0.154 resumes a thread or edits an earlier message, it records no rights until the next turn.
pub async fn may_be_stale(client: &Client, thread: &ThreadInfo, recorded: &Recorded, ownership: &Ownership) -> bool {
    if recorded.settings_written.is_none() {
        return true;
    }
    if thread.is_loaded() && client.is_modern() {
        return false;
    }
    match (&ownership.holder, ownership.taken) {
        (_, None) => thread.is_loaded(),
        (_, taken) if taken <= recorded.settings_written => false,
        (Holder::Owner(owner), _) => owner.version().await.is_none_or(|version| version < version::MODERN),
        (Holder::Nobody | Holder::Unknown, _) => true,
    }
}

/// Reads the rollout, giving a turn that is just starting a moment to record its settings and its prompt.
pub async fn settled_record(client: &Client, thread: &ThreadInfo, depth: Depth) -> Result<Recorded> {
    let no_turn = || Error::no_thread("This Codex thread has had no turn yet");
    let path = thread.path.as_deref().ok_or_else(no_turn)?;
    let started = Instant::now();
    loop {
        let recorded = match read_record(client, path, depth).await {
            Ok(recorded) => recorded,
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::debug!(kind = ?error.kind(), "the rollout cannot be read");
                return Ok(Recorded::default());
            }
            Err(_) if thread.is_active() => Recorded { starting: true, ..Recorded::default() },
            Err(_) => return Err(no_turn()),
        };
        let patience = if recorded.settings.is_some() { PROMPT_PATIENCE } else { FIRST_TURN_PATIENCE };
        let is_abandoned = async || matches!(Ownership::of(client, &thread.id).await.holder, Holder::Nobody);
        if !recorded.starting || started.elapsed() > patience || !thread.is_loaded() && is_abandoned().await {
            return Ok(recorded);
        }
        tokio::time::sleep(Duration::from_millis(10).max(started.elapsed() / 4)).await;
    }
}

async fn read_record(client: &Client, path: &Path, depth: Depth) -> io::Result<Recorded> {
    if client.is_in_sight() {
        let path = path.to_owned();
        return tokio::task::spawn_blocking(move || Recorded::read(Rollout::open(&path)?, depth)).await?;
    }
    let rollout = Rollout::from_source(Cursor::new(read_file(client, path).await?))?;
    tokio::task::spawn_blocking(move || Recorded::read(rollout, Depth::Whole)).await?
}
