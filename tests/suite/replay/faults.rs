//! One thing goes wrong at a time.

use btw::{ErrorCode, Question};
use btw_lab::peer::{Cue, Step};
use btw_lab::tape::PARENT;
use btw_lab::{Gate, NEW};
use serde_json::{Value, json};

use super::*;

#[tokio::test]
async fn a_child_that_is_not_as_its_parent_is_never_asked() {
    let wider = |roots: Value, network: bool| {
        json!({
            "type": "workspaceWrite",
            "writableRoots": roots,
            "networkAccess": network,
            "excludeTmpdirEnvVar": false,
            "excludeSlashTmp": false,
        })
    };
    let changes = [
        ("/thread/ephemeral", json!(false)),
        ("/sandbox", json!({ "type": "dangerFullAccess" })),
        ("/sandbox", json!({ "type": "unheardOf" })),
        ("/sandbox", wider(json!(["/etc"]), false)),
        ("/sandbox", wider(json!([]), true)),
        ("/approvalPolicy", json!("never")),
        ("/approvalsReviewer", json!("auto_review")),
        ("/model", json!("another")),
        ("/modelProvider", json!("another")),
        ("/cwd", json!("/")),
    ];
    for (place, value) in changes {
        let peer = tampered("answer", "thread/fork", move |mut cue| {
            let profile = cue.message["params"]["permissions"].clone();
            let reply = cue.played.iter_mut().find_map(|message| message.get_mut("result")).unwrap();
            reply["activePermissionProfile"] = if profile.is_null() { profile } else { json!({ "id": profile }) };
            *reply.pointer_mut(place).unwrap() = value.clone();
            cue.as_recorded()
        })
        .await;
        let btw = connect(&peer);
        let told = hear(btw.ask(question())).await;
        peer.hears("thread/unsubscribe", 2).await;
        btw.close().await;
        // Wider rights do not matter to a second child that has no tools. All else does.
        let turns: Vec<_> = peer.heard("turn/start").into_iter().map(|mut call| call["params"].take()).collect();
        if told.outcome.is_error {
            told.error(ErrorCode::UnsafeFork);
            assert!(turns.is_empty() && peer.heard("thread/inject_items").is_empty(), "{place}");
        } else {
            assert!(place.starts_with("/sandbox") || place.starts_with("/approval"), "{place}");
            assert_eq!(turns, [json!({ "threadId": "CHILD-2", "input": [], "environments": [] })]);
        }
        assert_eq!(peer.heard("thread/delete").len(), if place == "/thread/ephemeral" { 2 } else { 0 });
    }
}

#[tokio::test]
async fn hooks_that_cannot_be_listed_prevent_the_question() {
    let partial = json!({ "data": [{ "hooks": [], "errors": [{ "message": "broken" }] }] });
    for reply in [json!({ "result": partial }), json!({ "error": { "code": -32603, "message": "broken" } })] {
        let peer = Peer::start(NEW, "answer", move |mut cue| match cue.method.as_str() {
            "thread/read" => {
                cue.played[0]["result"]["thread"]["status"] = json!({ "type": "idle" });
                cue.as_recorded()
            }
            "experimentalFeature/list" => {
                vec![Step::Send(json!({ "id": cue.message["id"], "result": { "data": [] } }))]
            }
            "hooks/list" if cue.thread() == PARENT => {
                let mut reply = reply.clone();
                reply["id"] = cue.message["id"].clone();
                vec![Step::Send(reply)]
            }
            _ => cue.as_recorded(),
        })
        .await;
        assert_has(&hear(connect(&peer).ask(question())).await.outcome.error.unwrap().message, "broken");
        assert!(peer.heard("thread/fork").is_empty());
    }
}

#[tokio::test]
async fn an_end_that_cannot_be_read_ends_the_question() {
    let endings = [
        r#"{"method":"turn/completed","params":{"threadId":"CHILD-1","turn":7}}"#,
        r#"{"method":"turn/completed","params":{"thread":"CHILD-1"}}"#,
        r#"{"method":"turn/completed","params":{"threadId":"CHILD-1","turn":{"#,
    ];
    for ending in endings {
        let peer = tampered("answer", "turn/start", move |mut cue| {
            cue.played.retain(|message| message["method"] != "turn/completed");
            [cue.as_recorded(), vec![Step::Raw(ending.into())]].concat()
        })
        .await;
        assert_has(hear(connect(&peer).ask(question())).await.error(ErrorCode::Unavailable), "cannot read");
    }
}

#[tokio::test]
async fn a_tool_of_an_unknown_kind_may_write() {
    let peer = tampered("answer", "turn/start", |cue| {
        let item = json!({ "threadId": cue.thread(), "item": { "type": "teleport", "id": "t" } });
        [vec![Step::Send(json!({ "method": "item/started", "params": item }))], cue.as_recorded()].concat()
    })
    .await;
    let first = next(&mut connect(&peer).ask(question())).await;
    assert!(
        matches!(&first, Some(btw::Event::Activity(tool)) if tool.may_write && tool.text == "Use teleport"),
        "{first:?}"
    );
}

#[tokio::test]
async fn a_fork_of_a_busy_parent_is_tried_again() {
    let mut is_first = true;
    let peer = tampered("answer", "thread/fork", move |cue| match std::mem::take(&mut is_first) {
        true => cue.refuse(-32603, "thread history projection for PARENT is behind durable rollout"),
        false => cue.as_recorded(),
    })
    .await;
    let told = hear(connect(&peer).ask(question())).await;
    assert_eq!((told.text(), told.notices()), (ANSWER, vec![]));
}

#[tokio::test]
async fn a_managed_stop_hook_prevents_the_question() {
    let hook = json!({
        "key": "k",
        "eventName": "stop",
        "enabled": true,
        "isManaged": true,
        "trustStatus": "managed",
        "currentHash": "h",
        "sourcePath": "/etc/codex",
    });
    let peer = tampered("answer", "hooks/list", move |cue| {
        vec![Step::Send(json!({ "id": cue.message["id"], "result": { "data": [{ "hooks": [hook] }] } }))]
    })
    .await;
    assert_has(hear(connect(&peer).ask(question())).await.error(ErrorCode::UnsafeFork), "Stop hook");
    assert!(peer.heard("thread/fork").is_empty());
}

#[tokio::test]
async fn without_the_boundary_no_turn_starts() {
    let peer = tampered("answer", "thread/inject_items", |cue| cue.refuse(-32603, "no room")).await;
    assert_has(hear(connect(&peer).ask(question())).await.error(ErrorCode::Unavailable), "no room");
    peer.hears("thread/unsubscribe", 1).await;
    assert!(peer.heard("turn/start").is_empty());
}

#[tokio::test]
async fn a_cancel_at_any_step_releases_the_child_once_codex_replies() {
    for step in ["thread/fork", "thread/inject_items", "turn/start"] {
        let late = Gate::default();
        let gate = late.clone();
        let peer = Peer::start(NEW, "cancel", move |cue| match cue.method.as_str() {
            method if method == step => [vec![Step::Wait(gate.clone())], cue.as_recorded()].concat(),
            // As in Codex, an interrupt that comes before the turn does nothing.
            "turn/interrupt" if cue.message["params"]["turnId"] == "" => {
                cue.refuse(-32600, "no active turn to interrupt")
            }
            _ => cue.as_recorded(),
        })
        .await;
        let btw = connect(&peer);
        let answer = btw.ask(question());
        peer.hears(step, 1).await;
        answer.cancel();
        hear(answer).await.error(ErrorCode::Cancelled);
        late.open();

        peer.hears("thread/unsubscribe", 1).await;
        let started = usize::from(step == "turn/start");
        let interrupts = peer.heard("turn/interrupt").into_iter().filter(|call| call["params"]["turnId"] == "TURN");
        assert_eq!((peer.heard("turn/start").len(), interrupts.count().min(1)), (started, started), "{step}");
    }
}

#[tokio::test]
async fn the_answer_stands_if_events_overtake_the_reply_or_the_pipe_closes() {
    for hang_up in [false, true] {
        let peer = tampered("answer", "turn/start", move |cue| {
            let (reply, events): (Vec<_>, Vec<_>) = cue.played.into_iter().partition(|sent| sent["method"].is_null());
            let last = if hang_up { Step::HangUp } else { Step::Send(reply[0].clone()) };
            events.into_iter().map(Step::Send).chain([last]).collect()
        })
        .await;
        assert_eq!(hear(connect(&peer).ask(question())).await.text(), ANSWER);
    }
}

#[tokio::test]
async fn an_overloaded_codex_is_retried_a_bounded_number_of_times() {
    let mut forks = 0;
    let peer = tampered("answer", "thread/fork", move |cue| {
        forks += 1;
        if forks == 3 { cue.as_recorded() } else { cue.refuse(-32001, "Server overloaded; retry later.") }
    })
    .await;
    let btw = connect(&peer);
    assert_eq!(hear(btw.ask(question())).await.text(), ANSWER);
    hear(btw.ask(question())).await.error(ErrorCode::Busy);
    assert_eq!((peer.heard("thread/fork").len(), peer.heard("turn/start").len()), (3 + 6, 1));
}

#[tokio::test]
async fn noise_on_the_wire_is_passed_over() {
    let peer = Peer::start(NEW, "answer", |cue| {
        let thread = cue.thread().to_owned();
        let noise = [
            Step::Raw(b"not JSON".to_vec()),
            Step::Raw(b"{\"method\":\"\xff\xfe\"}".to_vec()),
            Step::Raw(Vec::new()),
            Step::Send(json!([1, 2])),
            Step::Send(json!({ "id": 987_654, "result": {} })),
            Step::Send(json!({ "method": "new/thing", "params": { "threadId": thread } })),
            Step::Send(json!({
                "method": "item/started",
                "params": { "threadId": thread, "item": { "type": "hologram" } },
            })),
            Step::Send(json!({
                "method": "item/agentMessage/delta",
                "params": { "threadId": PARENT, "itemId": "x", "delta": "no" },
            })),
        ];
        cue.as_recorded().into_iter().flat_map(|step| noise.clone().into_iter().chain([step])).collect()
    })
    .await;
    assert_eq!(hear(connect(&peer).ask(question())).await.deltas.concat(), ANSWER);
}

#[tokio::test]
async fn an_unknown_request_gets_an_error_even_with_the_id_of_an_open_call() {
    let peer = tampered("answer", "turn/start", |cue| {
        let request =
            json!({ "id": cue.message["id"], "method": "new/request", "params": { "threadId": cue.thread() } });
        [vec![Step::Send(request)], cue.as_recorded()].concat()
    })
    .await;
    let btw = connect(&peer);
    assert_eq!(hear(btw.ask(Question { forward_requests: true, ..question() })).await.text(), ANSWER);
    peer.hears("thread/unsubscribe", 1).await;
    assert_eq!(peer.heard("").iter().map(|answer| &answer["error"]["code"]).collect::<Vec<_>>(), [-32601]);
}

#[tokio::test]
async fn a_request_that_is_open_when_the_question_ends_is_refused_once() {
    let peer = tampered("approval", "", |_| Vec::new()).await;
    let btw = connect(&peer);
    let mut answer = btw.ask(Question { forward_requests: true, ..question() });
    let request = first_request(&mut answer).await;
    answer.cancel();
    hear(answer).await.error(ErrorCode::Cancelled);
    request.approve();
    peer.hears("thread/unsubscribe", 1).await;
    assert_eq!(peer.heard("").iter().map(|answer| &answer["result"]["decision"]).collect::<Vec<_>>(), ["decline"]);
}

#[tokio::test]
async fn a_stalled_consumer_loses_nothing_and_holds_up_nobody() {
    let mut is_first = true;
    let peer = tampered("answer", "turn/start", move |cue: Cue| {
        if !std::mem::take(&mut is_first) {
            return cue.as_recorded();
        }
        let end = cue.played.iter().find(|message| message["method"] == "turn/completed").unwrap().clone();
        (0..50_000).map(|n| delta(&cue, &format!("{n},"))).chain([end]).map(Step::Send).collect()
    })
    .await;
    let btw = connect(&peer);
    let stalled = btw.ask(question());
    peer.hears("turn/start", 1).await;
    assert_eq!(hear(btw.ask(question())).await.text(), ANSWER);
    assert!(hear(stalled).await.text() == (0..50_000).map(|n| format!("{n},")).collect::<String>());
}

#[tokio::test]
async fn an_old_codex_is_told_to_update_and_not_started_in_a_loop() {
    let peer = tampered("answer", "initialize", |cue| {
        vec![Step::Send(json!({ "id": cue.message["id"], "result": { "userAgent": "btw/0.120.0 (Linux)" } }))]
    })
    .await;
    let btw = connect(&peer);
    for answer in [(); 20].map(|()| btw.ask(question())) {
        assert_has(hear(answer).await.error(ErrorCode::Unavailable), "0.120.0 is too old");
    }
    hear(btw.ask(question())).await.error(ErrorCode::Unavailable);
    assert!(peer.heard("initialize").len() <= 2);
}
