//! The notifications that we listen to.

use serde::Deserialize;
use serde_json::Value;

use super::{ChildId, TurnItem};
use crate::side::Usage;

pub const TURN_COMPLETED: &str = "turn/completed";

/// Frequent or large notifications that we have no use for.
pub const MUTED: &[&str] = &[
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

#[derive(Debug, Deserialize)]
pub struct Turn {
    pub id: String,
    pub status: String,
    pub error: Option<TurnError>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookRun {
    pub event_name: String,
    pub status: String,
    #[serde(default)]
    pub entries: Vec<HookEntry>,
}

#[derive(Debug, Deserialize)]
pub struct HookEntry {
    pub text: String,
}

#[derive(Debug, Deserialize)]
pub struct TokenUsage {
    /// Includes what the parent spent.
    pub total: Tokens,
    pub last: Tokens,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tokens {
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
pub enum Notice {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "item/started")]
    ItemStarted { item: TurnItem },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: TurnItem },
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
    /// A `turn/completed` that cannot be understood. Nothing more will come.
    #[serde(skip)]
    UnreadableEnd,
}

impl Notice {
    /// `None` for a notification that we do not know.
    pub fn parse(method: &str, params: &str) -> Option<Self> {
        let notice = serde_json::from_str(&format!("{{{}:{params}}}", Value::from(method))).ok();
        notice.or((method == TURN_COMPLETED).then_some(Self::UnreadableEnd))
    }

    pub fn spawned_agents(&self) -> &[ChildId] {
        match self {
            Self::ItemStarted { item } | Self::ItemCompleted { item } => item.item.spawned_agents(),
            _ => &[],
        }
    }
}
