//! Which thread a question is about by default.

use super::history;
use super::list::Thread;
use crate::codex::connection::{Client, Reach};
use crate::codex::parent::read_thread;
use crate::codex::protocol::ListLoadedThreads;
use crate::side::Result;

/// Whether `thread` has come to rest and the user has begun another in its folder, as `/new` does. That one has had
/// no turn, so only a server that holds it knows of it.
pub async fn is_left_behind(client: &Client, thread: &Thread) -> Result<bool> {
    if client.reach == Reach::Own {
        return Ok(false);
    }
    let loaded = client.call(ListLoadedThreads {}).await?;
    // Codex's ids sort by age.
    for id in loaded.data.iter().filter(|id| id.0 > thread.id) {
        let is_successor = read_thread(client, id).await.is_ok_and(|other| {
            let is_blank = other.path.is_some_and(|rollout| !rollout.exists()) && other.preview.is_empty();
            is_blank && other.cwd == thread.cwd && other.updated_at >= thread.updated_at
        });
        if is_successor {
            return Ok(!history::page(client, &thread.id.as_str().into(), None, 1).await?.working);
        }
    }
    Ok(false)
}
