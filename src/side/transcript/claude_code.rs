//! The records of a Claude Code conversation file.
//!
//! They form a tree, and messages that the user has undone stay in the file. Following `parentUuid` back from the last
//! record would lose too much, because compactions, parallel tool calls and old versions branch too. So everything is
//! taken in order, and only a prompt that takes the place of an earlier prompt undoes anything.

use std::collections::HashMap;

use serde_json::Value;

use super::json::{elements, first_text};
use super::messages::{self, Problem, text_of};
use super::snapshot::Builder;

/// How a `!` command, a slash command and their output begin.
const COMMANDS: [&str; 3] = ["<bash-", "<command-", "<local-command-"];
/// How Claude Code's notes to its own model begin.
const NOTES: [&str; 3] = ["<local-command-caveat>", "Caveat: ", "<system-reminder>"];
const INTERRUPTION: &str = "[Request interrupted by user";
/// More than anyone types while one tool runs.
const MOST_QUEUED: usize = 100;

/// What a record of type `user` really is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UserRecord {
    Prompt,
    /// A `!` command, a slash command, or the output of one.
    Command,
    /// Text that Claude Code wrote in the user's name: a slash command's prompt, or a compaction's summary.
    Generated,
    ToolResult,
    Interruption,
    /// A note from Claude Code to its model, which says nothing of the conversation.
    Note,
}

impl UserRecord {
    pub fn of(record: &Value) -> Self {
        let content = &record["message"]["content"];
        let text = text_of(content);
        let starts_with = |openings: &[&str]| openings.iter().any(|opening| text.trim_start().starts_with(opening));
        if elements(content).iter().any(|part| part["type"] == "tool_result") {
            Self::ToolResult
        } else if record["isMeta"] == true && starts_with(&NOTES) {
            Self::Note
        } else if record["isMeta"] == true || record["isCompactSummary"] == true {
            Self::Generated
        } else if starts_with(&[INTERRUPTION]) {
            Self::Interruption
        } else if starts_with(&COMMANDS) {
            Self::Command
        } else {
            Self::Prompt
        }
    }
}

#[derive(Default)]
pub(super) struct ClaudeCode {
    /// For each record, how long the conversation was after it, or `None` if it has been undone.
    lengths: HashMap<String, Option<usize>>,
    /// The records that have not been undone, in order.
    live: Vec<String>,
    /// The prompts among those.
    prompts: Vec<Prompt>,
    /// What the user has typed and the model has not been given yet.
    queued: Vec<String>,
    /// Whether this is the file of a sub-agent. In any other, their records are skipped.
    is_sidechain: Option<bool>,
}

struct Prompt {
    /// How long the conversation was before it.
    length: usize,
    /// How many live records came before it.
    position: usize,
    session: String,
}

impl ClaudeCode {
    pub fn belongs(&mut self, record: &Value) -> bool {
        record["isSidechain"].as_bool().is_none_or(|this| *self.is_sidechain.get_or_insert(this) == this)
    }

    pub fn take(&mut self, record: &Value, snapshot: &mut Builder) -> Result<(), Problem> {
        let id = record["uuid"].as_str();
        // A compaction can write earlier records again.
        if id.is_some_and(|id| self.lengths.contains_key(id)) {
            return Ok(());
        }
        match first_text(record, &["type"]) {
            "user" => self.user(record, snapshot)?,
            "assistant" | "message" => messages::message(&record["message"], snapshot)?,
            "attachment" if record["attachment"]["type"] == "queued_command" => {
                self.queued.clear();
                snapshot.message("user", &text_of(&record["attachment"]["prompt"]));
            }
            "queue-operation" if record["operation"] != "enqueue" => self.queued.clear(),
            "queue-operation" if self.queued.len() < MOST_QUEUED => {
                self.queued.push(text_of(&record["content"]).into())
            }
            "" => return Err(messages::NO_ROLE),
            _ => {}
        }
        if let Some(id) = id {
            self.lengths.insert(id.to_owned(), Some(snapshot.len()));
            self.live.push(id.to_owned());
        }
        Ok(())
    }

    pub fn finish(self, snapshot: &mut Builder) {
        for text in self.queued {
            snapshot.message("queued", &text);
        }
    }

    fn user(&mut self, record: &Value, snapshot: &mut Builder) -> Result<(), Problem> {
        match UserRecord::of(record) {
            UserRecord::Note => return Ok(()),
            kind @ (UserRecord::Prompt | UserRecord::Command) => {
                self.queued.clear();
                self.follow_rewind(record, kind, snapshot);
                let session = first_text(record, &["sessionId"]).to_owned();
                self.prompts.push(Prompt { length: snapshot.len(), position: self.live.len(), session });
            }
            UserRecord::Generated | UserRecord::ToolResult | UserRecord::Interruption => {}
        }
        messages::message(&record["message"], snapshot)
    }

    fn follow_rewind(&mut self, record: &Value, kind: UserRecord, snapshot: &mut Builder) {
        let length = match record.get("parentUuid") {
            Some(Value::Null) => 0,
            Some(Value::String(parent)) => match self.lengths.get(parent) {
                Some(Some(length)) => *length,
                // What seemed undone goes on, as when two terminals have the conversation open.
                Some(None) => return snapshot.redo(),
                None => return,
            },
            _ => return,
        };
        let index = self.prompts.partition_point(|prompt| prompt.length < length);
        let Some(replaced) = self.prompts.get(index).filter(|prompt| prompt.length == length) else { return };
        // Version 1.0 hung commands on the opening note, and a second session in the file starts at nothing too.
        if length == 0 && (kind == UserRecord::Command || replaced.session != first_text(record, &["sessionId"])) {
            return;
        }
        snapshot.undo(length);
        for id in self.live.drain(replaced.position..) {
            self.lengths.insert(id, None);
        }
        self.prompts.truncate(index);
    }
}
