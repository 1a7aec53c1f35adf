//! Reads a conversation from JSON Lines or a JSON array.

mod formats;
mod snapshot;

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::formats::Conversation;
use self::snapshot::Snapshot;
use crate::side::{Error, limits};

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
    #[error("{place} {problem}. Use UTF-8 JSON Lines or a JSON array of {{role, content}} messages.")]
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
        let mut source = source.take(limits::TRANSCRIPT as u64 + 1);
        let mut conversation = Conversation::default();
        let (mut line, mut is_first) = (Vec::new(), true);
        for number in 1.. {
            line.clear();
            if source.read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let start = content(&line);
            let is_document = is_first && (start.starts_with(b"[") || start == b"{");
            is_first &= start.is_empty();
            if is_document {
                source.read_to_end(&mut line)?;
            }
            Self::check_size(limits::TRANSCRIPT as u64 + 1 - source.limit())?;
            match content(&line) {
                [] => {}
                document if is_document => read_document(document, &mut conversation)?,
                record => match serde_json::from_slice(record) {
                    // Its writer is in the middle of this line.
                    Err(error) if error.is_eof() && number > 1 && !line.ends_with(b"\n") => {}
                    parsed => take(parsed, &mut conversation, || format!("line {number}"))?,
                },
            }
        }
        Ok(Self(Arc::new(conversation.finish())))
    }

    /// Fails if a transcript of `bytes` is too large, so that a file can be refused without being read.
    pub fn check_size(bytes: u64) -> crate::Result<()> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        limits::check("The transcript", bytes, limits::TRANSCRIPT, "Pass only its end, which is all that is used.")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.text
    }

    pub(crate) fn omissions(&self) -> Option<String> {
        self.0.omissions.clone()
    }
}

impl TryFrom<Box<RawValue>> for Transcript {
    type Error = String;

    fn try_from(json: Box<RawValue>) -> Result<Self, String> {
        let transcript = match serde_json::from_str::<String>(json.get()) {
            Ok(file) => Self::read(file.as_bytes()),
            Err(_) => {
                let mut conversation = Conversation::default();
                read_document(json.get().as_bytes(), &mut conversation).map(|()| Self(Arc::new(conversation.finish())))
            }
        };
        transcript.map_err(|error| format!("in the transcript, {error}"))
    }
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// Values that may span lines. An array is parsed a message at a time, which keeps memory near the file's size.
fn read_document(document: &[u8], conversation: &mut Conversation) -> Result<(), TranscriptError> {
    let mut number = 0;
    for value in serde_json::Deserializer::from_slice(document).into_iter::<&RawValue>() {
        let value = value.map_err(|error| not_json("the file".into(), &error))?;
        for message in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            number += 1;
            take(serde_json::from_str(message.get()), conversation, || format!("message {number}"))?;
        }
    }
    Ok(())
}

fn take(
    record: serde_json::Result<Value>,
    conversation: &mut Conversation,
    place: impl Fn() -> String,
) -> Result<(), TranscriptError> {
    let record = record.map_err(|error| not_json(place(), &error))?;
    // A saved API request has its messages inside.
    let records = record["messages"].as_array().map_or(std::slice::from_ref(&record), Vec::as_slice);
    let taken = records.iter().try_for_each(|record| conversation.take(record));
    taken.map_err(|problem| TranscriptError::Malformed { place: place(), problem: problem.into() })
}

fn not_json(place: String, error: &serde_json::Error) -> TranscriptError {
    TranscriptError::Malformed {
        place,
        problem: format!("is not valid JSON ({})", error.to_string().replace("line 1 ", "")),
    }
}

#[cfg(test)]
mod tests;
