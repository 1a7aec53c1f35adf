//! A read-only view of the parent, for front ends that show it.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::describe;
use crate::codex::connection::{CallError, Client};
use crate::codex::parent::{Presence, read_thread};
use crate::codex::protocol::{Item, ListItems, ListTurns, Page, StoredItem, StoredTurn, ThreadId};
use crate::codex::rollout::{CallPhase, UnlistedCall};
use crate::side::{Error, Result, STOPPED, Thread, ToolStatus, clip};

const METHOD_NOT_FOUND: i32 = -32601;

/// A page of a thread's messages. Side questions never appear in it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// The thread.
    pub thread: Thread,
    /// Whether it is working or waiting.
    pub working: bool,
    /// Oldest first.
    pub messages: Vec<Message>,
    /// Gives the page before this one, if there is one.
    pub next_cursor: Option<String>,
}

/// One entry of a [`History`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// Unique within the thread.
    pub id: String,
    /// Who it is from.
    pub role: Role,
    /// Markdown from the assistant, plain text from the others.
    pub text: String,
    /// How a tool stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
    /// More on that, such as `exit status 1`, `stopped` or `waiting for an approval`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When a running tool began, in seconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<u64>,
}

/// Who a [`Message`] is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The person.
    User,
    /// The agent.
    Assistant,
    /// A tool.
    Tool,
}

pub async fn page(client: &Client, id: &ThreadId, cursor: Option<&str>, limit: u32) -> Result<History> {
    let asked_at = SystemTime::now();
    let presence = async { Ok::<_, Error>(Presence::of(client, read_thread(client, id).await?, asked_at).await) };
    let (presence, entries) = tokio::join!(presence, entries(client, id, cursor, limit));
    let presence = presence?;
    let entries = match entries {
        // Codex lists nothing of a loaded thread that has had no turn.
        Err(_) if presence.thread.preview.is_empty() => Page { data: Vec::new(), next_cursor: None },
        entries => entries?,
    };

    let (running, over): (Vec<_>, Vec<_>) = presence.progress.calls.iter().partition(|call| presence.is_running(call));
    let mut messages = Vec::new();
    for entry in entries.data.into_iter().rev() {
        let follow: Vec<_> = over.iter().filter(|call| call.after_item.as_ref() == Some(&entry.item.id)).collect();
        messages.extend(message(entry));
        messages.extend(follow.into_iter().map(|call| unlisted(call, &presence)));
    }
    if cursor.is_none() {
        messages.extend(running.into_iter().map(|call| unlisted(call, &presence)));
    }
    let thread = describe(&presence);
    Ok(History { working: thread.state.is_live(), thread, messages, next_cursor: entries.next_cursor })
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

fn message(StoredItem { turn_id, item }: StoredItem) -> Option<Message> {
    let (id, (status, note)) = (format!("{turn_id}/{}", item.id), item.ending());
    let said = |role, text| Message { id: id.clone(), role, text, status: None, note: None, started_at: None };
    Some(match item.item {
        Item::UserMessage { content } => {
            let parts = content.into_iter().map(|part| part.text.unwrap_or_else(|| format!("[{}]", part.kind)));
            said(Role::User, parts.collect::<Vec<_>>().join("\n"))
        }
        Item::AgentMessage(message) => said(Role::Assistant, message.text),
        Item::Plan { text } => said(Role::Assistant, text),
        tool => Message { status: Some(status), note, ..said(Role::Tool, clip(&tool.tool_label()?)) },
    })
}

fn unlisted(call: &UnlistedCall, presence: &Presence) -> Message {
    let (status, note) = match call.phase {
        CallPhase::Declined => (ToolStatus::Declined, None),
        _ if !presence.is_running(call) => (ToolStatus::Failed, Some(STOPPED.into())),
        CallPhase::Pending => {
            (ToolStatus::Running, presence.thread.awaited().map(|what| format!("waiting for {what}")))
        }
        _ => (ToolStatus::Running, Some("in the background".into())),
    };
    let started = call.started.filter(|_| status == ToolStatus::Running);
    let started_at = started.and_then(|time| Some(time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs()));
    Message { id: call.id.clone(), role: Role::Tool, text: clip(&call.label), status: Some(status), note, started_at }
}
