//! What becomes of all that a model can do.

use btw::{ActivityKind, ErrorCode, Question};
use btw_lab::{Host, Reply, World, until};
use serde_json::json;

use crate::support::*;

async fn the_result_is_the_final_answer_alone(world: World) {
    let look = |reply: Reply| reply.say("Let me look.").call("exec_command", json!({ "cmd": "echo hi" }));
    world.model.script(
        "phased",
        [look(Reply::new().phase("commentary")), Reply::new().phase("final_answer").say("It is a.rs")],
    );
    world.model.script("bare", [look(Reply::new()), Reply::text("It is a.rs")]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));

    let phased = ask(&btw, &thread, "phased").await;
    assert_eq!((phased.text(), &*phased.deltas.concat()), ("It is a.rs", "It is a.rs"));
    let tool = [ActivityKind::Tool, ActivityKind::ToolEnd].map(|kind| (kind, "Run echo hi".into()));
    let expected = [&[(ActivityKind::Commentary, "Let me look.".into())][..], &tool].concat();
    assert_eq!(phased.activities, expected);
    assert_eq!(phased.outcome.usage.unwrap().output_tokens, 10);

    assert_eq!(ask(&btw, &thread, "bare").await.text(), "It is a.rs");
}

async fn text_without_deltas_comes_once_and_no_text_is_an_error(world: World) {
    world.model.script("whole", [Reply::new().unstreamed("All at once")]);
    world.model.script("mute", [Reply::new()]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    assert_eq!(ask(&btw, &thread, "whole").await.deltas, ["All at once"]);
    ask(&btw, &thread, "mute").await.error(ErrorCode::NoAnswer);
}

async fn a_dropped_stream_gives_one_clean_answer(world: World) {
    world.model.script("flaky", [Reply::text("A false start").cut(), Reply::text("The real answer")]);
    let host = Host::private(&world).await;
    let told = ask(&btw(&world), &host.thread(json!({})).await, "flaky").await;
    assert_eq!(told.text(), "The real answer");
    assert_eq!(told.activities[0].0, ActivityKind::Retry);
}

async fn provider_errors_come_in_the_providers_words(world: World) {
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let cases = [
        (400, json!({ "message": "That image is too odd", "type": "invalid_request_error" }), "That image is too odd"),
        (401, json!({ "message": "Incorrect API key", "code": "invalid_api_key" }), "Incorrect API key"),
        (429, json!({ "type": "usage_limit_reached", "message": "The usage limit has been reached" }), "usage limit"),
    ];
    for (status, error, words) in cases {
        world.model.script(&format!("fail {status}"), [Reply::http_error(status, json!({ "error": error }))]);
        let told = ask(&btw, &thread, &format!("fail {status}")).await;
        assert_has(told.error(ErrorCode::ModelError), words);
        assert_lacks(&told.outcome.text, "{");
    }
}

async fn a_silent_model_times_out_and_is_hung_up_on(world: World) {
    world.model.script("hello?", [Reply::new().hang()]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    ask(&btw, &thread, "warm up").await.text();
    hear(btw.ask(Question { timeout_ms: Some(3_000), ..Question::new(thread, "hello?") }))
        .await
        .error(ErrorCode::Timeout);
    let request = world.model.request("hello?").await;
    until("the model's connection to close", || request.hung_up()).await;
}

async fn without_a_thread_no_model_is_called(world: World) {
    let host = Host::daemon(&world).await;
    let btw = btw(&world);
    for thread in ["0199a000-0000-7000-8000-000000000000", "nonsense"] {
        assert_has(ask(&btw, thread, "anyone?").await.error(ErrorCode::NoThread), "btw threads --all");
    }
    for thread in [&*host.empty_thread(json!({})).await, ""] {
        assert_has(ask(&btw, thread, "anyone?").await.error(ErrorCode::NoThread), "Send a normal message first");
    }
    assert!(world.model.requests("").is_empty());
}

on_codex!(both:
    the_result_is_the_final_answer_alone,
    text_without_deltas_comes_once_and_no_text_is_an_error,
    a_dropped_stream_gives_one_clean_answer,
    provider_errors_come_in_the_providers_words,
    a_silent_model_times_out_and_is_hung_up_on,
    without_a_thread_no_model_is_called,
);
