use btw_lab::install::repository;
use btw_lab::{Host, Reply, Served, World, ask, events_of, join, result_of};
use serde_json::json;
use tokio_tungstenite::tungstenite::Error;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::cli::feed;
use crate::support::BTW;

async fn status(url: &str, headers: &[(&'static str, &str)]) -> u16 {
    let mut request = url.into_client_request().unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    match tokio_tungstenite::connect_async(request).await {
        Ok((_, response)) => response.status().as_u16(),
        Err(Error::Http(response)) => response.status().as_u16(),
        Err(other) => panic!("{other}"),
    }
}

async fn it_is_on_loopback_and_checks_token_host_and_origin(world: World) {
    let server = Served::listening(world.command(BTW).args(["serve", "--listen"]).env("BTW_TOKEN", "made-up")).await;
    let (url, token) = (&server.url, ("authorization", "Bearer made-up"));
    let own_origin = url.replace("ws:", "http:").replace("/rpc", "");
    assert!(url.starts_with("ws://127.0.0.1:") && !url.contains("made-up"));

    assert_eq!(status(url, &[token]).await, 101);
    assert_eq!(status(&format!("{url}?token=made-up"), &[("origin", &own_origin)]).await, 101);
    for wrong in ["", "?token=", "?token=made-u", "?token=made-upp"] {
        assert_eq!(status(&format!("{url}{wrong}"), &[]).await, 401);
    }
    for origin in ["http://site.example", "http://127.0.0.1:1", "null"] {
        assert_eq!(status(url, &[token, ("origin", origin)]).await, 403);
    }
    assert_eq!(status(url, &[token, ("host", "site.example"), ("origin", "http://site.example")]).await, 403);
}

async fn callers_neither_see_nor_stop_each_others_questions(world: World) {
    world.model.script("mine", [Reply::escalate("touch made"), Reply::text("Over")]);
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let server = Served::listening(world.command(BTW).args(["serve", "--listen", "0"])).await;
    let (owner, other) = (join(&server.url).await, join(&server.url).await);
    let params = json!({ "threadId": thread, "question": "mine", "runId": "same", "forwardRequests": true });
    let subscription = owner.call("side.ask", params).await;
    owner.take("the request", events_of("same", "chat.side_request")).await;

    let approval = json!({ "runId": "same", "requestId": 1, "result": true });
    assert_eq!(other.call("side.respond", approval.clone()).await["found"], false);
    assert_eq!(other.call("side.cancel", json!({ "runId": "same" })).await["found"], false);
    assert_eq!(other.call("side.unsubscribe", json!([subscription])).await, false);
    ask(&other, &thread, "yours", json!({ "runId": "same" })).await;
    assert_eq!(result_of(&other, "same").await["text"], "Re: yours");
    assert!(other.drain(|_| true).iter().all(|heard| !heard.message.to_string().contains("made")));
    drop(other);

    owner.call("side.respond", approval).await;
    assert_eq!(result_of(&owner, "same").await["text"], "Over");
}

async fn the_manuals_client_works(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let manual = std::fs::read_to_string(repository().join("docs/api.md")).unwrap();
    let client = world.write("client.mjs", manual.split("```js\n").nth(1).unwrap().split("```").next().unwrap());
    let path = format!("{}:{}", std::path::Path::new(BTW).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let ran = feed(world.command("node").env("PATH", path).arg(client).args([&thread, "which file?"]), b"").await;
    assert_eq!((ran.status, &*ran.stdout), (0, "Re: which file?\n"), "{ran:?}");
}

on_codex!(newest:
    it_is_on_loopback_and_checks_token_host_and_origin,
    callers_neither_see_nor_stop_each_others_questions,
    the_manuals_client_works,
);
