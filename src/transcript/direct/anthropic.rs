//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::api::{Api, Reply, Turn, thinking_budget};
use crate::side::Effort;
use crate::transcript::anthropic::{content, usage};

/// The API wants a limit. Every model from Claude 3.7 on allows this one, and it is above every thinking budget.
const MAX_TOKENS: u32 = 32_000;
/// The first version that takes a level of effort. Earlier ones take a budget, which later ones refuse.
const FIRST_WITH_LEVELS: (u32, u32) = (4, 6);

pub(super) struct Messages;

impl Api for Messages {
    fn url(&self, base: &str, _model: &str) -> String {
        format!("{}/v1/messages", base.trim_end_matches("/v1"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".into())]).collect()
    }

    fn body(&self, model: &str, effort: Option<Effort>, turns: &[Turn]) -> Value {
        let message = |turn: &Turn| json!({ "role": turn.role_or("assistant"), "content": content(&turn.text, turn.images.iter().copied()) });
        let messages: Value = turns.iter().map(message).collect();
        let mut body = json!({ "model": model, "messages": messages, "max_tokens": MAX_TOKENS, "stream": true });
        let version = version(model);
        match effort {
            None => {}
            Some(Effort::None) => body["thinking"] = json!({ "type": "disabled" }),
            Some(effort) if version < FIRST_WITH_LEVELS => {
                body["thinking"] = json!({ "type": "enabled", "budget_tokens": thinking_budget(effort) });
            }
            Some(effort) => {
                let lacks_level = effort == Effort::XHigh && version == FIRST_WITH_LEVELS;
                let level = if lacks_level { Effort::High } else { effort.at_least_low() };
                body["thinking"] = json!({ "type": "adaptive" });
                body["output_config"] = json!({ "effort": level.name() });
            }
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) -> String {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => reply.usage = Some(usage(&event["message"]["usage"])),
            "content_block_delta" => return event["delta"]["text"].as_str().unwrap_or_default().to_owned(),
            "message_delta" => {
                reply.stopped(&event["delta"]["stop_reason"], &["end_turn", "stop_sequence"]);
                // Its counts are totals, and it may leave out those of the input.
                let (totals, so_far) = (usage(&event["usage"]), reply.usage.get_or_insert_default());
                so_far.input_tokens = so_far.input_tokens.max(totals.input_tokens);
                so_far.cached_input_tokens = so_far.cached_input_tokens.max(totals.cached_input_tokens);
                so_far.output_tokens = totals.output_tokens;
            }
            "message_stop" => reply.is_over = true,
            _ => {}
        }
        String::new()
    }
}

/// `(4, 5)` for `claude-haiku-4-5-20251001`. A Claude without a number is a new one, and another maker's model takes
/// what the oldest Claude takes.
fn version(model: &str) -> (u32, u32) {
    let Some((_, name)) = model.split_once("claude-") else { return (0, 0) };
    let mut numbers = name.split(['-', '.', '@']).filter(|part| part.len() <= 2).filter_map(|part| part.parse().ok());
    (numbers.next().unwrap_or(u32::MAX), numbers.next().unwrap_or(0))
}
