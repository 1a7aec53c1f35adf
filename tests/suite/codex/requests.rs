//! Every request about a child gets one answer, and unattended that is "no".

use btw::{Question, RequestKind};
use btw_lab::{Host, Reply, World};
use serde_json::json;

use crate::support::*;

fn attended(thread: &str, text: &str) -> Question {
    Question { forward_requests: true, ..Question::new(thread, text) }
}

async fn a_command_runs_only_if_the_caller_approves(world: World) {
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request", "sandbox": "read-only" })).await;
    let btw = btw(&world);
    for name in ["unattended", "declined", "read-only", "approved"] {
        world.model.script(name, [Reply::escalate(&format!("touch {name}")), Reply::text("Over")]);
        let mut answer = btw.ask(Question {
            forward_requests: name != "unattended",
            read_only: name == "read-only",
            ..Question::new(&thread, name)
        });
        if matches!(name, "declined" | "approved") {
            let request = first_request(&mut answer).await;
            assert_eq!(request.kind, RequestKind::Approval);
            assert_has(&request.summary, &format!("touch {name}"));
            if name == "approved" { request.approve() } else { request.decline() }
        }
        while let Some(event) = next(&mut answer).await {
            assert!(matches!(
                event,
                btw::Event::Activity(_) | btw::Event::Delta(_) | btw::Event::Result(btw::Outcome { error: None, .. })
            ));
        }
        assert_eq!(world.workspace().join(name).exists(), name == "approved");
    }
    assert!(host.drain(|message| !message["id"].is_null()).is_empty(), "the parent's client was asked");
}

async fn a_file_change_names_its_files(world: World) {
    let patch = "*** Begin Patch\n*** Add File: note.txt\n+hello\n*** End Patch";
    let edit = Reply::new().item(json!({ "type": "custom_tool_call", "name": "apply_patch", "input": patch }));
    world.model.script("note it", [edit, Reply::text("Noted")]);
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request", "sandbox": "read-only" })).await;
    let btw = btw(&world);
    let mut answer = btw.ask(attended(&thread, "note it"));
    let request = first_request(&mut answer).await;
    assert_has(&request.summary, "note.txt");
    request.approve();
    assert_eq!(hear(answer).await.text(), "Noted");
    assert!(world.workspace().join("note.txt").exists());
}

async fn a_host_tool_goes_to_the_caller_or_is_refused(world: World) {
    let tool = json!({ "type": "function", "name": "weather", "description": "", "inputSchema": { "type": "object" } });
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({ "dynamicTools": [tool] })).await, btw(&world));
    for cue in ["nobody", "somebody"] {
        world.model.script(cue, [Reply::new().call("weather", json!({ "city": "Oslo" })), Reply::text("Over")]);
    }

    assert_eq!(ask(&btw, &thread, "nobody").await.text(), "Over");
    assert_has(&world.model.request("nobody").await.tool_output(), "not available");

    let mut answer = btw.ask(attended(&thread, "somebody"));
    let request = first_request(&mut answer).await;
    assert_eq!((request.kind, &request.params["arguments"]["city"]), (RequestKind::ToolCall, &json!("Oslo")));
    request.respond(json!({ "success": true, "contentItems": [{ "type": "inputText", "text": "Snow" }] }));
    assert_eq!(hear(answer).await.text(), "Over");
    assert_has(&world.model.request("somebody").await.tool_output(), "Snow");
}

async fn forms_are_refused_but_an_mcp_tool_can_be_approved(world: World) {
    world.configure(&format!("features.default_mode_request_user_input = true\n{}", world.mcp_config()));
    let options = json!([{ "label": "A", "description": "a" }, { "label": "B", "description": "b" }]);
    let questions = json!({ "questions": [{ "id": "q", "header": "Pick", "question": "Which?", "options": options }] });
    world.model.script("ask me", [Reply::new().call("request_user_input", questions), Reply::text("Over")]);
    world.model.script("fill in", [Reply::new().call("mcp__lab.form", json!({})), Reply::text("Over")]);
    world.model.script("ping it", [Reply::new().call("mcp__lab.ping", json!({})), Reply::text("Over")]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({ "approvalPolicy": "on-request" })).await, btw(&world));

    for (cue, refusal) in [("ask me", r#"{"answers":{}}"#), ("fill in", "form declined")] {
        assert_eq!(hear(btw.ask(attended(&thread, cue))).await.text(), "Over");
        assert_has(&world.model.request(cue).await.tool_output(), refusal);
    }
    let mut answer = btw.ask(attended(&thread, "ping it"));
    first_request(&mut answer).await.approve();
    assert_eq!(hear(answer).await.text(), "Over");
    assert_has(&world.model.request("ping it").await.tool_output(), "pong");
}

on_codex!(both:
    a_command_runs_only_if_the_caller_approves,
    a_file_change_names_its_files,
    a_host_tool_goes_to_the_caller_or_is_refused,
    forms_are_refused_but_an_mcp_tool_can_be_approved,
);
