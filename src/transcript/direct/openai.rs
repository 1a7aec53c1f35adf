//! OpenAI's Chat Completions, which most other servers speak too.

use serde_json::{Value, json};

use super::api::{Api, Reply, Turn, count};
use crate::side::{Effort, Usage};

/// OpenAI's own word, and those of compatible servers.
const NATURAL_ENDS: [&str; 5] = ["stop", "eos", "eos_token", "end_turn", "stop_sequence"];

pub(super) struct ChatCompletions;

impl Api for ChatCompletions {
    fn url(&self, base: &str, _model: &str) -> String {
        format!("{base}/chat/completions")
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn body(&self, model: &str, effort: Option<Effort>, turns: &[Turn]) -> Value {
        let mut body = json!({
            "model": model,
            "messages": turns.iter().map(message).collect::<Value>(),
            "stream": true,
            "stream_options": { "include_usage": true },
        });
        if let Some(effort) = effort {
            body["reasoning_effort"] = effort.name().into();
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) -> String {
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        reply.stopped(&choice["finish_reason"], &NATURAL_ENDS);
        reply.refusal += choice["delta"]["refusal"].as_str().unwrap_or_default();
        if usage.is_object() {
            reply.usage = Some(Usage {
                input_tokens: count(&usage["prompt_tokens"]),
                cached_input_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                output_tokens: count(&usage["completion_tokens"]),
            });
        }
        choice["delta"]["content"].as_str().unwrap_or_default().to_owned()
    }
}

fn message(turn: &Turn) -> Value {
    let images =
        turn.images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": image.data_url() } }));
    // Some servers take nothing but a string.
    let content = if turn.images.is_empty() {
        json!(turn.text)
    } else {
        [json!({ "type": "text", "text": turn.text })].into_iter().chain(images).collect()
    };
    json!({ "role": turn.role_or("assistant"), "content": content })
}
