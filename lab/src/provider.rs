//! A scripted endpoint that speaks OpenAI's Chat Completions, Anthropic's Messages and Gemini's streaming API.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::model::{event_stream, serve};
use crate::{World, install};

/// What the endpoint answers, in two deltas, unless it is told otherwise.
pub const ANSWER: &str = "It is main.rs";
pub const KEY: &str = "sk-made-up-key";

#[derive(Clone, PartialEq)]
pub enum Mishap {
    /// An HTTP error in the provider's own shape, which quotes the key, with this `Retry-After`.
    Status(u16, Option<&'static str>),
    /// The stream ends after the first delta.
    Cut,
    /// The stream reports an overload after the first delta.
    Overloaded,
    /// The stream stays silent after the first delta.
    Hang,
    /// The stream goes on with these events after the first delta, and ends.
    Tail(Vec<Value>),
    /// The whole response is this status and body. A redirect leads back here.
    Raw(u16, String),
    /// Anthropic only: the model stops for this reason.
    Stop(&'static str),
    /// Anthropic only: the model calls these tools with these inputs.
    Tools(Vec<(&'static str, Value)>),
}

impl Mishap {
    pub fn bash(command: &str) -> Self {
        Self::Tools(vec![("Bash", json!({ "command": command }))])
    }
}

pub struct Call {
    pub at: Instant,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub hung_up: AtomicBool,
}

#[derive(Default)]
struct Memory {
    mishaps: VecDeque<Mishap>,
    calls: Vec<Arc<Call>>,
}

pub struct Provider {
    pub url: String,
    memory: Arc<Mutex<Memory>>,
    _server: AbortOnDropHandle<()>,
}

impl Provider {
    pub async fn start() -> Self {
        let memory = Arc::<Mutex<Memory>>::default();
        let shared = memory.clone();
        let handler = move |method, uri, headers, body| async move { respond(&shared, method, &uri, headers, &body) };
        let (url, server) = serve(axum::Router::new().fallback(handler)).await;
        Self { url, memory, _server: server }
    }

    /// The next calls meet these, in turn.
    pub fn suffer(&self, mishaps: impl IntoIterator<Item = Mishap>) {
        self.memory.lock().unwrap().mishaps = mishaps.into_iter().collect();
    }

    /// Takes the calls so far.
    pub fn calls(&self) -> Vec<Arc<Call>> {
        std::mem::take(&mut self.memory.lock().unwrap().calls)
    }

    /// `program` in `world`, with made-up keys and every provider's address pointed here.
    pub fn command(&self, world: &World, program: impl AsRef<std::ffi::OsStr>) -> tokio::process::Command {
        let mut command = world.command(program);
        command.envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name, KEY)));
        command.envs(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, &self.url)));
        command
            .env("OPENAI_BASE_URL", format!("{}/v1", self.url))
            .env("TMPDIR", world.write("tmp/.keep", "").parent().unwrap());
        command.env("BTW_CLAUDE", install::claude()).env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        command
    }
}

/// A stream up to its first delta, the rest of it, and an error with `message`.
struct Dialect {
    head: Vec<Value>,
    tail: Vec<Value>,
    error: Value,
}

fn dialect(path: &str, status: u16, message: &str) -> Option<Dialect> {
    let (first, second) = ANSWER.split_at(6);
    Some(if path.ends_with("/chat/completions") {
        let chunk = |delta: Value, finish: Value| {
            json!({
                "object": "chat.completion.chunk",
                "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }],
            })
        };
        let usage = json!({
            "prompt_tokens": 100,
            "completion_tokens": 5,
            "total_tokens": 105,
            "prompt_tokens_details": { "cached_tokens": 80 },
        });
        Dialect {
            head: vec![chunk(json!({ "role": "assistant", "content": first }), Value::Null)],
            tail: vec![
                chunk(json!({ "content": second }), Value::Null),
                chunk(json!({}), "stop".into()),
                json!({ "object": "chat.completion.chunk", "choices": [], "usage": usage }),
                "[DONE]".into(),
            ],
            error: json!({
                "error": { "message": message, "type": if status < 500 { "invalid_request_error" } else { "server_error" } },
            }),
        }
    } else if path.contains("/v1/messages") {
        let delta = |text: &str| {
            json!({
                "type": "content_block_delta",
                "index": 0,
                "delta": { "type": "text_delta", "text": text },
            })
        };
        let usage = json!({ "input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 1 });
        let start = json!({
            "id": format!("msg_{}", fastrand::u64(..)),
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        });
        Dialect {
            head: vec![
                json!({ "type": "message_start", "message": start }),
                json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
                json!({ "type": "ping" }),
                delta(first),
            ],
            tail: vec![
                delta(second),
                json!({ "type": "content_block_stop", "index": 0 }),
                json!({
                    "type": "message_delta",
                    "delta": { "stop_reason": "end_turn" },
                    "usage": { "output_tokens": 5 },
                }),
                json!({ "type": "message_stop" }),
            ],
            error: json!({
                "type": "error",
                "error": { "type": if status < 500 { "invalid_request_error" } else { "overloaded_error" }, "message": message },
            }),
        }
    } else if path.ends_with(":streamGenerateContent?alt=sse") {
        let chunk = |parts: Value| json!({ "candidates": [{ "content": { "role": "model", "parts": parts } }] });
        let mut last = chunk(json!([{ "text": second }]));
        last["candidates"][0]["finishReason"] = "STOP".into();
        last["usageMetadata"] = json!({
            "promptTokenCount": 100,
            "cachedContentTokenCount": 80,
            "candidatesTokenCount": 5,
            "totalTokenCount": 105,
        });
        Dialect {
            head: vec![chunk(json!([{ "text": "Thinking", "thought": true }])), chunk(json!([{ "text": first }]))],
            tail: vec![last],
            error: json!({
                "error": { "code": status, "message": message, "status": if status < 500 { "INVALID_ARGUMENT" } else { "UNAVAILABLE" } },
            }),
        }
    } else {
        return None;
    })
}

fn tool_use(index: usize, name: &str, input: &Value) -> [Value; 3] {
    let block = json!({ "type": "tool_use", "id": format!("toolu_{}", fastrand::u64(..)), "name": name, "input": {} });
    let input = json!({ "type": "input_json_delta", "partial_json": input.to_string() });
    [
        json!({ "type": "content_block_start", "index": index, "content_block": block }),
        json!({ "type": "content_block_delta", "index": index, "delta": input }),
        json!({ "type": "content_block_stop", "index": index }),
    ]
}

fn respond(memory: &Mutex<Memory>, method: Method, uri: &Uri, headers: HeaderMap, body: &Bytes) -> Response {
    let (at, path) = (Instant::now(), uri.to_string());
    let Some(Dialect { head, mut tail, error }) = dialect(&path, 503, "Overloaded").filter(|_| method == Method::POST)
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let call = Arc::new(Call { at, path, headers, body: serde_json::from_slice(body).unwrap(), hung_up: false.into() });
    let mishap = {
        let mut memory = memory.lock().unwrap();
        memory.calls.push(call.clone());
        // Claude Code's terminal has the model name each conversation, at a moment of its own choosing.
        let is_for_a_title = call.body["output_config"]["format"].is_object();
        if is_for_a_title { None } else { memory.mishaps.pop_front() }
    };
    match &mishap {
        Some(Mishap::Status(status, retry_after)) => {
            let error = dialect(&call.path, *status, &format!("Not with {KEY} today")).unwrap().error;
            let status = StatusCode::from_u16(*status).unwrap();
            let pause = retry_after.map(|pause| [("retry-after", pause)]);
            return (status, [("content-type", "application/json")], pause, error.to_string()).into_response();
        }
        Some(Mishap::Cut | Mishap::Hang) => tail.clear(),
        Some(Mishap::Overloaded) => tail = vec![error],
        Some(Mishap::Tail(events)) => tail.clone_from(events),
        Some(Mishap::Raw(status, body)) => {
            return (StatusCode::from_u16(*status).unwrap(), [("location", &call.path)], body.clone()).into_response();
        }
        Some(Mishap::Stop(reason)) => tail[2]["delta"]["stop_reason"] = (*reason).into(),
        Some(Mishap::Tools(tools)) => {
            tail[2]["delta"]["stop_reason"] = "tool_use".into();
            tail.splice(2..2, tools.iter().zip(1..).flat_map(|((name, input), index)| tool_use(index, name, input)));
        }
        None => {}
    }
    let (out, response) = event_stream();
    tokio::spawn(async move {
        for event in head.into_iter().chain(tail) {
            let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
            out.send(format!("{name}data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)))
                .await
                .ok();
        }
        if mishap == Some(Mishap::Hang) {
            out.closed().await;
            call.hung_up.store(true, Ordering::SeqCst);
        }
    });
    response
}
