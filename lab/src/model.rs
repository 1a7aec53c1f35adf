//! The scripted model: an HTTP server on loopback that speaks the Responses API and remembers what it was sent.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// Holds a reply until it is opened.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }

    pub async fn opened(&self) {
        self.0.cancelled().await;
    }
}

#[derive(Clone)]
enum Step {
    Event(Value),
    /// A delta that holds the time at which it is sent.
    Clock(String),
    Wait(Gate),
    Sleep(Duration),
    Cut,
}

/// What the model does in one request.
#[derive(Clone, Default)]
pub struct Reply {
    steps: Vec<Step>,
    failure: Option<(u16, String)>,
    input_tokens: Option<u64>,
    /// The message being streamed: its item and its text so far.
    open: Option<(Value, String)>,
}

impl Reply {
    pub fn new() -> Self {
        Self::default()
    }

    /// A reply that streams `text` word by word.
    pub fn text(text: &str) -> Self {
        Self::new().say(text)
    }

    /// A reply that runs a shell command.
    pub fn run(command: &str) -> Self {
        Self::new().call("exec_command", json!({ "cmd": command }))
    }

    /// A reply that asks to run a shell command outside the sandbox.
    pub fn escalate(command: &str) -> Self {
        let call = json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "To be sure" });
        Self::new().call("exec_command", call)
    }

    pub fn http_error(status: u16, body: Value) -> Self {
        Self { failure: Some((status, body.to_string())), ..Self::new() }
    }

    /// Starts a message with a phase. Text without this goes into one that has none.
    pub fn phase(self, phase: &str) -> Self {
        self.close().begin(phase.into())
    }

    pub fn say(self, text: &str) -> Self {
        text.split_inclusive(' ').fold(self, Self::delta)
    }

    pub fn say_slowly(self, text: &str, pause: Duration) -> Self {
        text.split_inclusive(' ').fold(self, |reply, word| reply.delta(word).sleep(pause))
    }

    pub fn delta(mut self, delta: &str) -> Self {
        self = self.unstreamed(delta);
        let id = self.open.as_ref().unwrap().0["id"].clone();
        self.event(json!({ "type": "response.output_text.delta", "item_id": id, "delta": delta }))
    }

    /// A delta of [`clock`] microseconds and a space.
    pub fn timestamp(mut self) -> Self {
        self = self.unstreamed("");
        self.steps.push(Step::Clock(self.open.as_ref().unwrap().0["id"].as_str().unwrap().into()));
        self
    }

    /// Text that arrives only with the finished message.
    pub fn unstreamed(mut self, text: &str) -> Self {
        if self.open.is_none() {
            self = self.begin(Value::Null);
        }
        self.open.as_mut().unwrap().1.push_str(text);
        self
    }

    pub fn call(self, name: &str, arguments: Value) -> Self {
        let (namespace, name) = name.split_once('.').map_or((None, name), |(space, name)| (Some(space), name));
        let arguments = arguments.to_string();
        self.item(json!({ "type": "function_call", "namespace": namespace, "name": name, "arguments": arguments }))
    }

    /// Any tool call. Its ids are filled in.
    pub fn item(self, mut item: Value) -> Self {
        item["call_id"] = format!("call_@_{}", self.steps.len()).into();
        self.close().event(json!({ "type": "response.output_item.done", "item": item }))
    }

    pub fn wait(mut self, gate: &Gate) -> Self {
        self.steps.push(Step::Wait(gate.clone()));
        self
    }

    /// Stays silent for good.
    pub fn hang(self) -> Self {
        self.wait(&Gate::default())
    }

    pub fn sleep(mut self, time: Duration) -> Self {
        self.steps.push(Step::Sleep(time));
        self
    }

    /// Drops the stream.
    pub fn cut(mut self) -> Self {
        self.steps.push(Step::Cut);
        self
    }

    /// Reports a context this full.
    pub fn input_tokens(self, tokens: u64) -> Self {
        Self { input_tokens: Some(tokens), ..self }
    }

    fn begin(mut self, phase: Value) -> Self {
        let id = format!("msg_@_{}", self.steps.len());
        let item = json!({ "type": "message", "id": id, "role": "assistant", "phase": phase, "content": [] });
        self.open = Some((item.clone(), String::new()));
        self.event(json!({ "type": "response.output_item.added", "item": item }))
    }

    fn close(mut self) -> Self {
        let Some((mut item, text)) = self.open.take() else { return self };
        item["content"] = json!([{ "type": "output_text", "text": text }]);
        self.event(json!({ "type": "response.output_item.done", "item": item }))
    }

    fn event(mut self, event: Value) -> Self {
        self.steps.push(Step::Event(event));
        self
    }

    async fn play(self, number: usize, out: &mpsc::Sender<String>) {
        let input = self.input_tokens.unwrap_or(100);
        let usage = json!({
            "input_tokens": input, "input_tokens_details": { "cached_tokens": 80 },
            "output_tokens": 5, "total_tokens": input + 5,
        });
        let created = Step::Event(json!({ "type": "response.created", "response": { "id": "resp_@_" } }));
        let completed = json!({ "type": "response.completed", "response": { "id": "resp_@_", "usage": usage } });
        for step in [created].into_iter().chain(self.close().event(completed).steps) {
            let event = match step {
                Step::Event(event) => event,
                Step::Clock(id) => {
                    json!({ "type": "response.output_text.delta", "item_id": id, "delta": format!("{} ", clock()) })
                }
                Step::Wait(gate) => {
                    gate.opened().await;
                    continue;
                }
                Step::Sleep(time) => {
                    tokio::time::sleep(time).await;
                    continue;
                }
                Step::Cut => return,
            };
            let data = event.to_string().replace("_@_", &format!("_{number}_"));
            out.send(format!("event: {}\ndata: {data}\n\n", event["type"].as_str().unwrap())).await.ok();
        }
    }
}

/// Microseconds since the first call.
pub fn clock() -> u128 {
    static START: OnceLock<Instant> = OnceLock::new();
    START.get_or_init(Instant::now).elapsed().as_micros()
}

/// One request that reached the model.
pub struct Request {
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Value,
    /// The newest message that a person wrote.
    pub prompt: String,
    hung_up: AtomicBool,
}

impl Request {
    /// The text of each input item, be it a message or a tool's output.
    pub fn texts(&self) -> Vec<String> {
        self.body["input"].as_array().unwrap().iter().map(text_of).collect()
    }

    /// The place of the first input item that holds `text`.
    pub fn position(&self, text: &str) -> Option<usize> {
        self.texts().iter().position(|item| item.contains(text))
    }

    pub fn holds(&self, text: &str) -> bool {
        self.position(text).is_some()
    }

    /// OpenClaw has another model write titles and summaries, and quotes the prompt to it.
    pub fn is_for_utility_model(&self) -> bool {
        self.body["model"] == "utility"
    }

    /// What the last tool returned.
    pub fn tool_output(&self) -> String {
        text_of(self.body["input"].as_array().unwrap().iter().rfind(|item| !item["output"].is_null()).unwrap())
    }

    pub fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["name"].as_str().or(tool["type"].as_str()).unwrap()).collect()
    }

    /// Whether the model may call `tool`, also where its tools are declared in the history or lie behind a script.
    pub fn offers(&self, tool: &str) -> bool {
        let declared = self.body["input"].as_array().unwrap().iter().filter(|item| item["type"] == "additional_tools");
        let script = declared.map(Value::to_string).rfind(|tools| tools.contains(r#""name":"exec""#));
        self.tools().contains(&tool) || script.is_some_and(|script| script.contains(&format!("### `{tool}")))
    }

    /// The `<main_task>` block, which must be there once.
    pub fn main_task(&self) -> String {
        let mut blocks: Vec<_> = self.texts().into_iter().filter(|text| text.starts_with("<main_task>")).collect();
        assert_eq!(blocks.len(), 1, "{blocks:?}");
        blocks.remove(0)
    }

    pub fn thread(&self) -> String {
        self.headers["thread-id"].to_str().unwrap().to_owned()
    }

    /// Whether the client closed the connection before the reply was over.
    pub fn hung_up(&self) -> bool {
        self.hung_up.load(Ordering::SeqCst)
    }

    /// The share of `earlier` that this starts with, in the order in which a provider caches, item ids aside.
    pub fn shared_prefix(&self, earlier: &Self) -> f64 {
        let flat = |request: &Self| {
            let mut items = request.body["input"].as_array().unwrap().clone();
            for item in &mut items {
                item.as_object_mut().unwrap().retain(|key, _| key != "id" && !key.starts_with("internal_"));
            }
            let head = [&request.body["instructions"], &request.body["tools"]];
            head.into_iter().chain(&items).map(Value::to_string).collect::<String>()
        };
        let (earlier, this) = (flat(earlier), flat(self));
        earlier.bytes().zip(this.bytes()).take_while(|(a, b)| a == b).count() as f64 / earlier.len() as f64
    }
}

fn text_of(item: &Value) -> String {
    let content = if item["output"].is_null() { &item["content"] } else { &item["output"] };
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

#[derive(Default)]
struct Memory {
    scripts: Vec<(String, Vec<Reply>)>,
    requests: Vec<Arc<Request>>,
    count: usize,
}

/// Answers `Re: PROMPT`, unless a script says otherwise.
pub struct Model {
    pub url: String,
    memory: Arc<Mutex<Memory>>,
    _server: AbortOnDropHandle<()>,
}

impl Model {
    pub async fn start() -> Self {
        let memory = Arc::<Mutex<Memory>>::default();
        let (address, server) = serve(axum::Router::new().fallback(respond).with_state(memory.clone())).await;
        Self { url: format!("{address}/v1"), memory, _server: server }
    }

    /// Requests whose prompt holds `cue` get these replies in turn, and the last from then on. OpenClaw's utility
    /// model gets none of them.
    pub fn script(&self, cue: &str, replies: impl IntoIterator<Item = Reply>) {
        self.memory.lock().unwrap().scripts.push((cue.to_owned(), replies.into_iter().collect()));
    }

    /// The requests so far whose prompt holds `cue`.
    pub fn requests(&self, cue: &str) -> Vec<Arc<Request>> {
        self.memory.lock().unwrap().requests.iter().filter(|request| request.prompt.contains(cue)).cloned().collect()
    }

    /// Waits for a request whose prompt holds `cue`, and returns the newest.
    pub async fn request(&self, cue: &str) -> Arc<Request> {
        crate::eventually(&format!("a model request for {cue:?}"), async || self.requests(cue).pop()).await
    }

    /// Forgets the requests so far, which a long run has no room for.
    pub fn forget(&self) {
        self.memory.lock().unwrap().requests.clear();
    }
}

/// Serves `router` on a free loopback port, and returns its address.
pub async fn serve(router: axum::Router) -> (String, AbortOnDropHandle<()>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = async { axum::serve(listener, router.layer(DefaultBodyLimit::disable())).await.unwrap() };
    (address, AbortOnDropHandle::new(tokio::spawn(server)))
}

/// A response of server-sent events, and the sender that feeds it.
pub fn event_stream() -> (mpsc::Sender<String>, Response) {
    let (sender, mut receiver) = mpsc::channel::<String>(64);
    let chunks = futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx).map(|c| c.map(Ok::<_, Infallible>)));
    (sender, ([("content-type", "text/event-stream")], Body::from_stream(chunks)).into_response())
}

async fn respond(
    State(memory): State<Arc<Mutex<Memory>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let at = Instant::now();
    if uri.path().ends_with("/accounts/check") {
        // With a ChatGPT login, Codex first asks where the workspace lives.
        let anywhere = "NO_CONSTRAINT";
        let account =
            json!({ "id": "account", "workspace_backend_origin": anywhere, "account_routing_override": anywhere });
        return json!({ "accounts": [account] }).to_string().into_response();
    }
    if !uri.path().ends_with("/responses") {
        return StatusCode::NOT_FOUND.into_response();
    }
    if method != Method::POST {
        // Codex tries a WebSocket first on its built-in provider. This makes it use HTTP at once.
        return StatusCode::UPGRADE_REQUIRED.into_response();
    }
    let body: Value = serde_json::from_slice(&body).unwrap();
    let from_user = body["input"].as_array().unwrap().iter().rev().filter(|item| item["role"] == "user");
    let is_context = |text: &String| text.starts_with("<environment_context>") || text.starts_with("# AGENTS.md");
    let prompt = from_user.map(text_of).find(|text| !is_context(text)).unwrap_or_default();
    // Codex's terminal UI asks for a title, and quotes the prompt to do so.
    let prompt =
        if body["text"]["format"].is_object() && body.to_string().contains("title") { "TITLE".into() } else { prompt };
    let request = Arc::new(Request { at, headers, body, prompt, hung_up: AtomicBool::new(false) });

    let (reply, number) = {
        let mut memory = memory.lock().unwrap();
        memory.requests.push(request.clone());
        memory.count += 1;
        let is_cued = |cue: &str| request.prompt.contains(cue) && !request.is_for_utility_model();
        let reply = match memory.scripts.iter_mut().rfind(|(cue, _)| is_cued(cue)) {
            Some((_, replies)) if replies.len() > 1 => replies.remove(0),
            Some((_, replies)) => replies[0].clone(),
            None => Reply::new().delta("Re: ").delta(&request.prompt.chars().take(2_000).collect::<String>()),
        };
        (reply, memory.count)
    };
    if let Some((status, body)) = reply.failure {
        return (StatusCode::from_u16(status).unwrap(), [("content-type", "application/json")], body).into_response();
    }
    let (out, response) = event_stream();
    tokio::spawn(async move {
        tokio::select! {
            () = reply.play(number, &out) => {}
            () = out.closed() => request.hung_up.store(true, Ordering::SeqCst),
        }
    });
    response
}
