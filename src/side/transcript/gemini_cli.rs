//! The records of a Gemini CLI chat. In its JSON Lines, a message is written again whenever it grows.
//! A `$patch` restates or compresses earlier messages, which are kept here as they were first written.

use std::collections::HashMap;

use serde_json::Value;

use super::json::{elements, first_text};
use super::messages::{self, text_of};
use super::snapshot::Builder;

#[derive(Default)]
pub(super) struct GeminiCli {
    /// The ids of the messages that stand, in order.
    order: Vec<String>,
    taken: HashMap<String, Taken>,
}

/// How much of a message is in the snapshot.
struct Taken {
    /// How many messages came before it.
    position: usize,
    /// How long the conversation was before it.
    length: usize,
    has_text: bool,
    calls: usize,
}

pub(super) fn wrote(record: &Value) -> bool {
    let has = |key: &str| record.get(key).is_some();
    let is_message = record["type"] == "gemini" || (record["type"] == "user" && has("content") && !has("message"));
    is_message || ["projectHash", "$set", "$rewindTo", "$patch"].into_iter().any(has)
}

impl GeminiCli {
    pub fn take(&mut self, record: &Value, snapshot: &mut Builder) {
        if let Some(messages) = record["$set"]["messages"].as_array() {
            *self = Self::default();
            snapshot.undo(0);
            messages.iter().for_each(|message| self.message(message, snapshot));
        } else if let Some(id) = record["$rewindTo"].as_str() {
            self.rewind(id, snapshot);
        } else {
            self.message(record, snapshot);
        }
    }

    fn rewind(&mut self, id: &str, snapshot: &mut Builder) {
        let Some(&Taken { position, length, .. }) = self.taken.get(id) else { return };
        snapshot.undo(length);
        for id in self.order.drain(position..) {
            self.taken.remove(&id);
        }
    }

    fn message(&mut self, message: &Value, snapshot: &mut Builder) {
        let role = match first_text(message, &["type"]) {
            "user" => "user",
            "gemini" => "assistant",
            _ => return,
        };
        let position = self.order.len();
        let id = message["id"].as_str().map_or_else(|| format!("#{position}"), str::to_owned);
        let taken = self.taken.entry(id).or_insert_with_key(|id| {
            self.order.push(id.clone());
            Taken { position, length: snapshot.len(), has_text: false, calls: 0 }
        });

        let text = text_of(&message["content"]);
        if !taken.has_text {
            snapshot.message(role, &text);
            taken.has_text = !text.trim().is_empty();
        }
        let calls = elements(&message["toolCalls"]);
        for call in calls.iter().skip(taken.calls) {
            messages::call(first_text(call, &["id", "name"]), call, snapshot);
        }
        taken.calls = taken.calls.max(calls.len());

        let parts = calls.iter().flat_map(|call| elements(&call["result"])).chain(elements(&message["content"]));
        for part in parts.filter(|part| part.get("functionResponse").is_some()) {
            messages::tool_part(part, snapshot);
        }
    }
}
