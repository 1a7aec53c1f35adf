//! A parent that leaves the server in the middle of a question, as when its terminal is closed.

use btw::{Btw, Connect, Question};
use btw_lab::{Host, Reply, World, daemon_socket};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};

use crate::support::*;

async fn a_parent_may_be_unloaded_before_any_call(world: World) {
    world.configure("sandbox_mode = \"danger-full-access\"\nthread_unload_delay_secs = 0");
    let host = Host::third_party(&world, true).await;
    let mut held_back = Vec::new();
    for place in 0.. {
        // The rollout does not record this override, so the config file alone would give the child web search.
        let thread = host.thread(json!({ "sandbox": "read-only", "config": { "web_search": "disabled" } })).await;
        let cue = format!("try it {place}.");
        world.model.script(&cue, [Reply::run("touch made"), Reply::text("Tried")]);

        let (told, method) = ask_and_unload(&world, &host, Question::new(&thread, &cue), place).await;
        let Some(method) = method else { break };
        assert_eq!(told.outcome.error, None, "unloaded before {method}");
        assert_eq!(told.text(), "Tried");
        let request = world.model.request(&cue).await;
        assert!(request.holds("the main task"));
        assert!(!request.offers("web_search"), "unloaded before {method}");
        assert!(!world.workspace().join("made").exists());
        held_back.push(method);
    }
    assert!(held_back.iter().any(|method| method == "turn/start"), "{held_back:?}");
}

/// Asks through a relay, which holds back btw's message at `place` until the parent is unloaded. Also returns its
/// method, if btw sent that many.
async fn ask_and_unload(world: &World, host: &Host, question: Question, place: usize) -> (Told, Option<String>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut options = options(world);
    options.codex.connect = Connect::WebSocket(format!("ws://{}", listener.local_addr().unwrap()));
    let (btw, thread, mut method) = (Btw::new(options), question.thread_id.clone().unwrap(), None);
    let relay = async {
        let (to_btw, mut from_btw) =
            tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap().split();
        let (mut to_codex, from_codex) = daemon_socket(world).await.split();
        let up = async {
            for count in 0.. {
                let message = from_btw.next().await.unwrap()?;
                if count == place {
                    let call: Value = serde_json::from_str(message.to_text()?).unwrap();
                    method = call["method"].as_str().map(String::from);
                    unload(host, &thread).await;
                }
                to_codex.send(message).await?;
            }
            Ok(())
        };
        panic!("the relay ended: {:?}", tokio::try_join!(up, from_codex.forward(to_btw)))
    };
    let told = tokio::select! { told = hear(btw.ask(question)) => told, never = relay => never };
    (told, method)
}

async fn unload(host: &Host, thread: &str) {
    host.call("thread/unsubscribe", json!({ "threadId": thread })).await;
    host.take("the parent to be unloaded", |message| {
        message["method"] == "thread/closed" && message["params"]["threadId"] == thread
    })
    .await;
}

on_codex!(both: a_parent_may_be_unloaded_before_any_call);
