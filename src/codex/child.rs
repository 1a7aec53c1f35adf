//! A forked thread, released when the value that owns it is dropped.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::call_error::CallError;
use super::client::Client;
use super::item::Item;
use super::router::Incoming;
use super::wire::{Notice, ResponseItem};
use crate::side::boundary::Message;

/// An interrupt can miss a turn that is only just starting, so it is repeated until the turn ends.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(200);
const INTERRUPTS: usize = 25;

pub(super) struct Child {
    pub client: Arc<Client>,
    pub id: String,
    pub inbox: Inbox,
    /// Whether Codex has stored it and nobody wants it.
    pub is_litter: bool,
}

/// What Codex sends about the child, in order. Reading it keeps track of what a release has to undo.
pub(super) struct Inbox {
    queue: mpsc::UnboundedReceiver<Incoming>,
    pub turn: TurnState,
    ran_commands: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum TurnState {
    Idle,
    /// Asked for, but Codex has not named it yet.
    Starting,
    Running(String),
}

impl Inbox {
    fn new(queue: mpsc::UnboundedReceiver<Incoming>) -> Self {
        Self { queue, turn: TurnState::Idle, ran_commands: false }
    }

    /// `None` once the connection has closed.
    pub async fn next(&mut self) -> Option<Incoming> {
        let incoming = self.queue.recv().await;
        match &incoming {
            Some(Incoming::Notice(Notice::TurnStarted { turn })) => self.turn = TurnState::Running(turn.id.clone()),
            Some(Incoming::Notice(Notice::TurnCompleted { .. } | Notice::Closed {})) | None => {
                self.turn = TurnState::Idle
            }
            Some(Incoming::Notice(Notice::ItemStarted { item: Item::CommandExecution { .. } })) => {
                self.ran_commands = true
            }
            Some(_) => {}
        }
        incoming
    }
}

impl Child {
    pub fn new(client: Arc<Client>, id: &str, is_stored: bool) -> Self {
        Self { inbox: Inbox::new(client.router.open(id)), id: id.to_owned(), client, is_litter: is_stored }
    }

    /// Appends `messages` to what the model will see.
    pub async fn inject(&self, messages: impl IntoIterator<Item = Message<'_>>) -> Result<(), CallError> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Params<'a> {
            thread_id: &'a str,
            items: Vec<ResponseItem<'a>>,
        }
        let items = messages.into_iter().map(ResponseItem::from).collect();
        self.client.tell("thread/inject_items", Params { thread_id: &self.id, items }).await
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let inbox = std::mem::replace(&mut self.inbox, Inbox::new(mpsc::unbounded_channel().1));
        self.client.router.take_refreshes(&self.id, false);
        self.client.detach(release(self.client.clone(), std::mem::take(&mut self.id), inbox, self.is_litter));
    }
}

/// Stops the turn, then what it started, then lets go of the thread. A step that fails does not keep the next from
/// being tried.
async fn release(client: Arc<Client>, id: String, mut inbox: Inbox, is_litter: bool) {
    for _ in 0..INTERRUPTS {
        let turn = match &inbox.turn {
            TurnState::Idle => break,
            TurnState::Starting => String::new(),
            TurnState::Running(turn) => turn.clone(),
        };
        let stopped = async {
            // Requests that are still in the queue refuse themselves as they are dropped here.
            while inbox.turn != TurnState::Idle {
                inbox.next().await;
            }
        };
        let interrupted = async { tokio::join!(interrupt(&client, &id, &turn), stopped) };
        timeout(INTERRUPT_INTERVAL, interrupted).await.ok();
    }
    let ran_commands = inbox.ran_commands;
    drop(inbox);

    for agent in client.router.sub_agents(&id) {
        interrupt(&client, &agent, "").await;
        client.tell("thread/unsubscribe", json!({ "threadId": agent })).await.ok();
    }
    if ran_commands {
        // An interrupt leaves commands running in the background.
        client.tell("thread/backgroundTerminals/clean", json!({ "threadId": id })).await.ok();
    }
    client.tell("thread/unsubscribe", json!({ "threadId": id })).await.ok();
    if is_litter {
        client.tell("thread/delete", json!({ "threadId": id })).await.ok();
    }
    client.router.forget(&id);
}

/// An empty `turn` means whichever is starting or running.
async fn interrupt(client: &Client, thread: &str, turn: &str) {
    client.tell("turn/interrupt", json!({ "threadId": thread, "turnId": turn })).await.ok();
}
