//! Reaching Codex, losing it, and its login.

use btw::{Btw, Connect, ErrorCode, Login, Question, RequestKind};
use btw_lab::{Host, Reply, World, eventually, processes};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;

use crate::support::*;

async fn a_killed_codex_fails_each_open_question_once_and_is_replaced(world: World) {
    world.model.script("stall", [Reply::text("So").hang()]);
    let thread = Host::private(&world).await.thread(json!({})).await;
    let mut options = options(&world);
    options.codex.program = world.script("codex", "echo $$ >> \"$HOME/pids\"; exec \"$BTW_CODEX\" \"$@\"");
    let pids = || {
        std::fs::read_to_string(world.path("pids"))
            .unwrap()
            .lines()
            .map(|pid| pid.parse().unwrap())
            .collect::<Vec<u32>>()
    };
    let btw = Btw::new(options);
    let mut answers = [1, 2].map(|_| btw.ask(Question::new(&thread, "stall")));
    for answer in &mut answers {
        first_delta(answer).await;
    }
    processes::signal(pids()[0], "KILL");
    for answer in answers {
        hear(answer).await.error(ErrorCode::Unavailable);
    }
    assert_eq!(pids().len(), 1, "Codex was restarted before anyone needed it");

    assert_eq!(ask(&btw, &thread, "back?").await.text(), "Re: back?");
    btw.close().await;
    assert_eq!(pids().into_iter().map(processes::is_alive).collect::<Vec<_>>(), [false, false]);
}

async fn a_websocket_server_needs_its_token(world: World) {
    let thread = Host::private(&world).await.thread(json!({})).await;
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = world.command(world.codex());
    server.args([
        "app-server",
        "--listen",
        &format!("ws://{address}"),
        "--ws-auth",
        "capability-token",
        "--ws-token-file",
    ]);
    let _server = server.arg(world.write("token", "made-up")).stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("the server", async || tokio::net::TcpStream::connect(address).await.ok()).await;

    let mut options = options(&world);
    options.codex.connect = Connect::WebSocket(format!("ws://{address}"));
    assert_has(ask(&Btw::new(options.clone()), &thread, "hi").await.error(ErrorCode::Unavailable), "BTW_CODEX_TOKEN");
    options.codex.token = Some("made-up".into());
    assert_eq!(ask(&Btw::new(options), &thread, "hi").await.text(), "Re: hi");
}

async fn a_server_on_another_machine_is_asked_for_the_rollout(world: World) {
    world.configure("sandbox_mode = \"danger-full-access\"");
    world.model.script("try it", [Reply::run("touch made"), Reply::text("Tried")]);
    let thread = Host::private(&world).await.thread(json!({ "sandbox": "read-only" })).await;
    let question = Question { config_is_whole: true, ..Question::new(thread, "try it") };
    let _daemon = Host::daemon(&world).await;
    // A relay that moves Codex's home out of our sight.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut options = options(&world);
    options.codex.connect = Connect::WebSocket(format!("ws://{}", listener.local_addr().unwrap()));
    let (here, there) = (world.codex_home().display().to_string(), "/another-machine");
    let relay = async {
        let (to_btw, from_btw) =
            tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap().split();
        let (to_codex, from_codex) = btw_lab::daemon_socket(&world).await.split();
        let up = from_btw.map_ok(|message| message.to_string().replace(there, &here).into()).forward(to_codex);
        let down = from_codex.map_ok(|message| message.to_string().replace(&here, there).into()).forward(to_btw);
        panic!("the relay ended: {:?}", tokio::try_join!(up, down))
    };
    let btw = Btw::new(options);
    let told = tokio::select! { told = hear(btw.ask(question)) => told, never = relay => never };
    assert_eq!(told.text(), "Tried");
    assert_has(&world.model.request("try it").await.tool_output(), "Read-only file system");
    assert!(!world.workspace().join("made").exists());
}

async fn a_dead_daemons_socket_is_passed_over(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, pid) = (host.thread(json!({})).await, host.pid());
    assert!(btw(&world).server().await.unwrap().shared);
    drop(host);
    btw_lab::until("the daemon to die", || !processes::is_alive(pid)).await;
    assert_eq!(ask(&btw(&world), &thread, "hi").await.text(), "Re: hi");
}

/// A thread on Codex's built-in provider, whose login has left no trace.
async fn thread_that_needs_a_login(world: &World) -> String {
    world.configure("model_provider = \"openai\"");
    let host = Host::private_with(world, &["-c", "cli_auth_credentials_store=\"ephemeral\""]).await;
    host.call("account/login/start", json!({ "type": "apiKey", "apiKey": "sk-parent" })).await;
    host.thread(json!({})).await
}

async fn a_handed_over_api_key_stays_in_memory(world: World) {
    let (thread, btw) = (thread_that_needs_a_login(&world).await, btw(&world));
    assert_has(ask(&btw, &thread, "before").await.error(ErrorCode::Unavailable), "codex login");

    btw.login(Login::ApiKey { api_key: "sk-handed-over".into() }).await.unwrap();
    assert_eq!(ask(&btw, &thread, "after").await.text(), "Re: after");
    assert_eq!(world.model.request("after").await.headers["authorization"], "Bearer sk-handed-over");
    btw.close().await;
    assert!(world.files_holding("sk-handed-over").is_empty());
}

async fn an_expired_chatgpt_token_is_refreshed_by_the_caller(world: World) {
    world.model.script("expired", [Reply::http_error(401, json!({})), Reply::text("Fresh again")]);
    let (thread, btw) = (thread_that_needs_a_login(&world).await, btw(&world));
    let login = Login::ChatgptAuthTokens {
        access_token: made_up_token("stale"),
        chatgpt_account_id: "account".into(),
        chatgpt_plan_type: None,
    };
    btw.login(login).await.unwrap();

    let mut answer = btw.ask(Question { forward_requests: true, ..Question::new(thread, "expired") });
    let request = first_request(&mut answer).await;
    assert_eq!(request.kind, RequestKind::TokenRefresh);
    request.respond(json!({ "accessToken": made_up_token("fresh"), "chatgptAccountId": "account" }));
    assert_eq!(hear(answer).await.text(), "Fresh again");
    assert_eq!(
        world.model.request("expired").await.headers["authorization"],
        format!("Bearer {}", made_up_token("fresh"))
    );
    btw.close().await;
    assert!(world.files_holding(&made_up_token("")).is_empty());
}

on_codex!(both:
    a_killed_codex_fails_each_open_question_once_and_is_replaced,
    a_websocket_server_needs_its_token,
    a_server_on_another_machine_is_asked_for_the_rollout,
    a_dead_daemons_socket_is_passed_over,
    a_handed_over_api_key_stays_in_memory,
    an_expired_chatgpt_token_is_refreshed_by_the_caller,
);
