//! Understands the messages of the OpenAI, Anthropic and Gemini APIs, and of OpenClaw. Reasoning is never taken.

use std::borrow::Cow;

use serde_json::Value;

use super::json::{elements, first, first_text, parse_json};
use super::snapshot::Builder;
use crate::side::excerpt;

/// What is wrong with a record, to follow its place in a sentence.
pub(super) type Problem = &'static str;

pub(super) const NO_ROLE: Problem = "is no message, because it has no \"role\"";

pub(super) fn message(message: &Value, snapshot: &mut Builder) -> Result<(), Problem> {
    let role = message.get("role").ok_or(NO_ROLE)?.as_str().ok_or("has a \"role\" that is not text")?;
    let role = role.trim().to_lowercase();
    let given = message.get("content").or(message.get("parts"));
    let (content, calls) = (given.unwrap_or(&Value::Null), elements(&message["tool_calls"]));
    let role = match &*role {
        "tool" | "toolresult" | "function" if message.get("parts").is_none() => {
            snapshot.result(first_text(message, &["tool_call_id", "toolCallId", "name"]), &text_of(content));
            return Ok(());
        }
        _ if given.is_none() && calls.is_empty() => return Err("has no \"content\""),
        "human" => "user",
        "model" => "assistant",
        other => other,
    };
    snapshot.message(role, &text_of(content));
    for part in elements(content) {
        tool_part(part, snapshot);
    }
    for tool_call in calls {
        call(first_text(tool_call, &["id"]), first(tool_call, &["function", "custom"]), snapshot);
    }
    Ok(())
}

/// Takes in `part` if it is a tool's call or result.
pub(super) fn tool_part(part: &Value, snapshot: &mut Builder) {
    let id = first_text(part, &["call_id", "tool_use_id", "id"]);
    let kind = first_text(part, &["type"]);
    if kind.ends_with("tool_use") || matches!(kind, "toolCall" | "function_call" | "custom_tool_call") {
        call(id, part, snapshot);
    } else if kind.ends_with("tool_result") || kind.ends_with("_call_output") {
        snapshot.result(id, &text_of(first(part, &["content", "output"])));
    } else if let Some(function) = part.get("functionCall") {
        call(first_text(function, &["id", "name"]), function, snapshot);
    } else if let Some(function) = part.get("functionResponse") {
        let response = &function["response"];
        let output = first(response, &["output", "error"]).as_str().map_or_else(|| response.to_string(), str::to_owned);
        // A response may have an id although its call has none.
        for key in ["id", "name"] {
            if snapshot.result(first_text(function, &[key]), &output) {
                break;
            }
        }
    }
}

pub(super) fn call(id: &str, call: &Value, snapshot: &mut Builder) {
    snapshot.call(id, &describe_call(call));
}

/// A call as `name(key: value)`. Each argument is shortened by itself, so that a file's long content does not crowd
/// out its path.
pub(crate) fn describe_call(call: &Value) -> String {
    let given = first(call, &["input", "arguments", "args"]);
    let parsed = given.as_str().and_then(|text| parse_json::<Value>(text.as_bytes()).ok());
    let short =
        |value: &Value| value.as_str().map_or_else(|| excerpt(&value.to_string(), 160), |text| excerpt(text, 160));
    let arguments = match parsed.as_ref().unwrap_or(given) {
        Value::Object(fields) => {
            let fields = fields.iter().take(8).map(|(name, value)| format!("{name}: {}", short(value)));
            fields.collect::<Vec<_>>().join(", ")
        }
        other => short(other),
    };
    format!("{}({arguments})", first_text(call, &["name"]))
}

pub(crate) fn text_of(content: &Value) -> Cow<'_, str> {
    match content {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(parts) => {
            parts.iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n").into()
        }
        Value::Object(_) if content["thought"] == true => "".into(),
        Value::Object(_) if !first(content, &["inlineData", "fileData"]).is_null() => "[attachment]".into(),
        Value::Object(_) => match first_text(content, &["type"]).to_lowercase().as_str() {
            "text" | "input_text" | "output_text" | "refusal" | "" => first_text(content, &["text", "refusal"]).into(),
            "image" | "image_url" | "input_image" => "[image]".into(),
            "document" | "file" | "input_file" | "input_audio" => "[attachment]".into(),
            _ => "".into(),
        },
        scalar => scalar.to_string().into(),
    }
}
