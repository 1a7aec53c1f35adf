//! What differs between the providers' streaming APIs.

use serde_json::Value;

use crate::side::boundary::{Message, Role};
use crate::side::{Effort, Image, Usage};

pub(super) trait Api: Sync {
    /// Where to post, below the base URL `base`.
    fn url(&self, base: &str, model: &str) -> String;
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)>;
    fn body(&self, model: &str, effort: Option<Effort>, turns: &[Turn]) -> Value;
    /// Takes in one event of the stream, and returns the text that it adds to the answer.
    fn read(&self, event: &Value, reply: &mut Reply) -> String;
}

/// What a stream has said so far, apart from its text.
#[derive(Default)]
pub(super) struct Reply {
    pub ending: Option<Ending>,
    /// The model's words, if it declines to answer.
    pub refusal: String,
    pub usage: Option<Usage>,
    /// Whether the last event has come.
    pub is_over: bool,
}

pub(super) enum Ending {
    Complete,
    /// With the provider's reason.
    CutShort(String),
}

impl Reply {
    /// Notes why the model stopped, if `reason` says. Any but the `natural` ones cut the answer short.
    pub fn stopped(&mut self, reason: &Value, natural: &[&str]) {
        match reason.as_str().unwrap_or_default() {
            "" => {}
            reason if natural.contains(&reason) => self.ending = Some(Ending::Complete),
            reason => self.ending = Some(Ending::CutShort(reason.to_owned())),
        }
    }
}

pub(super) struct Turn<'a> {
    pub role: Role,
    pub text: String,
    pub images: Vec<&'a Image>,
}

impl<'a> Turn<'a> {
    /// Neighbours of one role become one turn, because many servers insist that roles alternate.
    pub fn all(messages: &[Message<'a>]) -> Vec<Self> {
        let turns = messages.chunk_by(|one, next| one.role == next.role).map(|run| Self {
            role: run[0].role,
            text: run.iter().map(|message| &*message.text).collect::<Vec<_>>().join("\n\n"),
            images: run.iter().flat_map(|message| message.images).collect(),
        });
        turns.collect()
    }

    /// `user`, or the API's word for the other side.
    pub fn role_or(&self, assistant: &'static str) -> &'static str {
        if self.role == Role::User { "user" } else { assistant }
    }
}

/// The tokens of thought for a model that takes a budget and no level. All such models allow these.
pub(super) fn thinking_budget(effort: Effort) -> u32 {
    match effort {
        Effort::None => 0,
        Effort::Minimal | Effort::Low => 1_024,
        Effort::Medium => 8_000,
        Effort::High | Effort::XHigh | Effort::Max => 24_000,
    }
}

pub(super) fn count(tokens: &Value) -> u64 {
    tokens.as_u64().unwrap_or_default()
}
