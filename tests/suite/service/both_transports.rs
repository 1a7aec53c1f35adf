use btw_lab::{Gate, Host, Reply, Served, World, ask, events_of, processes, result_of, until};
use serde_json::{Value, json};

use super::both_transports;
use crate::support::{BTW, assert_has, assert_lacks};

#[track_caller]
fn assert_fits_schema(method: &str, part: &str, value: &Value) {
    let mut schema = btw::service::schema();
    schema["$ref"] = format!("#/methods/{method}/{part}").into();
    jsonschema::validate(&schema, value).unwrap();
}

async fn answers_are_side_events_and_never_history(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    for (_server, rpc) in both_transports(&world, &[]).await {
        let parsed = rpc.call("side.parse", json!({ "text": "/BTW@Bot one\ntwo", "botName": "bot" })).await;
        assert_eq!(parsed, json!({ "kind": "question", "question": "one\ntwo" }));
        rpc.call("side.prepare", json!({ "threadId": thread })).await;

        let params = json!({
            "threadId": thread,
            "question": parsed["question"],
            "sessionKey": "chat:1",
            "channel": "telegram",
        });
        let subscription = rpc.call("side.ask", params).await;
        let mut events = Vec::new();
        while events.last().is_none_or(|event: &Value| event["event"] != "chat.side_result") {
            let mut message = rpc.take("an event", |_| true).await.message;
            assert_eq!((&message["method"], &message["params"]["subscription"]), (&json!("side.event"), &subscription));
            events.push(message["params"]["result"].take());
        }
        events.iter().for_each(|event| assert_fits_schema("side.ask", "notification", event));
        let result = events.pop().unwrap()["payload"].take();
        assert_eq!(
            events.iter().map(|event| event["payload"]["delta"].as_str().unwrap()).collect::<String>(),
            "Re: one\ntwo"
        );
        assert_eq!((&result["text"], &result["sessionKey"]), (&json!("Re: one\ntwo"), &json!("chat:1")));
        assert_eq!(
            result["messages"],
            json!([{ "text": "<b>BTW</b>\nQuestion: one two\n\nRe: one\ntwo", "parseMode": "HTML" }])
        );

        let history = rpc.call("chat.history", json!({ "threadId": thread })).await;
        assert_fits_schema("chat.history", "result", &history);
        assert_eq!(history["messages"].as_array().unwrap().len(), 2);
        assert_lacks(&history.to_string(), "one\\ntwo");
        assert_eq!(rpc.call("chat.threads", json!({})).await["threads"][0]["id"], thread);
        assert!(rpc.drain(|_| true).is_empty());
    }
}

async fn thirty_two_run_at_once_then_they_queue_then_it_is_busy(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let (_server, rpc) = Served::on_stdio(world.command(BTW).args(["serve", "--queue", "2"]));
    let release = Gate::default();
    world.model.script("held", [Reply::new().wait(&release).say("Done")]);
    for n in 0..35 {
        ask(&rpc, &thread, &format!("held {n}"), json!({})).await;
    }
    assert_eq!(result_of(&rpc, "held 34").await["error"]["code"], "busy");
    until("32 model requests", || world.model.requests("held").len() == 32).await;
    assert!(world.model.requests("held 32").is_empty());
    release.open();
    for n in 0..34 {
        assert_eq!(result_of(&rpc, &format!("held {n}")).await["text"], "Done");
    }
}

async fn a_cancel_right_behind_its_question_finds_it(world: World) {
    world.model.script("hasty", [Reply::new().hang()]);
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    for (_server, rpc) in both_transports(&world, &[]).await {
        let params = json!({ "threadId": thread, "question": "hasty", "runId": "run" });
        rpc.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "side.ask", "params": params }));
        assert_has(&rpc.try_call("side.ask", params.clone()).await["error"].to_string(), "still open");
        for _ in 0..5 {
            assert_eq!(rpc.call("side.cancel", json!({ "runId": "run" })).await["found"], true);
            assert_eq!(result_of(&rpc, "run").await["error"]["code"], "cancelled");
            rpc.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "side.ask", "params": params }));
        }
        assert_eq!(rpc.call("side.cancel", json!({ "runId": "other" })).await["found"], false);
    }
}

async fn requests_go_to_the_caller(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request" })).await;
    for (server, rpc) in both_transports(&world, &[]).await {
        for (index, (result, runs)) in
            [(json!(true), true), (json!(false), false), (json!({ "decision": "accept" }), true)]
                .into_iter()
                .enumerate()
        {
            let name = format!("file-{}-{index}", server.pid());
            world.model.script(&name, [Reply::escalate(&format!("touch {name}")), Reply::text("Over")]);
            ask(&rpc, &thread, &name, json!({ "forwardRequests": true })).await;
            let request = rpc.take("the request", events_of(&name, "chat.side_request")).await.payload();
            let response = json!({ "runId": name, "requestId": request["requestId"], "result": result });
            assert_eq!(rpc.call("side.respond", response.clone()).await["found"], true);
            assert_eq!(rpc.call("side.respond", response).await["found"], false);
            assert_eq!(result_of(&rpc, &name).await["text"], "Over");
            assert_eq!(world.workspace().join(&name).exists(), runs);
        }
    }
}

async fn a_caller_that_disconnects_cancels_its_questions(world: World) {
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({})).await;
    world.model.script("ramble", [Reply::text("So").hang()]);
    for (mut server, rpc) in both_transports(&world, &[]).await {
        rpc.call("chat.watch", json!({ "threadId": thread })).await;
        ask(&rpc, &thread, "ramble", json!({})).await;
        rpc.take("a delta", events_of("ramble", "chat.side_delta")).await;
        drop(rpc);
        let request = world.model.request("ramble").await;
        until("the model's connection to close", || request.hung_up()).await;
        host.settle_at(1).await;
        if server.url.is_empty() {
            server.process.wait().await.unwrap();
        }
    }
}

async fn a_dead_codex_is_restarted_with_its_login(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    world.model.script("ramble", [Reply::text("So").hang()]);
    let (server, rpc) = Served::on_stdio(world.command(BTW).arg("serve"));
    rpc.call("account.login", json!({ "type": "apiKey", "apiKey": "sk-handed-over" })).await;
    let config = json!({ "config": { "model_providers.scripted.requires_openai_auth": true } });
    ask(&rpc, &thread, "ramble", json!({})).await;
    rpc.take("a delta", events_of("ramble", "chat.side_delta")).await;
    processes::signal(processes::codex_below(server.pid()).unwrap(), "KILL");
    assert_eq!(result_of(&rpc, "ramble").await["error"]["code"], "unavailable");

    ask(&rpc, &thread, "back?", config).await;
    assert_eq!(result_of(&rpc, "back?").await["text"], "Re: back?");
    assert_eq!(world.model.request("back?").await.headers["authorization"], "Bearer sk-handed-over");
}

async fn a_bad_request_gets_an_error_and_the_connection_goes_on(world: World) {
    let call = |method: &str, params: Value| {
        json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }).to_string()
    };
    let cases = [
        ("{not JSON".to_owned(), -32700),
        (r#"{"id":7}"#.to_owned(), -32600),
        (format!("[{}]", call("side.cancel", json!({}))), -32005),
        (call("side.nothing", json!({})), -32601),
        (call("side.ask", json!({ "question": 5 })), -32602),
        (call("side.ask", json!(["question"])), -32602),
        (call("side.ask", json!({ "question": "q", "readonly": true })), -32602),
        (call("side.ask", json!({ "question": "q", "images": ["/etc/passwd"] })), -32602),
        (call("chat.history", json!({ "threadId": "nonsense" })), -32000),
        (call("side.parse", json!({ "text": "@" })).replace('@', &"x".repeat(btw::limits::REQUEST)), -32007),
    ];
    for (_server, rpc) in both_transports(&world, &[]).await {
        for (request, code) in &cases {
            rpc.send(request);
            assert_eq!(rpc.take("the error", |_| true).await.message["error"]["code"], *code, "{request:.80}");
        }
        rpc.call("side.ask", json!({ "question": "anyone?", "runId": "run" })).await;
        assert_eq!(result_of(&rpc, "run").await["error"]["code"], "no_thread");
    }
}

on_codex!(both: answers_are_side_events_and_never_history, a_dead_codex_is_restarted_with_its_login);
on_codex!(newest:
    thirty_two_run_at_once_then_they_queue_then_it_is_busy,
    a_cancel_right_behind_its_question_finds_it,
    requests_go_to_the_caller,
    a_caller_that_disconnects_cancels_its_questions,
    a_bad_request_gets_an_error_and_the_connection_goes_on,
);
