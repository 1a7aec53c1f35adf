//! A read-only view of the parent, for front ends that show it.

use std::time::Duration;

use futures_util::{Stream, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::Thread;
use crate::codex::connection::{CallError, Client};
use crate::codex::parent::{FileVersions, read_thread};
use crate::codex::protocol::{Item, ListItems, ListTurns, Page, StoredItem, StoredTurn, ThreadId};
use crate::side::{Result, excerpt};

const METHOD_NOT_FOUND: i32 = -32601;
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const REMOTE_INTERVAL: Duration = Duration::from_secs(2);

/// A page of a thread's messages. Side questions never appear in it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// The thread.
    pub thread: Thread,
    /// Whether its last turn has not ended.
    pub working: bool,
    /// Oldest first.
    pub messages: Vec<Message>,
    /// Gives the page before this one, if there is one.
    pub next_cursor: Option<String>,
}

/// One entry of a [`History`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Message {
    /// Unique within the thread.
    pub id: String,
    /// Who it is from.
    pub role: Role,
    /// Markdown from the assistant, plain text from the others.
    pub text: String,
}

/// Who a [`Message`] is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The person.
    User,
    /// The agent.
    Assistant,
    /// A tool, in one line.
    Tool,
}

pub async fn page(client: &Client, id: &ThreadId, cursor: Option<&str>, limit: u32) -> Result<History> {
    let last_turn = ListTurns { thread_id: id, cursor: None, limit: 1, items_view: "notLoaded" };
    let (thread, turns, entries) =
        tokio::join!(read_thread(client, id), client.call(last_turn), entries(client, id, cursor, limit),);
    let thread = thread?;
    // Codex lists nothing of a loaded thread that has had no turn.
    if thread.preview.is_empty() && entries.is_err() {
        return Ok(History { thread: thread.into(), working: false, messages: Vec::new(), next_cursor: None });
    }
    let (turns, entries) = (turns?, entries?);
    // Another process's running turn shows as interrupted, with no end.
    let is_open =
        |turn: &StoredTurn| turn.completed_at.is_none() && matches!(&*turn.status, "inProgress" | "interrupted");
    Ok(History {
        thread: thread.into(),
        working: turns.data.first().is_some_and(is_open),
        messages: entries.data.into_iter().rev().filter_map(StoredItem::into_message).collect(),
        next_cursor: entries.next_cursor,
    })
}

/// Newest first.
async fn entries(
    client: &Client,
    id: &ThreadId,
    cursor: Option<&str>,
    limit: u32,
) -> std::result::Result<Page<StoredItem>, CallError> {
    match client.call(ListItems { thread_id: id, cursor, limit, sort_direction: "desc" }).await {
        // Threads in Codex's older history format can only be paged by turn.
        Err(CallError::Refused { code: METHOD_NOT_FOUND, .. }) => {
            let turns = ListTurns { thread_id: id, cursor, limit: limit.div_ceil(4), items_view: "full" };
            let Page { data, next_cursor } = client.call(turns).await?;
            let of_turn = |StoredTurn { id, items, .. }| {
                Vec::into_iter(items).rev().map(move |item| StoredItem { turn_id: String::clone(&id), item })
            };
            Ok(Page { data: data.into_iter().flat_map(of_turn).collect(), next_cursor })
        }
        page => page,
    }
}

impl StoredItem {
    fn into_message(self) -> Option<Message> {
        let (role, text) = match Item::deserialize(&self.item).ok()? {
            Item::UserMessage { content } => {
                let parts = content.into_iter().map(|part| part.text.unwrap_or_else(|| format!("[{}]", part.kind)));
                (Role::User, parts.collect::<Vec<_>>().join("\n"))
            }
            Item::AgentMessage(message) => (Role::Assistant, message.text),
            Item::Plan { text } => (Role::Assistant, text),
            tool => (Role::Tool, excerpt(&tool.tool_label()?, 400)),
        };
        Some(Message { id: format!("{}/{}", self.turn_id, self.item["id"].as_str()?), role, text })
    }
}

/// Yields whenever the thread may have changed. Subscribing to it would be a write, so its rollout is watched instead.
pub async fn changes(client: &Client, id: &ThreadId) -> Result<impl Stream<Item = ()> + Send + use<>> {
    let rollout = read_thread(client, id).await?.path;
    let in_sight = client.home.is_dir();
    // Codex indexes a record just after it writes it, so each change is announced twice: `echo` owes the second.
    Ok(stream::unfold((FileVersions::of(rollout.clone()), true), move |(versions, echo)| {
        let rollout = rollout.clone();
        async move {
            loop {
                tokio::time::sleep(if in_sight { LOOK_INTERVAL } else { REMOTE_INTERVAL }).await;
                let changed = !in_sight || !versions.are_current();
                if changed || echo {
                    return Some(((), (FileVersions::of(rollout), changed)));
                }
            }
        }
    }))
}
