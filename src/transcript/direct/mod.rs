//! One streaming call to a model provider, with no tools.

mod provider;

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, ReasoningEffort, StopReason};

use super::keys::without_keys;
use crate::side::boundary::{Message, Role};
use crate::side::{ActivityKind, Error, Question, Reporter, Result, Usage};

const RETRIES: usize = 3;
/// A provider that wants a longer pause than this is reported at once.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

enum Failure {
    /// Ours, such as an answer over the limit.
    Final(Error),
    Provider {
        report: String,
        may_pass: bool,
        retry_after: Option<Duration>,
    },
}

pub(super) async fn run(question: &Question, messages: &[Message<'_>], reporter: &mut Reporter) -> Result<()> {
    let target = provider::target(question)?;
    let (client, request, options) = (client()?, request(messages), options(question)?);
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(400)).with_max_times(RETRIES);
    let mut pauses = backoff.with_jitter().build();
    loop {
        let (report, may_pass, retry_after) = match attempt(client, &target, request.clone(), &options, reporter).await
        {
            Ok(()) => return Ok(()),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Provider { report, may_pass, retry_after }) => (without_keys(&report), may_pass, retry_after),
        };
        match pauses.next().filter(|_| may_pass).map(|pause| retry_after.unwrap_or(pause)) {
            None => return Err(Error::model(&report)),
            Some(pause) if pause > LONGEST_PAUSE => {
                return Err(Error::model(&format!(
                    "{report} (the provider asks for a pause of {} s)",
                    pause.as_secs()
                )));
            }
            Some(pause) => {
                reporter.retry(&report);
                tokio::time::sleep(pause).await;
            }
        }
    }
}

/// Shared, so that a long-lived service keeps its connections.
fn client() -> Result<&'static genai::Client> {
    static CLIENT: OnceLock<Result<genai::Client>> = OnceLock::new();
    let build = || genai::Client::new().map_err(|error| Error::unavailable(format!("HTTP is not available: {error}.")));
    CLIENT.get_or_init(build).as_ref().map_err(Clone::clone)
}

/// Neighbours of one role become one message, because many servers insist that roles take turns.
fn request(messages: &[Message]) -> ChatRequest {
    let turns = messages.chunk_by(|one, next| one.role == next.role).map(|run| {
        let text = run.iter().map(|message| &*message.text).collect::<Vec<_>>().join("\n\n");
        let images = run.iter().flat_map(|message| message.images);
        let images = images.map(|image| ContentPart::from_binary_base64(image.media_type(), image.base64(), None));
        let parts: Vec<_> = [ContentPart::from_text(text)].into_iter().chain(images).collect();
        if run[0].role == Role::User { ChatMessage::user(parts) } else { ChatMessage::assistant(parts) }
    });
    ChatRequest::from_messages(turns.collect())
}

fn options(question: &Question) -> Result<ChatOptions> {
    let options = ChatOptions::default().with_capture_usage(true);
    let Some(effort) = &question.effort else { return Ok(options) };
    let unknown = || {
        Error::unavailable(format!(
            "There is no effort {effort:?}. Use none, minimal, low, medium, high, xhigh or max."
        ))
    };
    Ok(options.with_reasoning_effort(ReasoningEffort::from_keyword(&effort.to_lowercase()).ok_or_else(unknown)?))
}

async fn attempt(
    client: &genai::Client,
    target: &genai::ServiceTarget,
    request: ChatRequest,
    options: &ChatOptions,
    reporter: &mut Reporter,
) -> std::result::Result<(), Failure> {
    let mut events = client.exec_chat_stream(target.clone(), request, Some(options)).await?.stream;
    while let Some(event) = events.next().await {
        match event? {
            ChatStreamEvent::Chunk(chunk) => reporter.append(&chunk.content).map_err(Failure::Final)?,
            // Gemini has no last event, so the library takes a stream that was cut for one that is over.
            ChatStreamEvent::End(end)
                if end.captured_stop_reason.is_none() && target.model.adapter_kind == AdapterKind::Gemini =>
            {
                break;
            }
            ChatStreamEvent::End(end) => {
                if let Some(StopReason::MaxTokens(reason) | StopReason::ContentFilter(reason)) =
                    end.captured_stop_reason
                {
                    reporter.activity(ActivityKind::Notice, format!("The provider cut the answer short: {reason}."));
                }
                end.captured_usage.into_iter().for_each(|usage| reporter.spent(spent(&usage)));
                return Ok(());
            }
            _ => {}
        }
    }
    Err(Failure::Provider { report: "the stream ended early".into(), may_pass: true, retry_after: None })
}

fn spent(usage: &genai::chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or_default();
    Usage {
        input_tokens: count(usage.prompt_tokens),
        cached_input_tokens: count(usage.prompt_tokens_details.as_ref().and_then(|details| details.cached_tokens)),
        output_tokens: count(usage.completion_tokens),
    }
}

impl From<genai::Error> for Failure {
    fn from(error: genai::Error) -> Self {
        let (report, may_pass, retry_after) = match error {
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => return (*inner).into(),
                Err(network) => {
                    let causes =
                        std::iter::successors(Some(&*network as &dyn std::error::Error), |error| error.source());
                    (
                        format!(
                            "the connection failed ({})",
                            causes.last().map(ToString::to_string).unwrap_or_default()
                        ),
                        true,
                        None,
                    )
                }
            },
            genai::Error::HttpError { status, body, headers, .. } => {
                let retry_after = headers.get("retry-after").and_then(|value| pause(value.to_str().ok()?));
                (format!("HTTP {}: {body}", status.as_u16()), status == 429 || status.is_server_error(), retry_after)
            }
            // An error inside a stream that began well, such as Anthropic's `overloaded_error`.
            genai::Error::ChatResponse { body, .. } => {
                let report = body.to_string();
                let passing =
                    ["overloaded", "rate_limit", "server_error", "api_error", "UNAVAILABLE", "RESOURCE_EXHAUSTED"];
                (report.clone(), passing.iter().any(|kind| report.contains(kind)), None)
            }
            other => (other.to_string(), false, None),
        };
        Self::Provider { report, may_pass, retry_after }
    }
}

/// `Retry-After` holds seconds or a date.
fn pause(retry_after: &str) -> Option<Duration> {
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = retry_after.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| httpdate::parse_http_date(retry_after).ok().map(until))
}
