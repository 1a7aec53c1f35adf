//! Reads a conversation from JSON Lines or a JSON array.

mod claude_code;
mod conversation;
mod gemini_cli;
mod json;
mod messages;
mod model;
mod records;
mod snapshot;

use std::io::{self, BufRead};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use self::claude_code::UserRecord;
pub(crate) use self::json::parse_json;
pub(crate) use self::messages::{describe_call, text_of};
pub(crate) use self::model::{Answerer, Effort, Model, Provider};
use self::snapshot::Snapshot;
use crate::side::boundary::{self, Message, Role};
use crate::side::{ActivityKind, Error, MainTask, Question, Reporter, limits};

/// A conversation, cut down to what a side question needs. In JSON it is an array of messages, or the text of a file.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Box<RawValue>")]
#[schemars(with = "Value", extend("type" = ["array", "string"]))]
pub struct Transcript(Arc<Snapshot>);

/// Why a transcript cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TranscriptError {
    /// It could not be read.
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    /// It is not a conversation.
    #[error("{place} {problem}. A transcript is UTF-8 JSON Lines or a JSON array of {{role, content}} messages.")]
    Malformed {
        /// Such as `line 3`.
        place: String,
        /// What is wrong there.
        problem: String,
    },
    /// It is over [`limits::TRANSCRIPT`].
    #[error(transparent)]
    TooLarge(#[from] Error),
}

impl Transcript {
    /// Reads `source`, which may be a file that is still being written. JSON Lines are read one at a time.
    pub fn read(source: impl BufRead) -> Result<Self, TranscriptError> {
        records::read(source).map(|snapshot| Self(Arc::new(snapshot)))
    }

    /// Fails if a transcript of `bytes` is too large, so that a file can be refused without being read.
    pub fn check_size(bytes: u64) -> crate::Result<()> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        limits::check("The transcript", bytes, limits::TRANSCRIPT, "Pass only its end, which is all that is used.")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty
    }

    /// All that a model gets for `question`. The caller is told what was left out.
    pub(crate) fn messages<'a>(
        &'a self,
        main_task: Option<&MainTask>,
        question: &'a Question,
        reporter: &Reporter,
    ) -> Vec<Message<'a>> {
        for omission in &self.0.omissions {
            reporter.activity(ActivityKind::Notice, omission.clone());
        }
        let mut messages = vec![Message::new(Role::User, &self.0.text)];
        messages.extend(boundary::preamble(question, main_task));
        messages.push(boundary::question(question));
        messages
    }
}

impl TryFrom<Box<RawValue>> for Transcript {
    type Error = String;

    fn try_from(json: Box<RawValue>) -> Result<Self, String> {
        let json = json.get().as_bytes();
        let file = parse_json::<String>(json);
        let transcript = Self::read(file.as_ref().map_or(json, String::as_bytes));
        transcript.map_err(|error| format!("in the transcript, {error}"))
    }
}

#[cfg(test)]
mod tests;
