//! The parts of Anthropic's Messages API that a direct call and the Claude CLI share.

use serde_json::{Value, json};

use crate::side::{Image, Usage};

/// The `content` of a message.
pub(super) fn content<'a>(text: &str, images: impl IntoIterator<Item = &'a Image>) -> Value {
    let images = images.into_iter().map(|image| {
        json!({
            "type": "image",
            "source": { "type": "base64", "media_type": image.media_type(), "data": image.base64() },
        })
    });
    images.chain([json!({ "type": "text", "text": text })]).collect()
}

pub(super) fn usage(usage: &Value) -> Usage {
    let tokens = |kind: &str| usage[kind].as_u64().unwrap_or_default();
    let cached = tokens("cache_read_input_tokens");
    let uncached = tokens("input_tokens").saturating_add(tokens("cache_creation_input_tokens"));
    Usage {
        input_tokens: uncached.saturating_add(cached),
        cached_input_tokens: cached,
        output_tokens: tokens("output_tokens"),
    }
}
