//! Finds the records in a file: one on each line, or in a JSON document.

use std::io::{BufRead, Read};

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::conversation::Conversation;
use super::json::parse_json;
use super::snapshot::Snapshot;
use super::{Transcript, TranscriptError};
use crate::side::limits;

/// How a Claude Code record and a plain message begin. Neither can stand inside a JSON string.
const OPENINGS: [&str; 2] = ["{\"parentUuid\":", "{\"role\":"];

/// A saved request or chat, with its messages inside. They are parsed one at a time, so that memory stays near the
/// file's size.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow, alias = "history", alias = "contents")]
    messages: Vec<&'a RawValue>,
}

#[derive(Default)]
struct Reader {
    conversation: Conversation,
    /// How many records were taken in.
    taken: usize,
    skipped: usize,
    first_skipped: Option<Fault>,
}

struct Fault {
    place: String,
    problem: String,
}

impl From<Fault> for TranscriptError {
    fn from(Fault { place, problem }: Fault) -> Self {
        Self::Malformed { place, problem }
    }
}

pub(super) fn read(source: impl BufRead) -> Result<Snapshot, TranscriptError> {
    let past_limit = limits::TRANSCRIPT as u64 + 1;
    let mut source = source.take(past_limit);
    let mut reader = Reader::default();
    let (mut line, mut is_first) = (Vec::new(), true);
    for number in 1.. {
        line.clear();
        if source.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let is_document = is_first && opens_document(content(&line));
        is_first &= content(&line).is_empty();
        if is_document {
            source.read_to_end(&mut line)?;
        }
        Transcript::check_size(past_limit - source.limit())?;
        if is_document {
            reader.document(content(&line))?;
        } else {
            reader.line(&line, number)?;
        }
    }
    Ok(reader.finish()?)
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// Whether a file that begins with `line` is an array, or has values that span lines.
fn opens_document(line: &[u8]) -> bool {
    matches!(line, [b'[', ..] | [b'{'] | [b'{', .., b'{' | b'[' | b','])
}

/// The messages inside `json`, if it is an array or an [`Envelope`].
fn messages_in(json: &[u8]) -> Option<Vec<&RawValue>> {
    if json.starts_with(b"[") {
        return serde_json::from_slice(json).ok();
    }
    // Searching is much quicker than parsing every line twice.
    let may_hold =
        ["\"messages\"", "\"history\"", "\"contents\""].iter().any(|key| memmem::find(json, key.as_bytes()).is_some());
    may_hold.then(|| serde_json::from_slice(json).ok()).flatten().map(|envelope: Envelope| envelope.messages)
}

fn not_json(error: &serde_json::Error) -> String {
    format!("is not valid JSON ({})", error.to_string().replace("line 1 ", ""))
}

impl Reader {
    fn document(&mut self, document: &[u8]) -> Result<(), Fault> {
        for value in serde_json::Deserializer::from_slice(document).into_iter::<&RawValue>() {
            let value = value.map_err(|error| Fault { place: "the file".into(), problem: not_json(&error) })?;
            self.messages(messages_in(value.get().as_bytes()).unwrap_or_else(|| vec![value]))?;
        }
        Ok(())
    }

    fn messages(&mut self, messages: Vec<&RawValue>) -> Result<(), Fault> {
        for message in messages {
            let number = self.taken + self.skipped + 1;
            let place = || format!("message {number}");
            match parse_json(message.get().as_bytes()) {
                Ok(record) => self.record(&record, place)?,
                Err(error) => self.skip(Fault { place: place(), problem: not_json(&error) }),
            }
        }
        Ok(())
    }

    fn line(&mut self, line: &[u8], number: usize) -> Result<(), Fault> {
        let (json, place) = (content(line), || format!("line {number}"));
        if json.is_empty() {
            return Ok(());
        }
        if let Some(messages) = messages_in(json) {
            return self.messages(messages);
        }
        match parse_json(json) {
            Ok(record) => self.record(&record, place),
            // Its writer is in the middle of this line.
            Err(error) if error.is_eof() && self.taken > 0 && !line.ends_with(b"\n") => Ok(()),
            Err(error) => {
                self.skip(Fault { place: place(), problem: not_json(&error) });
                // After a crash, the next record is appended to the torn one.
                let mut starts = OPENINGS.iter().filter_map(|opening| memmem::rfind(json, opening.as_bytes()));
                let appended = starts.find_map(|start| parse_json(&json[start..]).ok());
                appended.map_or(Ok(()), |record| self.record(&record, place))
            }
        }
    }

    fn record(&mut self, record: &serde_json::Value, place: impl Fn() -> String) -> Result<(), Fault> {
        let Err(problem) = self.conversation.take(record) else {
            self.taken += 1;
            return Ok(());
        };
        let fault = Fault { place: place(), problem: problem.into() };
        // Nobody can mend an agent's own file, whereas a caller's mistake is likely to be in every message.
        if !self.conversation.is_from_agent() {
            return Err(fault);
        }
        self.skip(fault);
        Ok(())
    }

    fn skip(&mut self, fault: Fault) {
        self.skipped += 1;
        self.first_skipped.get_or_insert(fault);
    }

    fn finish(self) -> Result<Snapshot, Fault> {
        let skipped = self.first_skipped.as_ref().map(|Fault { place, problem }| match self.skipped {
            1 => format!("Part of the transcript was skipped: {place} {problem}."),
            count => format!("{count} parts of the transcript were skipped. The first: {place} {problem}."),
        });
        let is_foreign = self.taken > 0 && !self.conversation.is_understood();
        let snapshot = self.conversation.finish(skipped);
        match self.first_skipped {
            _ if !snapshot.is_empty => Ok(snapshot),
            _ if is_foreign => Err(Fault {
                place: "no record".into(),
                problem: "is a message that btw can read. If this is a Codex rollout, ask its thread instead: \
                          `btw -t ID`, with the id that ends the file's name"
                    .into(),
            }),
            Some(fault) => Err(fault),
            None => Ok(snapshot),
        }
    }
}
