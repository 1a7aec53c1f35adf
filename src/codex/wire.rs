//! The shapes that several calls share, and the notifications that we listen to.
//!
//! They are written by hand and take only the fields that we use, so that a newer Codex can add what it likes.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::item::Item;
use crate::side::Usage;
use crate::side::boundary::{Message, Role};

/// Frequent or large notifications that we have no use for.
pub(super) const MUTED: &[&str] = &[
    "account/rateLimits/updated",
    "hook/started",
    "item/commandExecution/outputDelta",
    "item/fileChange/outputDelta",
    "item/fileChange/patchUpdated",
    "item/plan/delta",
    "item/reasoning/summaryPartAdded",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "mcpServer/startupStatus/updated",
    "thread/started",
    "thread/status/changed",
    "turn/diff/updated",
];

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ThreadInfo {
    pub id: String,
    pub path: Option<PathBuf>,
    pub cwd: PathBuf,
    pub model_provider: String,
    pub status: Tagged,
    pub name: Option<String>,
    #[serde(default)]
    pub preview: String,
    #[serde(default)]
    pub updated_at: u64,
}

impl ThreadInfo {
    pub fn is_loaded(&self) -> bool {
        self.status.kind != "notLoaded"
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Tagged {
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<T> {
    pub data: Vec<T>,
    pub next_cursor: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Turn {
    pub id: String,
    pub status: String,
    pub error: Option<TurnError>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HookRun {
    pub event_name: String,
    pub status: String,
    #[serde(default)]
    pub entries: Vec<HookEntry>,
}

#[derive(Debug, Deserialize)]
pub(super) struct HookEntry {
    pub text: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct TokenUsage {
    /// Includes what the parent spent.
    pub total: Tokens,
    pub last: Tokens,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Tokens {
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

impl From<Tokens> for Usage {
    fn from(Tokens { input_tokens, cached_input_tokens, output_tokens }: Tokens) -> Self {
        Self { input_tokens, cached_input_tokens, output_tokens }
    }
}

/// A notification about one thread.
#[derive(Debug, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub(super) enum Notice {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "item/started")]
    ItemStarted { item: Item },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "item/agentMessage/delta")]
    Delta { item_id: String, delta: String },
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage { turn_id: String, token_usage: TokenUsage },
    #[serde(rename = "hook/completed")]
    HookCompleted { run: HookRun },
    #[serde(rename = "error")]
    Error { error: TurnError, will_retry: bool },
    #[serde(rename = "thread/closed")]
    Closed {},
}

impl Notice {
    /// `None` for a notification that we do not know.
    pub fn parse(method: &str, params: &str) -> Option<Self> {
        serde_json::from_str(&format!("{{{}:{params}}}", Value::from(method))).ok()
    }

    pub fn spawned_agents(&self) -> &[String] {
        match self {
            Self::ItemStarted { item } | Self::ItemCompleted { item } => item.spawned_agents(),
            _ => &[],
        }
    }
}

/// A message as the Responses API has it, which is what `thread/inject_items` takes.
pub(super) fn response_item(message: Message) -> Value {
    let (role, kind) = match message.role {
        Role::User => ("user", "input_text"),
        Role::Assistant => ("assistant", "output_text"),
    };
    let mut content = vec![json!({ "type": kind, "text": message.text })];
    content.extend(message.images.iter().map(|image| json!({ "type": "input_image", "image_url": image.data_url() })));
    json!({ "type": "message", "role": role, "content": content })
}
