//! A child forked ahead is used only while it is as a fresh one would be.

use btw::{ChildSpec, Question};
use btw_lab::{Host, Reply, World, eventually, until};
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
    world.model.request(cue).await.thread().into()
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

async fn an_edit_or_a_change_of_settings_or_config_discards_it(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    host.turn(&thread, "a mistake").await;
    for change in ["edit", "settings", "config", "project"] {
        btw.prepare(spec(&thread)).await.unwrap();
        let prepared = children(&host, &thread).await;
        match change {
            "edit" => host.undo_turn(&thread).await,
            "settings" => {
                host.call("thread/settings/update", json!({ "threadId": thread, "effort": "low" })).await;
                host.take("the change", |message| message["params"]["threadSettings"]["effort"] == "low").await;
            }
            "config" => world.configure("web_search = \"disabled\""),
            _ => drop(world.write("project/.codex/config.toml", "")),
        }
        ask(&btw, &thread, change).await.text();
        assert!(!prepared.contains(&asking_child(&world, change).await), "{change}");
        assert!(!world.model.request(change).await.holds("a mistake"));
    }
}

async fn there_are_few_and_stale_ones_are_replaced_unasked(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    for n in 0..7 {
        btw.prepare(ChildSpec { model: Some(format!("model-{n}")), ..spec(&thread) }).await.unwrap();
    }
    host.settle_at(5).await;
    let stale = children(&host, &thread).await;
    world.configure("web_search = \"disabled\"");
    let are_new = |now: &Vec<Value>| now.len() == 4 && now.iter().all(|child| !stale.contains(child));
    eventually("new children", async || Some(children(&host, &thread).await).filter(are_new)).await;
}

async fn it_catches_up_with_a_parent_that_moves_on(world: World) {
    // Codex 0.154 drops its goal tools from any ephemeral thread.
    world.configure("features.goals = false");
    let slow = world.run("until [ -e go ]; do sleep 0.05; done; seq 30000");
    world.model.script("long job", [slow, world.run("echo second"), Reply::text("Done")]);
    world.model.script("next job", [world.run("echo third"), Reply::new().hang()]);
    let host = Host::private(&world).await;
    let (thread, daemon, btw) = (host.thread(json!({})).await, Host::daemon(&world).await, btw(&world));
    host.start_turn(&thread, "long job").await;
    let is_command = |message: &Value| message["params"]["item"]["type"] == "commandExecution";
    host.take("the command", is_command).await;
    btw.prepare(spec(&thread)).await.unwrap();
    let prepared = children(&daemon, &thread).await;

    world.write("project/go", "");
    host.finish_turn(&thread).await;
    host.start_turn(&thread, "next job").await;
    until("the parent to move on", || world.model.requests("next job").len() == 2).await;
    ask(&btw, &thread, "how far?").await.text();
    let side = world.model.request("how far?").await;
    assert_eq!([asking_child(&world, "how far?").await], prepared[..]);
    assert_eq!(side.shared_prefix(&*world.model.request("next job").await), 1.0);
    assert_has(&side.main_task(), "state: working");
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

on_codex!(both_with_each_model: it_catches_up_with_a_parent_that_moves_on);
on_codex!(both:
    a_prepared_child_calls_no_model_and_serves_one_question,
    an_edit_or_a_change_of_settings_or_config_discards_it,
);
on_codex!(newest: there_are_few_and_stale_ones_are_replaced_unasked, it_expires);
