//! Tells what happens in a child's turn as side events.

use std::collections::{HashMap, HashSet};

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;

use super::handle::Child;
use super::hooks;
use crate::codex::connection::ServerRequest;
use crate::codex::protocol::{AgentMessage, Item, Notice, Tokens, Turn, TurnError};
use crate::side::{ActivityKind, Error, Question, Reporter, RequestKind, Result, boundary, excerpt};

/// The answer is the last message that is not commentary.
pub struct TurnReport<'a> {
    question: &'a Question,
    reporter: &'a mut Reporter,
    /// Whether the question is in the child's history, past any prompt hook.
    delivered: bool,
    turn: Option<String>,
    /// The message that the reporter's text comes from.
    answering: Option<String>,
    /// Messages whose further deltas are not part of the answer: commentary, and those already complete.
    muted: HashSet<String>,
    plan: Option<String>,
    edits: HashMap<String, String>,
    total_tokens: Tokens,
    failure: Option<Error>,
    undecided: FuturesUnordered<BoxFuture<'static, ()>>,
}

impl<'a> TurnReport<'a> {
    pub fn new(question: &'a Question, reporter: &'a mut Reporter, delivered: bool) -> Self {
        Self {
            question,
            reporter,
            delivered,
            turn: None,
            answering: None,
            muted: HashSet::new(),
            plan: None,
            edits: HashMap::new(),
            total_tokens: Tokens::default(),
            failure: None,
            undecided: FuturesUnordered::new(),
        }
    }

    pub fn notice(&mut self, notice: Notice) -> Result<()> {
        match notice {
            Notice::Delta { item_id, delta } if !self.muted.contains(&item_id) => {
                self.answer_from(item_id);
                self.reporter.append(&delta)?;
            }
            Notice::TurnStarted { turn } => self.turn = Some(turn.id),
            Notice::ItemStarted { item } => self.started(item),
            Notice::ItemCompleted { item: Item::AgentMessage(message) } => self.completed(message)?,
            Notice::ItemCompleted { item: Item::Plan { text } } => self.plan = Some(text),
            // Codex also repeats the parent's last figure, and its own when a rate limit changes.
            Notice::Usage { turn_id, token_usage } => {
                let is_new = std::mem::replace(&mut self.total_tokens, token_usage.total) != token_usage.total;
                if is_new && self.turn == Some(turn_id) {
                    self.reporter.spent(token_usage.last.into());
                }
            }
            Notice::Error { error, will_retry: true } => {
                self.reporter.retry(&error.additional_details.unwrap_or(error.message));
            }
            Notice::Error { error, .. } => self.failure = Some(Error::model(&error.message)),
            Notice::HookCompleted { run }
                if matches!(run.status.as_str(), "blocked" | "stopped")
                    && matches!(run.event_name.as_str(), "userPromptSubmit" | "preModelRequest") =>
            {
                return Err(hooks::blocked(run.entries.last().map_or("no reason given", |entry| &entry.text)));
            }
            Notice::Closed {} => return Err(Error::unavailable("Codex closed the side thread. Ask again.")),
            _ => {}
        }
        Ok(())
    }

    fn started(&mut self, item: Item) {
        let (label, may_write) = (item.tool_label(), item.may_write());
        match item {
            Item::UserMessage { .. } => self.delivered = true,
            Item::AgentMessage(message) if message.is_commentary() => drop(self.muted.insert(message.id)),
            // A retry may use the same id again.
            Item::AgentMessage(message) => drop(self.muted.remove(&message.id)),
            Item::FileChange { id, .. } => self.edits.extend(label.clone().map(|label| (id, label))),
            _ => {}
        }
        if let Some(label) = label {
            self.reporter.tool(excerpt(&label, 400), may_write);
        }
    }

    fn completed(&mut self, message: AgentMessage) -> Result<()> {
        self.muted.insert(message.id.clone());
        let was_streamed = self.answering.as_ref() == Some(&message.id);
        match message.is_commentary() {
            _ if message.text.trim().is_empty() => {}
            true if was_streamed => self.reporter.demote_text(),
            true => self.reporter.activity(ActivityKind::Commentary, message.text),
            false => {
                self.answer_from(message.id);
                self.reporter.complete(&message.text)?;
            }
        }
        Ok(())
    }

    fn answer_from(&mut self, message: String) {
        if self.answering.as_ref() != Some(&message) {
            self.reporter.demote_text();
            self.answering = Some(message);
        }
    }

    /// Codex puts its summary of the main task last, where it looks live. What is injected meanwhile lands after it.
    pub async fn compaction(&mut self, child: &Child) -> Result<()> {
        self.started(Item::ContextCompaction);
        if self.delivered {
            let again = boundary::side_chat(&self.question.history).chain([boundary::question(self.question)]);
            child.inject(again).await?;
        }
        Ok(())
    }

    /// Passes `request` on, or drops it, which refuses it.
    pub fn request(&mut self, request: ServerRequest) {
        let may_pass = |kind: &RequestKind| {
            self.question.forward_requests && !(self.question.read_only && *kind == RequestKind::Approval)
        };
        let Some(kind) = request.kind().filter(may_pass) else {
            if request.kind() == Some(RequestKind::Approval) {
                let declined = format!("Declined: {}", excerpt(&request.summary(&self.edits), 400));
                self.reporter.activity(ActivityKind::Notice, declined);
            }
            return;
        };
        let summary = request.summary(&self.edits);
        let decided = self.reporter.request(kind, summary, request.method.clone(), request.params.clone());
        self.undecided.push(Box::pin(async move {
            if let Ok(decision) = decided.await {
                request.decide(decision);
            }
        }));
    }

    /// Waits until the caller has decided a request, and passes that on. `None` if none is open.
    pub async fn decision(&mut self) -> Option<()> {
        self.undecided.next().await
    }

    pub fn end(self, turn: Turn) -> Result<()> {
        let failure = turn.error.map(|TurnError { message, .. }| Error::model(&message)).or(self.failure);
        match (turn.status.as_str(), self.plan) {
            // In plan mode, Codex lifts the plan out of the message.
            ("completed", Some(plan)) => self.reporter.append(&format!("\n\n{plan}")),
            ("completed", None) => Ok(()),
            ("interrupted", _) if failure.is_none() => Err(Error::cancelled()),
            _ => Err(failure.unwrap_or_else(|| Error::model("Codex gave no reason"))),
        }
    }
}
