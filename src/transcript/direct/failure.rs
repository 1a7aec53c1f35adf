//! Why an attempt failed, and whether another may succeed.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use serde_json::Value;

use crate::side::Error;

/// How providers name an error that passes, inside a stream that began well.
const PASSING: [&str; 6] =
    ["overloaded", "rate_limit", "server_error", "api_error", "UNAVAILABLE", "RESOURCE_EXHAUSTED"];
/// OpenAI sends this with the status of a rate limit, but only money ends it.
const NO_CREDIT: &str = "insufficient_quota";

pub(super) enum Failure {
    /// Such as an answer over the limit.
    Ours(Error),
    Provider {
        report: String,
        may_pass: bool,
        retry_after: Option<Duration>,
    },
}

impl Failure {
    pub fn lasting(report: impl Into<String>) -> Self {
        Self::Provider { report: report.into(), may_pass: false, retry_after: None }
    }

    pub fn passing(report: impl Into<String>) -> Self {
        Self::Provider { report: report.into(), may_pass: true, retry_after: None }
    }

    pub fn status(status: StatusCode, retry_after: Option<&str>, body: &str) -> Self {
        let words = if body.trim().is_empty() { status.canonical_reason().unwrap_or_default() } else { body };
        Self::Provider {
            report: format!("HTTP {}: {words}", status.as_u16()),
            may_pass: passes(status.as_u16().into()) && !body.contains(NO_CREDIT),
            retry_after: retry_after.and_then(pause),
        }
    }

    /// The failure that `event` reports, if any.
    pub fn in_stream(event: &Value) -> Option<Self> {
        let error = event.get("error").filter(|error| !error.is_null())?;
        let report = event.to_string();
        let is_passing = error["code"].as_u64().is_some_and(passes) || PASSING.iter().any(|kind| report.contains(kind));
        Some(Self::Provider { may_pass: is_passing && !report.contains(NO_CREDIT), report, retry_after: None })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl From<reqwest::Error> for Failure {
    /// Only the innermost cause is told, because the others repeat the address, which may hold a password.
    fn from(error: reqwest::Error) -> Self {
        let causes = std::iter::successors(std::error::Error::source(&error), |error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        if error.is_builder() {
            Self::lasting(format!("the key cannot be sent ({cause})"))
        } else {
            Self::passing(format!("the connection failed ({cause})"))
        }
    }
}

fn passes(status: u64) -> bool {
    matches!(status, 408 | 429 | 500..600)
}

/// `Retry-After` holds seconds or a date.
fn pause(retry_after: &str) -> Option<Duration> {
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = retry_after.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| httpdate::parse_http_date(retry_after).ok().map(until))
}
