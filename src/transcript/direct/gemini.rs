//! Google's `streamGenerateContent`.

use serde_json::{Value, json};

use super::api::{Api, Ending, Reply, Turn, count, thinking_budget};
use crate::side::{Effort, Usage};

pub(super) struct GenerateContent;

impl Api for GenerateContent {
    fn url(&self, base: &str, model: &str) -> String {
        // Google itself lists its models as `models/NAME` and `tunedModels/NAME`.
        let collection = if model.contains('/') { "" } else { "models/" };
        format!("{}/v1beta/{collection}{model}:streamGenerateContent?alt=sse", base.trim_end_matches("/v1beta"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn body(&self, model: &str, effort: Option<Effort>, turns: &[Turn]) -> Value {
        let mut body = json!({ "contents": turns.iter().map(content).collect::<Value>() });
        if let Some(effort) = effort {
            body["generationConfig"] = json!({ "thinkingConfig": thinking(model, effort) });
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) -> String {
        let (candidate, usage) = (&event["candidates"][0], &event["usageMetadata"]);
        reply.stopped(&candidate["finishReason"], &["STOP"]);
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            reply.ending = Some(Ending::CutShort(format!("the prompt was blocked ({reason})")));
        }
        if usage.is_object() {
            reply.usage = Some(Usage {
                input_tokens: count(&usage["promptTokenCount"]),
                cached_input_tokens: count(&usage["cachedContentTokenCount"]),
                output_tokens: count(&usage["candidatesTokenCount"])
                    .saturating_add(count(&usage["thoughtsTokenCount"])),
            });
        }
        let parts = candidate["content"]["parts"].as_array().into_iter().flatten();
        parts.filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str()).collect()
    }
}

fn content(turn: &Turn) -> Value {
    let images = turn.images.iter();
    let images =
        images.map(|image| json!({ "inlineData": { "mimeType": image.media_type(), "data": image.base64() } }));
    let parts: Value = [json!({ "text": turn.text })].into_iter().chain(images).collect();
    json!({ "role": turn.role_or("model"), "parts": parts })
}

/// Gemini 2 takes a budget. Later models take a level, and cannot stop thinking altogether.
fn thinking(model: &str, effort: Effort) -> Value {
    if model.contains("gemini-2") {
        return json!({ "thinkingBudget": thinking_budget(effort) });
    }
    let level = match effort {
        Effort::None | Effort::Minimal => "MINIMAL",
        Effort::Low => "LOW",
        Effort::Medium => "MEDIUM",
        Effort::High | Effort::XHigh | Effort::Max => "HIGH",
    };
    json!({ "thinkingLevel": level })
}
