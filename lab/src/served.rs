//! A running `btw serve` or `btw web`, and how a Gateway talks to it.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::rpc::{Heard, Rpc};

/// Dropping it kills the process.
pub struct Served {
    pub process: Child,
    /// The address that it printed, if it listens.
    pub url: String,
}

impl Served {
    pub fn on_stdio(command: &mut Command) -> (Self, Rpc) {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let rpc = Rpc::stdio(&mut process);
        (Self { process, url: String::new() }, rpc)
    }

    pub async fn listening(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
        Self { process, url: line.split(' ').find(|word| word.contains("://")).unwrap().to_owned() }
    }

    pub fn pid(&self) -> u32 {
        self.process.id().unwrap()
    }
}

pub async fn join(url: &str) -> Rpc {
    let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
    Rpc::websocket(tokio_tungstenite::connect_async_with_config(url, Some(unlimited), true).await.unwrap().0)
}

/// Asks a question, whose text is also its `runId`. `more` adds to the params.
pub async fn ask(rpc: &Rpc, thread: &str, text: &str, more: Value) {
    let mut params = json!({ "threadId": thread, "question": text, "runId": text });
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    rpc.call("side.ask", params).await;
}

/// Picks out the events of one question that are named `event`, or all of them if that is empty.
pub fn events_of(run_id: &str, event: &str) -> impl Fn(&Value) -> bool {
    move |message| {
        let inner = &message["params"]["result"];
        message["method"] == "side.event"
            && inner["payload"]["runId"] == run_id
            && (event.is_empty() || inner["event"] == event)
    }
}

/// Waits for a question's result, and returns its payload.
pub async fn result_of(rpc: &Rpc, run_id: &str) -> Value {
    rpc.take("the result", events_of(run_id, "chat.side_result")).await.payload()
}

impl Heard {
    /// The payload of a `side.event`.
    pub fn payload(mut self) -> Value {
        self.message["params"]["result"]["payload"].take()
    }
}
