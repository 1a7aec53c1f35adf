//! The events that every front end consumes. They serialise as `{"event": NAME, "payload": {...}}`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ChannelMessage, Error, Request};

/// One step of a side question. The last is always a single [`Event::Result`].
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "event", content = "payload")]
pub enum Event {
    /// More of the answer.
    #[serde(rename = "chat.side_delta")]
    Delta(Delta),
    /// Something that the child does on the way to the answer.
    #[serde(rename = "chat.side_activity")]
    Activity(Activity),
    /// The child waits for the caller.
    #[serde(rename = "chat.side_request")]
    Request(Request),
    /// The answer, or why there is none.
    #[serde(rename = "chat.side_result")]
    Result(Outcome),
}

/// A piece of the answer's text.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delta {
    /// The question that this belongs to.
    pub run_id: String,
    /// Text to append.
    pub delta: String,
}

/// A sign of life that is not part of the answer.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    /// The question that this belongs to.
    pub run_id: String,
    /// What is happening.
    pub kind: ActivityKind,
    /// The same, for people.
    pub text: String,
    /// Whether the deltas so far turned out not to be the answer, and should be cleared.
    pub voids_text: bool,
    /// Whether a tool may change something, so that asking again could do it twice.
    pub may_write: bool,
    /// The same for a tool's start and its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_id: Option<String>,
    /// How that tool stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
}

/// How a tool stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    /// It has not ended.
    Running,
    /// It ran to its end.
    Done,
    /// It ended in an error, or was stopped.
    Failed,
    /// It was not allowed to run.
    Declined,
}

impl ToolStatus {
    /// A tool's `label` with what became of it, unless it simply ran. `note` says in what way it failed.
    pub fn mark(self, label: &str, note: Option<&str>) -> String {
        match (self, note) {
            (Self::Running | Self::Done, _) => label.to_owned(),
            (Self::Declined, _) => format!("Declined: {label}"),
            (Self::Failed, Some(STOPPED)) => format!("Stopped: {label}"),
            (Self::Failed, Some(note)) => format!("Failed ({note}): {label}"),
            (Self::Failed, None) => format!("Failed: {label}"),
        }
    }
}

/// The note of a tool that did not fail by itself.
pub(crate) const STOPPED: &str = "stopped";

/// The kinds of [`Activity`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActivityKind {
    /// A tool is at work.
    Tool,
    /// That tool has ended, been declined or been stopped.
    ToolEnd,
    /// The model remarks on what it is about to do.
    Commentary,
    /// The model's request failed and is sent again.
    Retry,
    /// btw itself has something to say, such as that old messages were left out.
    Notice,
}

/// How a question ended.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The question that this belongs to.
    pub run_id: String,
    /// Always `btw`.
    pub kind: &'static str,
    /// The caller's name for the conversation, else the thread's id.
    pub session_key: String,
    /// The question's text.
    pub question: String,
    /// The whole answer, or the error's message.
    pub text: String,
    /// Whether `error` is set.
    pub is_error: bool,
    /// When the question ended, in milliseconds since the Unix epoch.
    pub ts: u64,
    /// Why there is no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// What the question cost, if the provider said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The result as messages for the question's `channel`, if it named one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<ChannelMessage>>,
}

/// Tokens spent on the side question alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Tokens sent, cached ones included.
    pub input_tokens: u64,
    /// Tokens that the provider read from its cache.
    pub cached_input_tokens: u64,
    /// Tokens received, reasoning included.
    pub output_tokens: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(more.cached_input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}
