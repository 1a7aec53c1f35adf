//! One request, and its stream of server-sent events.

use std::io;

use futures_util::{StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::io::StreamReader;

use super::api::{Api, Ending, Reply};
use super::failure::Failure;
use crate::lines::{self, Line};
use crate::side::{ActivityKind, Reporter, limits};

/// How much of an error's body is read.
const LONGEST_REPORT: usize = 64 << 10;

pub(super) async fn run(
    request: reqwest::RequestBuilder,
    api: &dyn Api,
    reporter: &mut Reporter,
) -> Result<(), Failure> {
    let response = request.send().await?;
    let (status, retry_after) = (response.status(), response.headers().get("retry-after").cloned());
    let body = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
    if status.is_success() {
        return read_events(body, api, reporter).await;
    }
    let mut report = Vec::new();
    // The status says enough if the body breaks off.
    body.take(LONGEST_REPORT as u64).read_to_end(&mut report).await.ok();
    let retry_after = retry_after.as_ref().and_then(|value| value.to_str().ok());
    Err(Failure::status(status, retry_after, &String::from_utf8_lossy(&report)))
}

async fn read_events(body: impl AsyncRead, api: &dyn Api, reporter: &mut Reporter) -> Result<(), Failure> {
    let mut lines = std::pin::pin!(lines::read(body, limits::LINE));
    let (mut reply, mut has_text) = (Reply::default(), false);
    // What is no part of an event. Gemini breaks off its stream with a bare JSON error.
    let mut stray = Vec::new();
    while !reply.is_over
        && let Some(line) = lines.next().await
    {
        let Line::Whole(line) = line else {
            return Err(limits::exceeded("A message from the provider", limits::LINE, "Ask for less.").into());
        };
        match line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
            Some(b"[DONE]") => reply.is_over = true,
            Some(b"") => {}
            Some(data) => {
                let event = serde_json::from_slice(data).map_err(|_| Failure::passing("the stream broke off"))?;
                if let Some(failure) = Failure::in_stream(&event) {
                    return Err(failure);
                }
                let text = api.read(&event, &mut reply);
                has_text |= !text.trim().is_empty();
                reporter.append(&text)?;
                limits::check("The refusal", reply.refusal.len(), limits::ANSWER, "Ask again.")?;
            }
            None if is_framing(&line) || stray.len() > LONGEST_REPORT => {}
            None => stray.extend_from_slice(&line),
        }
    }
    if let Some(usage) = reply.usage {
        reporter.spent(usage);
    }
    match reply.ending {
        _ if !reply.refusal.is_empty() => Err(Failure::lasting(format!("it refused: {}", reply.refusal))),
        Some(Ending::CutShort(reason)) if has_text => {
            reporter.activity(ActivityKind::Notice, format!("The provider cut the answer short: {reason}."));
            Ok(())
        }
        Some(Ending::CutShort(reason)) => Err(Failure::lasting(format!("the provider gave no answer: {reason}"))),
        Some(Ending::Complete) => Ok(()),
        None if reply.is_over => Ok(()),
        None if stray.is_empty() || (has_text && !stray.starts_with(b"{")) => {
            Err(Failure::passing("the stream ended early"))
        }
        None => {
            let error = Failure::in_stream(&serde_json::from_slice(&stray).unwrap_or_default());
            Err(error.unwrap_or_else(|| Failure::lasting("the reply is no event stream, so the base URL may be wrong")))
        }
    }
}

/// A blank line, a comment, or a field that says nothing which the data does not.
fn is_framing(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
        || [":", "event:", "id:", "retry:"].iter().any(|field| line.starts_with(field.as_bytes()))
}
