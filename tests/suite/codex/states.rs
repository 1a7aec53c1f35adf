//! One state for a thread, the same for the model, the list and the history.

use btw::{Btw, ChildSpec, Exchange, State, ToolStatus};
use btw_lab::{Host, PATIENCE, Reply, World, eventually, processes, until};
use futures_util::StreamExt;
use serde_json::json;

use crate::support::*;

/// Checks that every view has `state`, and returns what the model is told.
async fn told_in(state: State, world: &World, btw: &Btw, thread: &str) -> String {
    ask(btw, thread, "is it stuck?").await.text();
    let block = world.model.request("is it stuck?").await.main_task();
    assert!(block.starts_with(&format!("<main_task>\nstate: {state}\n")), "{block}");
    let listed = btw.threads(Some(&world.workspace()), 10).await.unwrap();
    assert_eq!(listed.iter().find(|listed| listed.id == thread).unwrap().state, state);
    assert_eq!(btw.history(thread, None, 10).await.unwrap().thread.state, state);
    block
}

async fn last_tool(btw: &Btw, thread: &str) -> String {
    let messages = btw.history(thread, None, 10).await.unwrap().messages;
    let tool = messages.iter().rfind(|message| message.status.is_some()).unwrap();
    format!("{:?} {}", tool.status.unwrap(), tool.text)
}

async fn each_of_the_six_states_is_told(world: World) {
    for is_shared in [true, false] {
        let host = if is_shared { Host::daemon(&world).await } else { Host::private(&world).await };
        let (thread, btw) = (host.thread(json!({ "approvalPolicy": "on-request" })).await, btw(&world));
        let told = async |state| told_in(state, &world, &btw, &thread).await;
        told(State::Idle).await;

        world.model.script("risky", [world.escalate("touch x"), Reply::text("So").hang()]);
        host.start_turn(&thread, "risky").await;
        let approval = host.approval_request().await;
        let block = told(if is_shared { State::Waiting } else { State::Working }).await;
        assert_has(&block, "Run touch x");
        assert_has(&block, if is_shared { "waiting for: \"an approval\"" } else { "may be waiting for an approval" });

        world.model.forget();
        host.send(json!({ "id": approval["id"], "result": { "decision": "decline" } }));
        world.model.request("risky").await;
        assert_has(&told(State::Working).await, "still writing");
        assert_eq!(last_tool(&btw, &thread).await, "Declined Run touch x");
        host.interrupt(&thread).await;
        told(State::Interrupted).await;

        world.model.script("fail", [Reply::http_error(400, json!({ "error": { "message": "No such model" } }))]);
        host.start_turn(&thread, "fail").await;
        host.end_of_turn(&thread).await;
        assert_has(&told(State::Failed).await, "error: \"No such model\"");

        world.model.script("slow", [world.run("sleep $((900 + 85))\necho done")]);
        host.start_turn(&thread, "slow").await;
        until("the command", || processes::below(host.pid()).iter().any(|process| process.command == "sleep 985"))
            .await;
        let block = told(State::Working).await;
        for part in [
            "turn has run for",
            "running: \"Run sleep $((900 + 85))\\necho done\", begun",
            "process \"sleep\"",
            "not visible",
        ] {
            assert_has(&block, part);
        }
        assert_lacks(&block, "985");
        assert_eq!(last_tool(&btw, &thread).await, "Running Run sleep $((900 + 85))\necho done");

        btw.close().await;
        host.kill().await;
        let btw = crate::support::btw(&world);
        assert_lacks(&told_in(State::Dead, &world, &btw, &thread).await, "running:");
        assert_has(&last_tool(&btw, &thread).await, "Failed Run sleep");
    }
}

async fn a_command_that_outlasts_its_call_is_still_seen(world: World) {
    let start = world.call("exec_command", json!({ "cmd": "sleep 984", "yield_time_ms": 250 }));
    world.model.script("serve", [world.run("true"), start, Reply::text("Started")]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    host.turn(&thread, "serve").await;
    let block = told_in(State::Idle, &world, &btw, &thread).await;
    assert_has(&block, "running in the background: \"Run sleep 984\"");
    assert_lacks(&block, "Run true");

    host.call("thread/backgroundTerminals/clean", json!({ "threadId": thread })).await;
    eventually("its end", async || last_tool(&btw, &thread).await.starts_with("Failed").then_some(())).await;
    assert_lacks(&told_in(State::Idle, &world, &btw, &thread).await, "sleep");
}

async fn a_running_review_is_seen_and_answered_about(world: World) {
    world.make_repository();
    world.model.script("look closely", [Reply::new().hang()]);
    let _review = world
        .command(world.codex())
        .args(["review", "look closely"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    world.model.request("look closely").await;
    let btw = btw(&world);
    let thread = btw.latest_thread(&world.workspace()).await.unwrap();
    assert_has(&thread.activity.unwrap(), "Review look closely");
    assert_has(&told_in(State::Working, &world, &btw, &thread.id).await, "code review of: \"look closely\"");
    assert_eq!(btw.threads(None, 10).await.unwrap().len(), 1);
}

async fn a_kept_chat_is_idle_and_the_default_only_after_a_turn_of_its_own(world: World) {
    world.model.script("long job", [Reply::new().hang()]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    host.start_turn(&thread, "long job").await;
    world.model.request("long job").await;
    let exchanges = [Exchange { question: "why?".into(), answer: "Habit.".into() }];
    let kept =
        btw.keep(&ChildSpec { thread_id: thread.clone(), ..ChildSpec::default() }, &exchanges).await.unwrap().thread_id;
    assert_eq!(btw.history(&kept, None, 10).await.unwrap().thread.state, State::Idle);
    assert_eq!(ask(&btw, &kept, "still there?").await.text(), "Re: still there?");
    btw.close().await;
    host.kill().await;

    let btw = crate::support::btw(&world);
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap().id, thread);
    let host = Host::private(&world).await;
    host.call("thread/resume", json!({ "threadId": kept })).await;
    host.turn(&kept, "its own").await;
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap().id, kept);
}

async fn sub_agents_are_told_and_listed_under_their_parent(world: World) {
    world.model.script("delegate", [world.spawn_agent("errand"), Reply::text("Delegated")]);
    world.model.script("errand", [Reply::new().hang()]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    host.turn(&thread, "delegate").await;
    let agent = world.model.request("errand").await.thread();
    let newer = host.thread(json!({})).await;
    assert_has(&told_in(State::Idle, &world, &btw, &thread).await, "sub-agent \"errand\": working");
    let listed = btw.threads(Some(&world.workspace()), 10).await.unwrap();
    let rows: Vec<_> = listed.into_iter().map(|listed| (listed.id, listed.parent_id)).collect();
    assert_eq!(rows, [(thread.clone(), None), (agent, Some(thread)), (newer, None)]);
}

async fn changes_follow_edits_approvals_and_a_kill(world: World) {
    world.model.script("risky", [world.escalate("touch x")]);
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({ "approvalPolicy": "on-request" })).await, btw(&world));
    host.turn(&thread, "a mistake").await;
    let mut changes = Box::pin(btw.changes(&thread).await.unwrap());
    let mut follow = async |state: State, texts: &[&str]| loop {
        tokio::time::timeout(PATIENCE, changes.next()).await.unwrap();
        let Ok(page) = btw.history(&thread, None, 10).await else { continue };
        if page.thread.state == state && page.messages[2..].iter().map(|message| &message.text).eq(texts) {
            return page;
        }
    };
    follow(State::Idle, &["a mistake", "Re: a mistake"]).await;
    host.undo_turn(&thread).await;
    follow(State::Idle, &[]).await;
    host.start_turn(&thread, "risky").await;
    let tool = follow(State::Waiting, &["risky", "Run touch x"]).await.messages.pop().unwrap();
    assert_eq!((tool.status, tool.note.as_deref()), (Some(ToolStatus::Running), Some("waiting for an approval")));
    host.kill().await;
    follow(State::Dead, &["risky", "Run touch x"]).await;
}

on_codex!(both_with_each_model: each_of_the_six_states_is_told, a_command_that_outlasts_its_call_is_still_seen);
on_codex!(both:
    a_running_review_is_seen_and_answered_about,
    a_kept_chat_is_idle_and_the_default_only_after_a_turn_of_its_own,
    sub_agents_are_told_and_listed_under_their_parent,
    changes_follow_edits_approvals_and_a_kill,
);
