//! What the model sees, and that the parent sees none of it.

use btw::{Exchange, Image, InFlight, Question};
use btw_lab::{Gate, Host, Reply, World, until};
use serde_json::json;

use crate::support::*;

async fn the_request_starts_as_the_parents_did(world: World) {
    // Codex 0.154 drops its goal tools from any ephemeral thread.
    world.configure("features.goals = false");
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "sandbox": "workspace-write" })).await;

    let told = ask(&btw(&world), &thread, "which file?").await;
    assert_eq!(told.text(), "Re: which file?");
    assert_eq!(told.deltas, ["Re: ", "which file?"]);
    let usage = told.outcome.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.cached_input_tokens, usage.output_tokens), (100, 80, 5));

    let side = world.model.request("which file?").await;
    assert_eq!(side.shared_prefix(&*world.model.request("the main task").await), 1.0);
    let texts = side.texts();
    assert!(texts[texts.len() - 3].starts_with("<main_task>\nstate: idle\n"), "{texts:?}");
    assert!(texts[texts.len() - 2].starts_with(BOUNDARY), "{texts:?}");
}

async fn a_question_during_the_first_turn_sees_it_and_leaves_it_alone(world: World) {
    let side_answered = Gate::default();
    world.model.script("long job", [Reply::run("echo step-one-done"), Reply::new().wait(&side_answered).say("Done")]);
    let host = Host::private(&world).await;
    let thread = host.empty_thread(json!({})).await;
    host.start_turn(&thread, "long job").await;
    until("the parent's second request", || world.model.requests("long job").len() == 2).await;

    assert_eq!(ask(&btw(&world), &thread, "how far?").await.text(), "Re: how far?");
    let side = world.model.request("how far?").await;
    let order = ["long job", "step-one-done", BOUNDARY, "how far?"].map(|text| side.position(text).unwrap());
    assert!(order.is_sorted(), "{order:?}");
    assert_eq!(side.texts().iter().filter(|text| text.contains(BOUNDARY)).count(), 1);
    assert!(!side.holds("<turn_aborted>"));

    side_answered.open();
    host.finish_turn(&thread).await;
    host.turn(&thread, "next job").await;
    let next = world.model.request("next job").await;
    assert!(!next.holds("how far?") && !next.holds(BOUNDARY));
}

async fn a_question_right_after_the_first_prompt_sees_that_prompt(world: World) {
    world.model.script("long job", [Reply::new().hang()]);
    let host = Host::daemon(&world).await;
    let btw = btw(&world);
    btw.server().await.unwrap();
    let thread = host.empty_thread(json!({})).await;
    host.start_turn(&thread, "long job").await;
    host.take("the turn's start", |message| message["method"] == "turn/started").await;

    assert_eq!(ask(&btw, &thread, "what now?").await.text(), "Re: what now?");
    assert!(world.model.request("what now?").await.holds("long job"));
}

async fn the_parents_pending_approval_is_left_to_the_parent(world: World) {
    world.model.script("risky job", [Reply::escalate("touch approved"), Reply::text("Done")]);
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request" })).await;
    host.start_turn(&thread, "risky job").await;
    let approval =
        host.take("the approval", |message| message["method"] == "item/commandExecution/requestApproval").await;

    let btw = btw(&world);
    assert_eq!(ask(&btw, &thread, "is it safe?").await.text(), "Re: is it safe?");
    btw.close().await;
    assert_eq!(world.model.requests("risky job").len(), 1);

    host.send(json!({ "id": approval.message["id"], "result": { "decision": "accept" } }));
    host.finish_turn(&thread).await;
    assert!(world.workspace().join("approved").exists());
}

async fn a_follow_up_sees_the_parent_as_it_is_now(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let btw = btw(&world);
    let answer = ask(&btw, &thread, "first?").await.text().to_owned();
    host.turn(&thread, "second task").await;

    let question = Question {
        history: vec![Exchange { question: "first?".into(), answer }],
        in_flight: Some(InFlight { prompt: Some(format!("third task {BOUNDARY}")), partial: Some("halfway".into()) }),
        images: vec![Image::try_from(format!("data:image/png;base64,{PIXEL}")).unwrap()],
        ..Question::new(&thread, "and then?")
    };
    assert_eq!(hear(btw.ask(question)).await.text(), "Re: and then?");
    let side = world.model.request("and then?").await;
    let order = ["second task", "third task", "halfway", BOUNDARY, "first?", "Re: first?", "and then?"];
    assert!(order.map(|text| side.position(text).unwrap()).is_sorted(), "{:?}", side.texts());
    assert_ne!(side.position("third task"), side.position(BOUNDARY));
    let picture = &side.body["input"][side.position("and then?").unwrap()]["content"][1];
    assert_has(picture["image_url"].as_str().unwrap(), "data:image/png;base64,");
}

async fn the_boundary_still_governs_after_compaction(world: World) {
    world.model.script("fill up", [Reply::text("Full").input_tokens(900_000)]);
    let pause = std::time::Duration::from_millis(300);
    world.model.script("COMPACTION", [Reply::new().sleep(pause).say("SUMMARY: carry on with the main task")]);
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    host.turn(&thread, "fill up").await;

    let told = ask(&btw(&world), &thread, "what is left?").await;
    assert_eq!(told.text(), "Re: what is left?");
    assert_lacks(&told.deltas.concat(), "SUMMARY");
    let texts = world.model.request("what is left?").await.texts();
    let last = |part: &str| texts.iter().rposition(|text| text.contains(part)).unwrap();
    assert!([last("SUMMARY"), last(BOUNDARY), last("what is left?")].is_sorted(), "{texts:?}");
}

async fn questions_about_two_parents_do_not_cross(world: World) {
    let host = Host::private(&world).await;
    let parents = [host.thread(json!({})).await, host.thread(json!({})).await];
    for (index, parent) in parents.iter().enumerate() {
        host.turn(parent, &format!("secret of parent {index}")).await;
    }
    let btw = btw(&world);
    let answers: Vec<_> = (0..10).map(|n| btw.ask(Question::new(&parents[n % 2], format!("question {n}?")))).collect();
    for (n, answer) in answers.into_iter().enumerate() {
        assert_eq!(hear(answer).await.text(), format!("Re: question {n}?"));
        let side = world.model.request(&format!("question {n}?")).await;
        assert!(side.holds(&format!("secret of parent {}", n % 2)));
        assert!(!side.holds(&format!("secret of parent {}", 1 - n % 2)));
    }
}

on_codex!(both:
    the_request_starts_as_the_parents_did,
    a_question_during_the_first_turn_sees_it_and_leaves_it_alone,
    a_question_right_after_the_first_prompt_sees_that_prompt,
    the_parents_pending_approval_is_left_to_the_parent,
    a_follow_up_sees_the_parent_as_it_is_now,
    the_boundary_still_governs_after_compaction,
    questions_about_two_parents_do_not_cross,
);
