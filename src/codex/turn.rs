//! Runs the child's one turn and tells it as side events.

use std::collections::{HashMap, HashSet};

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::{Value, json};

use super::child::{Child, TurnState};
use super::client::{CallError, connection_lost, too_large};
use super::fork::{Delivery, Fork};
use super::hooks;
use super::item::{AgentMessage, Item};
use super::requests::ServerRequest;
use super::router::Incoming;
use super::wire::{Notice, Tokens, Turn, TurnError};
use super::{CodexOptions, prompt_hook};
use crate::side::{ActivityKind, Error, Question, Reporter, RequestKind, Result, boundary, excerpt};

/// Puts the boundary and the question to the child, and reports until its turn ends.
pub(super) async fn run(
    fork: Fork,
    question: &Question,
    options: &CodexOptions,
    reporter: &mut Reporter,
) -> Result<()> {
    let Fork { mut child, plan, .. } = fork;
    let mut messages = boundary::preamble(question);
    let mut input = Vec::new();
    match &plan.delivery {
        Delivery::Injected(prompt_hooks) => {
            let (cwd, model) = (&plan.expected.cwd, &plan.expected.model);
            let prompt = prompt_hook::Prompt { text: &question.text, child: &child.id, cwd, model };
            for hook in prompt_hooks {
                prompt_hook::run(hook, &prompt, options).await?;
            }
            messages.push(boundary::question(question));
        }
        Delivery::Input => {
            input.push(json!({ "type": "text", "text": question.text }));
            input.extend(question.images.iter().map(|image| json!({ "type": "image", "url": image.data_url() })));
        }
    }
    child.inject(messages).await?;
    child.client.router.take_refreshes(&child.id, question.forward_requests);

    let teller = Teller::new(question, reporter, input.is_empty());
    let mut params = plan.turn_params;
    params.extend([("threadId".into(), json!(child.id)), ("input".into(), input.into())]);
    follow(&mut child, params.into(), teller).await
}

async fn follow(child: &mut Child, params: Value, mut teller: Teller<'_>) -> Result<()> {
    #[derive(Deserialize)]
    struct Started {
        turn: Turn,
    }

    let client = child.client.clone();
    let mut start = std::pin::pin!(client.call::<Started>("turn/start", params));
    let mut replied = false;
    child.inbox.turn = TurnState::Starting;
    loop {
        // The turn's events can overtake the reply to its start, and can be the last that Codex ever sends.
        tokio::select! {
            biased;
            Some(()) = teller.undecided.next() => {}
            incoming = child.inbox.next() => match incoming.ok_or_else(connection_lost)? {
                Incoming::Request(request) => teller.request(request),
                Incoming::TooLarge => return Err(too_large()),
                Incoming::Notice(Notice::TurnCompleted { turn }) => return teller.end(turn),
                Incoming::Notice(Notice::ItemStarted { item: Item::ContextCompaction }) => teller.compaction(child).await?,
                Incoming::Notice(notice) => teller.notice(notice)?,
            },
            reply = &mut start, if !replied => {
                replied = true;
                match reply {
                    Ok(Started { turn }) => child.inbox.turn = TurnState::Running(turn.id),
                    Err(refusal @ CallError::Refused { .. }) => {
                        child.inbox.turn = TurnState::Idle;
                        return Err(refusal.into());
                    }
                    // The events still tell how the turn went, or that the connection is gone.
                    Err(CallError::Closed { .. } | CallError::Unusable { .. }) => {}
                }
            }
        }
    }
}

/// Turns Codex's notices into side events. The answer is the last message that is not commentary.
struct Teller<'a> {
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

impl<'a> Teller<'a> {
    fn new(question: &'a Question, reporter: &'a mut Reporter, delivered: bool) -> Self {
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

    fn notice(&mut self, notice: Notice) -> Result<()> {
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
    async fn compaction(&mut self, child: &Child) -> Result<()> {
        self.started(Item::ContextCompaction);
        if self.delivered {
            let again = boundary::side_chat(&self.question.history).chain([boundary::question(self.question)]);
            child.inject(again).await?;
        }
        Ok(())
    }

    /// Passes `request` on, or drops it, which refuses it.
    fn request(&mut self, request: ServerRequest) {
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

    fn end(self, turn: Turn) -> Result<()> {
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
