//! Understands the messages of OpenAI, Anthropic, Claude Code and OpenClaw. Reasoning is never taken.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

use super::snapshot::{Builder, Snapshot};
use crate::side::excerpt;

#[derive(Default)]
pub(super) struct Conversation {
    snapshot: Builder,
    /// For each record of a Claude Code file, how long the conversation was after it.
    lengths: HashMap<String, usize>,
    /// Whether this is the file of a Claude Code sub-agent. In any other, their records are skipped.
    is_sidechain: Option<bool>,
}

/// The first of `keys` that `value` has.
fn first<'a>(value: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &value[key]).find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

fn first_text<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    first(value, keys).as_str().unwrap_or_default()
}

impl Conversation {
    /// Takes in one record, or says what is wrong with it.
    pub fn take(&mut self, record: &Value) -> Result<(), &'static str> {
        if record["isSidechain"].as_bool().is_some_and(|this| *self.is_sidechain.get_or_insert(this) != this) {
            return Ok(());
        }
        match first_text(record, &["type"]) {
            _ if record.get("role").is_some() => self.message(record)?,
            "user" | "assistant" | "message" if record["isMeta"] != true => {
                self.follow_rewind(record);
                self.message(&record["message"])?;
            }
            "" => return Err("is no message, because it has no \"role\""),
            // An item of the Responses API, or a record that only its own program needs.
            _ => self.tool_part(record),
        }
        if let Some(id) = record["uuid"].as_str() {
            self.lengths.insert(id.to_owned(), self.snapshot.len());
        }
        Ok(())
    }

    pub fn finish(self) -> Snapshot {
        self.snapshot.finish()
    }

    /// Claude Code leaves undone messages in its file. The next prompt names the record that it really follows.
    fn follow_rewind(&mut self, record: &Value) {
        let is_prompt = record["type"] == "user" && record["message"]["content"][0]["type"] != "tool_result";
        let length = match record.get("parentUuid") {
            Some(Value::Null) => Some(0),
            Some(Value::String(parent)) => self.lengths.get(parent).copied(),
            _ => None,
        };
        if let Some(length) = length.filter(|_| is_prompt) {
            self.snapshot.truncate(length);
        }
    }

    fn message(&mut self, message: &Value) -> Result<(), &'static str> {
        let role = message["role"].as_str().ok_or("has a \"role\" that is not text")?.trim().to_lowercase();
        let content = &message["content"];
        if matches!(&*role, "tool" | "toolresult" | "function") {
            self.snapshot.result(first_text(message, &["tool_call_id", "toolCallId", "name"]), &text_of(content));
            return Ok(());
        }
        let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
        if message.get("content").is_none() && calls.is_empty() {
            return Err("has no \"content\"");
        }
        self.snapshot.message(if role == "human" { "user" } else { &role }, &text_of(content));
        for part in content.as_array().into_iter().flatten() {
            self.tool_part(part);
        }
        for call in calls {
            self.call(first_text(call, &["id"]), first(call, &["function", "custom"]));
        }
        Ok(())
    }

    fn tool_part(&mut self, part: &Value) {
        let id = first_text(part, &["call_id", "tool_use_id", "id"]);
        let kind = first_text(part, &["type"]);
        if kind.ends_with("tool_use") || matches!(kind, "toolCall" | "function_call" | "custom_tool_call") {
            self.call(id, part);
        } else if kind.ends_with("tool_result") || kind.ends_with("_call_output") {
            self.snapshot.result(id, &text_of(first(part, &["content", "output"])));
        }
    }

    /// Each argument is shortened by itself, so that a file's long content does not crowd out its path.
    fn call(&mut self, id: &str, call: &Value) {
        let given = first(call, &["input", "arguments"]);
        let parsed = given.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let short =
            |value: &Value| value.as_str().map_or_else(|| excerpt(&value.to_string(), 160), |text| excerpt(text, 160));
        let arguments = match parsed.as_ref().unwrap_or(given) {
            Value::Object(fields) => fields
                .iter()
                .take(8)
                .map(|(name, value)| format!("{name}: {}", short(value)))
                .collect::<Vec<_>>()
                .join(", "),
            other => short(other),
        };
        self.snapshot.call(id, &format!("{}({arguments})", first_text(call, &["name"])));
    }
}

fn text_of(content: &Value) -> Cow<'_, str> {
    match content {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(parts) => {
            parts.iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n").into()
        }
        Value::Object(_) => match first_text(content, &["type"]).to_lowercase().as_str() {
            "text" | "input_text" | "output_text" | "refusal" | "" => first_text(content, &["text", "refusal"]).into(),
            "image" | "image_url" | "input_image" => "[image]".into(),
            "document" | "file" | "input_file" | "input_audio" => "[attachment]".into(),
            _ => "".into(),
        },
        scalar => scalar.to_string().into(),
    }
}
