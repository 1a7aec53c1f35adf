//! Why a question got no answer.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// The result of a call to btw.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with a code for programs and a message for people.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The cause and the next step.
    pub message: String,
}

/// The kinds of failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// There is no conversation to ask about yet.
    NoThread,
    /// The question is blank.
    EmptyQuestion,
    /// The fields of the question do not go together, or one of them names nothing.
    InvalidInput,
    /// An input or the answer is over its limit.
    TooLarge,
    /// Too many questions are running or waiting.
    Busy,
    /// The runtime is missing, too old, logged out or gone.
    Unavailable,
    /// A child with the parent's rights and no trace could not be made, so nothing was asked.
    UnsafeFork,
    /// The model's provider failed or refused.
    ModelError,
    /// The turn ended without text.
    NoAnswer,
    /// The question ran out of time.
    Timeout,
    /// The caller gave up.
    Cancelled,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn no_thread(cause: impl Display) -> Self {
        Self::new(ErrorCode::NoThread, format!("{cause}. Send a normal message first, then ask again."))
    }

    pub(crate) fn busy(what: &str) -> Self {
        Self::new(ErrorCode::Busy, format!("Too many {what} are open. Try again in a moment."))
    }

    pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidInput, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }

    pub(crate) fn unsafe_fork(cause: impl Display, remedy: &str) -> Self {
        Self::new(ErrorCode::UnsafeFork, format!("Nothing was asked, because {cause}. {remedy}"))
    }

    pub(crate) fn timeout(limit: std::time::Duration) -> Self {
        Self::new(ErrorCode::Timeout, format!("There was no answer within {limit:?}. Ask again, or allow more time."))
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorCode::Cancelled, "The side question was cancelled.")
    }

    /// A provider's failure in its own words.
    pub(crate) fn model(report: &str) -> Self {
        let words = without_json(report);
        let words = words.trim_end_matches('.');
        Self::new(ErrorCode::ModelError, format!("The model failed: {words}. Ask again once that is resolved."))
    }
}

/// Replaces the JSON body inside an error report with the sentence that it carries.
pub(crate) fn without_json(report: &str) -> String {
    let unwrapped = report.find('{').and_then(|start| {
        let mut values = serde_json::Deserializer::from_str(&report[start..]).into_iter::<Value>();
        let body = values.next()?.ok()?;
        let places = ["/error/message", "/message", "/detail", "/error", "/error/code", "/error/type"];
        let sentence = places.iter().find_map(|place| body.pointer(place)?.as_str()).unwrap_or("no reason given");
        Some(format!("{}{sentence}{}", &report[..start], &report[start + values.byte_offset()..]))
    });
    super::text::excerpt(unwrapped.as_deref().unwrap_or(report), 1_000)
}

#[cfg(test)]
mod tests {
    use super::without_json;

    #[test]
    fn a_json_body_gives_way_to_its_sentence() {
        assert_eq!(without_json(r#"{"error":{"message":"Bad model","type":"x"}}"#), "Bad model");
        assert_eq!(without_json(r#"status 403: {"detail":"No access"}, id 7"#), "status 403: No access, id 7");
        assert_eq!(without_json(r#"{"odd":1}"#), "no reason given");
        assert_eq!(without_json("unbalanced { brace"), "unbalanced { brace");
    }
}
