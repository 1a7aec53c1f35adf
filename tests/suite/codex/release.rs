//! However a question ends, its child stops and goes.

use btw::{ErrorCode, Question};
use btw_lab::{Gate, Host, Reply, World, processes, until};
use serde_json::json;

use crate::support::*;

async fn cancelling_or_dropping_closes_the_models_connection(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({ "sandbox": "workspace-write" })).await, btw(&world));
    for how in ["cancel", "drop"] {
        let later = Gate::default();
        world
            .model
            .script(how, [Reply::text("First").wait(&later).call("exec_command", json!({ "cmd": "touch late" }))]);
        let mut answer = btw.ask(Question::new(&thread, how));
        first_delta(&mut answer).await;
        if how == "cancel" {
            answer.cancel();
            hear(answer).await.error(ErrorCode::Cancelled);
        } else {
            drop(answer);
        }
        let request = world.model.request(how).await;
        until("the model's connection to close", || request.hung_up()).await;
        later.open();
    }
    btw.close().await;
    assert!(!world.workspace().join("late").exists());
    assert_eq!(world.model.requests("").len(), 3);
}

async fn a_running_command_ends_with_its_question(world: World) {
    world.model.script("wait", [Reply::run("sleep 987")]);
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let is_sleeping = || processes::below(host.pid()).iter().any(|process| process.command == "sleep 987");
    let answer = btw.ask(Question::new(thread, "wait"));
    until("the command to start", is_sleeping).await;
    drop(answer);
    until("the command to end", || !is_sleeping()).await;
}

async fn a_sub_agent_is_answered_and_stopped_too(world: World) {
    let spawn = Reply::new().call("multi_agent_v1.spawn_agent", json!({ "message": "errand" }));
    world.model.script("delegate", [spawn, Reply::new().hang()]);
    let patch = "*** Begin Patch\n*** Add File: errand\n+hello\n*** End Patch";
    let edit = Reply::new().item(json!({ "type": "custom_tool_call", "name": "apply_patch", "input": patch }));
    world.model.script("errand", [edit, Reply::new().hang()]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({ "approvalPolicy": "on-request" })).await, btw(&world));
    let mut answer = btw.ask(Question { forward_requests: true, ..Question::new(thread, "delegate") });
    assert_has(&first_request(&mut answer).await.summary, "project/errand\n+hello");
    until("the sub-agent to be refused", || world.model.requests("errand").len() == 2).await;
    drop(answer);
    let request = world.model.request("errand").await;
    until("the sub-agent's connection to close", || request.hung_up()).await;
    assert!(!world.workspace().join("errand").exists());
}

async fn cancelling_with_a_request_open_starts_no_further_model_request(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let btw = btw(&world);
    world.model.script("risky", [Reply::escalate("touch made")]);
    for _ in 0..10 {
        let mut answer = btw.ask(Question { forward_requests: true, ..Question::new(&thread, "risky") });
        let request = first_request(&mut answer).await;
        drop((answer, request));
    }
    btw.close().await;
    assert_eq!(world.model.requests("risky").len(), 10);
}

async fn mcp_processes_return_to_where_they_were(world: World) {
    world.configure(&world.mcp_config());
    let thread = Host::private(&world).await.thread(json!({})).await;
    let btw = btw(&world);
    for _ in 0..20 {
        hear(btw.ask(Question { config_is_whole: true, ..Question::new(&thread, "again") })).await.text();
    }
    let server = world.path("mcp-server").display().to_string();
    let is_running = || processes::below(std::process::id()).iter().any(|process| process.command.contains(&server));
    until("the MCP servers to end", || !is_running()).await;
}

async fn children_leave_the_daemon(world: World) {
    world.configure(&world.mcp_config());
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let processes = || processes::below(host.pid()).iter().filter(|p| p.command.contains("mcp-server")).count();
    let before = processes();
    for n in 0..20 {
        hear(btw.ask(Question { read_only: n % 2 == 0, ..Question::new(&thread, "again") })).await.text();
    }
    host.settle_at(1).await;
    until("the MCP servers to end", || processes() <= before).await;
}

on_codex!(both:
    cancelling_or_dropping_closes_the_models_connection,
    a_running_command_ends_with_its_question,
    a_sub_agent_is_answered_and_stopped_too,
    cancelling_with_a_request_open_starts_no_further_model_request,
    mcp_processes_return_to_where_they_were,
);
on_codex!(newest: children_leave_the_daemon);
