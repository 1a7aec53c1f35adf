//! Tells what happens in a child's turn as side events.

use std::collections::{HashMap, HashSet};

use super::handle::Child;
use super::hooks;
use crate::codex::protocol::{AgentMessage, Change, Item, Notice, Tokens, Turn, TurnError, TurnItem};
use crate::side::{ActivityKind, Error, MainTask, Question, Reporter, Result, boundary, clip};

/// The answer is the last message that is not commentary.
pub struct TurnReport<'a> {
    question: &'a Question,
    main_task: &'a MainTask,
    pub reporter: &'a mut Reporter,
    /// Whether the question is in the child's history, past any prompt hook.
    delivered: bool,
    turn: Option<String>,
    /// The message that the reporter's text comes from.
    answering: Option<String>,
    /// Messages whose further deltas are not part of the answer: commentary, and those already complete.
    muted: HashSet<String>,
    plan: Option<String>,
    /// By item id, since the approval of a file change names only that.
    pub edits: HashMap<String, String>,
    total_tokens: Tokens,
    failure: Option<Error>,
}

impl<'a> TurnReport<'a> {
    pub fn new(question: &'a Question, main_task: &'a MainTask, reporter: &'a mut Reporter, delivered: bool) -> Self {
        Self {
            question,
            main_task,
            reporter,
            delivered,
            turn: None,
            answering: None,
            muted: HashSet::new(),
            plan: None,
            edits: HashMap::new(),
            total_tokens: Tokens::default(),
            failure: None,
        }
    }

    pub fn notice(&mut self, notice: Notice) -> Result<()> {
        self.note_edits(&notice);
        match notice {
            Notice::Delta { item_id, delta } if !self.muted.contains(&item_id) => {
                self.answer_from(item_id);
                self.reporter.append(&delta)?;
            }
            Notice::TurnStarted { turn } => self.turn = Some(turn.id),
            Notice::ItemStarted { item } => self.started(&item.id, item.item),
            Notice::ItemCompleted { item: TurnItem { id, item: Item::AgentMessage(message), .. } } => {
                self.completed(id, message)?
            }
            Notice::ItemCompleted { item: TurnItem { item: Item::Plan { text }, .. } } => self.plan = Some(text),
            Notice::ItemCompleted { item } => {
                if let Some(label) = item.item.tool_label() {
                    let (status, note) = item.ending();
                    self.reporter.tool_ended(&item.id, &clip(&label), status, note);
                }
            }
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

    pub fn note_edits(&mut self, notice: &Notice) {
        if let Notice::ItemStarted { item: TurnItem { id, item: item @ Item::FileChange { changes }, .. } } = notice {
            let lines: Vec<_> = item.tool_label().into_iter().chain(changes.iter().map(Change::as_diff)).collect();
            self.edits.insert(id.clone(), lines.join("\n"));
        }
    }

    fn started(&mut self, id: &str, item: Item) {
        let (label, may_write) = (item.tool_label(), item.may_write());
        match item {
            Item::UserMessage { .. } => self.delivered = true,
            Item::AgentMessage(message) if message.is_commentary() => drop(self.muted.insert(id.to_owned())),
            // A retry may use the same id again.
            Item::AgentMessage(_) => drop(self.muted.remove(id)),
            _ => {}
        }
        if let Some(label) = label {
            self.reporter.tool_started(id, clip(&label), may_write);
        }
    }

    fn completed(&mut self, id: String, message: AgentMessage) -> Result<()> {
        self.muted.insert(id.clone());
        let was_streamed = self.answering.as_ref() == Some(&id);
        match message.is_commentary() {
            _ if message.text.trim().is_empty() => {}
            true if was_streamed => self.reporter.demote_text(),
            true => self.reporter.activity(ActivityKind::Commentary, message.text),
            false => {
                self.answer_from(id);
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
    pub async fn compaction(&mut self, id: &str, child: &Child) -> Result<()> {
        self.started(id, Item::ContextCompaction);
        if self.delivered {
            let again = boundary::preamble(self.question, Some(self.main_task))
                .into_iter()
                .chain([boundary::question(self.question)]);
            child.inject(&[], again).await?;
        }
        Ok(())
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
