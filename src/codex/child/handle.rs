//! A forked thread, released when the value that owns it is dropped.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::codex::connection::{CallError, Client, Incoming, ServerRequest};
use crate::codex::protocol::{
    ChildId, Delete, InjectItems, Injected, Interrupt, Item, Notice, ResponseItem, StopCommands, Unsubscribe,
};
use crate::side::boundary::Message;

/// An interrupt can miss a turn that is only just starting, so it is repeated until the turn ends.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(200);
const INTERRUPTS: usize = 25;

pub struct Child {
    pub client: Arc<Client>,
    pub id: ChildId,
    pub inbox: Inbox,
    /// Whether Codex has stored it and nobody wants it.
    pub delete_on_release: bool,
}

/// What Codex sends about the child, in order. Reading it keeps track of what a release has to undo.
pub struct Inbox {
    queue: mpsc::UnboundedReceiver<Incoming>,
    pub turn: TurnState,
    ran_commands: bool,
    /// Those that wait for the caller. Refusing one lets the turn go on, so a release interrupts first.
    pub open_requests: HashMap<usize, ServerRequest>,
}

#[derive(Debug, PartialEq)]
pub enum TurnState {
    Idle,
    /// Asked for, but Codex has not named it yet.
    Starting,
    Running(String),
}

impl Inbox {
    fn new(queue: mpsc::UnboundedReceiver<Incoming>) -> Self {
        Self { queue, turn: TurnState::Idle, ran_commands: false, open_requests: HashMap::new() }
    }

    /// `None` once the connection has closed.
    pub async fn next(&mut self) -> Option<Incoming> {
        let incoming = self.queue.recv().await;
        match &incoming {
            Some(Incoming::Notice(Notice::TurnStarted { turn })) => self.turn = TurnState::Running(turn.id.clone()),
            Some(Incoming::Notice(Notice::TurnCompleted { .. } | Notice::UnreadableEnd | Notice::Closed {})) | None => {
                self.turn = TurnState::Idle
            }
            Some(Incoming::Notice(Notice::ItemStarted { item }))
                if matches!(item.item, Item::CommandExecution { .. }) =>
            {
                self.ran_commands = true
            }
            Some(_) => {}
        }
        incoming
    }
}

impl Child {
    pub fn new(client: Arc<Client>, id: ChildId, is_stored: bool) -> Self {
        Self { inbox: Inbox::new(client.router.open(&id)), id, client, delete_on_release: is_stored }
    }

    /// Appends items from the parent's record, and then `messages`, to what the model will see.
    pub async fn inject(
        &self,
        recorded: &[Box<RawValue>],
        messages: impl IntoIterator<Item = Message<'_>>,
    ) -> Result<(), CallError> {
        let mut items: Vec<_> = recorded.iter().map(|item| Injected::Recorded(item)).collect();
        items.extend(messages.into_iter().map(|message| Injected::Message(ResponseItem::from(message))));
        self.client.call(InjectItems { thread_id: &self.id, items }).await.map(drop)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let inbox = std::mem::replace(&mut self.inbox, Inbox::new(mpsc::unbounded_channel().1));
        self.client.router.take_refreshes(&self.id, false);
        self.client.detach(release(self.client.clone(), self.id.clone(), inbox, self.delete_on_release));
    }
}

/// Stops the turn, then what it started, then lets go of the thread. A step that fails does not keep the next from
/// being tried.
async fn release(client: Arc<Client>, id: ChildId, mut inbox: Inbox, delete_on_release: bool) {
    let mut held_back = Vec::new();
    for _ in 0..INTERRUPTS {
        let turn = match &inbox.turn {
            TurnState::Idle => break,
            TurnState::Starting => String::new(),
            TurnState::Running(turn) => turn.clone(),
        };
        let stopped = async {
            while inbox.turn != TurnState::Idle {
                held_back.extend(inbox.next().await.filter(|incoming| matches!(incoming, Incoming::Request(_))));
            }
        };
        let interrupted = async { tokio::join!(interrupt(&client, &id, &turn), stopped) };
        timeout(INTERRUPT_INTERVAL, interrupted).await.ok();
    }
    for agent in client.router.sub_agents(&id) {
        stop_sub_agent(client.clone(), agent.clone()).await;
        client.call(Unsubscribe { thread_id: &agent }).await.ok();
    }
    let ran_commands = inbox.ran_commands;
    // Only now do the requests that are still open refuse themselves.
    drop((inbox, held_back));

    if ran_commands {
        // An interrupt leaves commands running in the background.
        client.call(StopCommands { thread_id: &id }).await.ok();
    }
    client.call(Unsubscribe { thread_id: &id }).await.ok();
    if delete_on_release {
        client.call(Delete { thread_id: &id }).await.ok();
    }
    client.router.forget(&id);
}

pub async fn stop_sub_agent(client: Arc<Client>, agent: ChildId) {
    interrupt(&client, &agent, "").await;
    client.call(StopCommands { thread_id: &agent }).await.ok();
}

async fn interrupt(client: &Client, thread_id: &ChildId, turn_id: &str) {
    client.call(Interrupt { thread_id, turn_id }).await.ok();
}
