//! The shapes that several calls share, and the notifications that we listen to.
//!
//! They are written by hand and take only the fields that we use, so that a newer Codex can add what it likes.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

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

/// A message as the Responses API has it, which is what `thread/inject_items` takes. It borrows, since images are large.
#[derive(Serialize)]
#[serde(tag = "type", rename = "message")]
pub(super) struct ResponseItem<'a> {
    role: &'static str,
    content: Vec<Content<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    InputText { text: Cow<'a, str> },
    OutputText { text: Cow<'a, str> },
    InputImage { image_url: &'a str },
}

impl<'a> From<Message<'a>> for ResponseItem<'a> {
    fn from(Message { role, text, images }: Message<'a>) -> Self {
        let (role, text) = match role {
            Role::User => ("user", Content::InputText { text }),
            Role::Assistant => ("assistant", Content::OutputText { text }),
        };
        let images = images.iter().map(|image| Content::InputImage { image_url: image.data_url() });
        Self { role, content: std::iter::once(text).chain(images).collect() }
    }
}
