//! The peer: the three calls that a side question cannot do without, and nothing else.

use btw_lab::{Host, World};
use serde_json::{Value, json};

pub async fn start(world: &World) -> Host {
    Host::private_with(world, &["-c", "thread_unload_delay_secs=0"]).await
}

/// Forks, injects and starts the turn. Returns the child.
pub async fn begin(codex: &Host, parent: &str, question: &str) -> String {
    let fork = json!({
        "threadId": parent,
        "ephemeral": true,
        "excludeTurns": true,
        "config": { "thread_unload_delay_secs": 0 },
    });
    let child = codex.call("thread/fork", fork).await["thread"]["id"].as_str().unwrap().to_owned();
    let items = [include_str!("../../src/side/boundary.txt"), question].map(message);
    codex.call("thread/inject_items", json!({ "threadId": child, "items": items })).await;
    codex.call("turn/start", json!({ "threadId": child, "input": [] })).await;
    child
}

pub async fn ask(codex: &Host, parent: &str, question: &str) {
    let child = begin(codex, parent, question).await;
    codex.finish_turn(&child).await;
    codex.call("thread/unsubscribe", json!({ "threadId": child })).await;
}

pub fn message(text: &str) -> Value {
    json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] })
}
