//! A child forked ahead is used only while it is as a fresh one would be.

use btw::{ChildSpec, Question};
use btw_lab::{Host, World};
use serde_json::{Value, json};

use crate::support::*;

fn spec(thread: &str) -> ChildSpec {
    ChildSpec { thread_id: thread.into(), ..ChildSpec::default() }
}

/// The ids of the children that are loaded beside `parent`.
async fn children(host: &Host, parent: &str) -> Vec<Value> {
    let loaded = host.call("thread/loaded/list", json!({})).await;
    loaded["data"].as_array().unwrap().iter().filter(|id| *id != parent).cloned().collect()
}

async fn asking_child(world: &World, cue: &str) -> Value {
    world.model.request(cue).await.headers["thread-id"].to_str().unwrap().into()
}

async fn a_prepared_child_calls_no_model_and_serves_one_question(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    btw.prepare(spec(&thread)).await.unwrap();
    btw.prepare(spec(&thread)).await.unwrap();
    let prepared = children(&host, &thread).await;
    assert_eq!((prepared.len(), world.model.requests("").len()), (1, 1));

    hear(btw.ask(Question { read_only: true, ..Question::new(&thread, "narrower") })).await.text();
    assert_ne!(asking_child(&world, "narrower").await, prepared[0]);
    ask(&btw, &thread, "question one").await.text();
    assert_eq!(asking_child(&world, "question one").await, prepared[0]);
    ask(&btw, &thread, "question two").await.text();
    assert!(!world.model.request("question two").await.holds("question one"));
}

async fn a_change_of_history_settings_or_config_discards_it(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    for change in ["history", "settings", "config", "project"] {
        btw.prepare(spec(&thread)).await.unwrap();
        let prepared = children(&host, &thread).await;
        match change {
            "history" => host.turn(&thread, "more work").await,
            "settings" => {
                host.call("thread/settings/update", json!({ "threadId": thread, "effort": "low" })).await;
                host.take("the change", |message| message["params"]["threadSettings"]["effort"] == "low").await;
            }
            "config" => world.configure("web_search = \"disabled\""),
            _ => drop(world.write("project/.codex/config.toml", "")),
        }
        ask(&btw, &thread, change).await.text();
        assert!(!prepared.contains(&asking_child(&world, change).await), "{change}");
    }
}

async fn there_are_few_and_stale_ones_go_unasked(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    for n in 0..7 {
        btw.prepare(ChildSpec { model: Some(format!("model-{n}")), ..spec(&thread) }).await.unwrap();
    }
    host.settle_at(5).await;
    host.turn(&thread, "more work").await;
    host.settle_at(1).await;
}

async fn it_expires(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    btw.prepare(spec(&thread)).await.unwrap();
    let prepared = children(&host, &thread).await;
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(61)).await;
    tokio::time::resume();
    ask(&btw, &thread, "late").await.text();
    assert!(!prepared.contains(&asking_child(&world, "late").await));
    host.settle_at(1).await;
}

on_codex!(both:
    a_prepared_child_calls_no_model_and_serves_one_question,
    a_change_of_history_settings_or_config_discards_it,
);
on_codex!(newest: there_are_few_and_stale_ones_go_unasked, it_expires);
