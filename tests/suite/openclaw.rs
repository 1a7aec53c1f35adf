//! The plugin in a stock OpenClaw Gateway. A Gateway is slow to start, so each test takes one through many steps.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use btw_lab::model::{Request, serve};
use btw_lab::openclaw::{Client, OpenClaw, SESSION};
use btw_lab::{Gate, Model, Reply, Terminal, eventually, processes, until};
use serde_json::{Value, json};

use crate::cli::feed;
use crate::support::*;

/// The newest request from Codex for `cue`. OpenClaw's utility model sees prompts too.
async fn codex_request(model: &Model, cue: &str) -> Arc<Request> {
    let from_codex = async || model.requests(cue).into_iter().rfind(|request| request.body["model"] != "utility");
    eventually(cue, from_codex).await
}

/// Asks `question`, and returns whether it was btw that answered.
async fn is_served(openclaw: &OpenClaw, client: &Client, question: &str) -> bool {
    let result = client.ask(&format!("/btw {question}"), json!({})).await;
    assert_eq!(result["isError"], false, "{result}");
    codex_request(&openclaw.world.model, question).await.holds(BOUNDARY)
}

/// On this model, tools are called from a script.
fn script(code: &str) -> Reply {
    Reply::new().item(json!({ "type": "custom_tool_call", "name": "exec", "input": format!("text(await {code})") }))
}

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn a_stock_gateway_answers_through_btw() {
    let openclaw = OpenClaw::new(BTW).await;
    openclaw.install_plugin().await;
    let gateway = openclaw.start().await;
    let (client, model) = (&gateway.client, &openclaw.world.model);

    let guidance = client.ask("/btw anyone there?", json!({})).await;
    assert_has(guidance["text"].as_str().unwrap(), "Send a normal message first");
    assert!(model.requests("anyone there?").is_empty());

    client.turn("first task").await;
    during_a_run(&openclaw, client).await;
    abort_cancels(model, client).await;
    openclaws_own_tools_still_work(&openclaw, client).await;

    assert_has(client.ask("/btw", json!({})).await["text"].as_str().unwrap(), "Usage");
    let history =
        client.call("chat.history", json!({ "sessionKey": SESSION, "limit": 100 })).await["messages"].to_string();
    assert_has(&history, "long task");
    for aside in ["/btw", "/SIDE", "which file", "Usage", "main.rs"] {
        assert_lacks(&history, aside);
    }
    assert!(btw_lab::files_holding(&openclaw.state().join("agents"), "which file?").is_empty());

    in_the_terminal_ui(&openclaw).await;

    let btw =
        processes::below(gateway.pid()).into_iter().find(|process| process.command.starts_with("btw serve")).unwrap();
    processes::signal(btw.pid, "KILL");
    until("btw to die", || !processes::is_alive(btw.pid)).await;
    assert!(is_served(&openclaw, client, "after a crash").await);

    client.turn("/new").await;
    assert_eq!(client.ask("/btw after a reset", json!({})).await["isError"], true);
    assert!(model.requests("after a reset").is_empty());
    client.turn("fresh task").await;
    assert!(is_served(&openclaw, client, "in the new one").await);
    assert!(!codex_request(model, "in the new one").await.holds("first task"));

    client.call("sessions.patch", json!({ "key": SESSION, "model": "scripted/direct" })).await;
    assert!(!is_served(&openclaw, client, "on another runtime").await);
    client.call("sessions.patch", json!({ "key": SESSION, "model": null })).await;

    let helpers = processes::below(gateway.pid());
    gateway.stop().await;
    let btw = helpers.iter().find(|process| process.command.starts_with("btw serve")).unwrap();
    until("btw to end with the Gateway", || !processes::is_alive(btw.pid)).await;
    let gateway = openclaw.start().await;
    let client = &gateway.client;
    assert!(!is_served(&openclaw, client, "after a restart").await);
    assert_has(&openclaw.log(), "since the Gateway started");
    client.turn("third task").await;
    assert!(is_served(&openclaw, client, "after the next turn").await);

    let hash = client.call("config.get", json!({})).await["hash"].take();
    client.call("config.patch", json!({ "raw": r#"{"tools":{"deny":["exec"]}}"#, "baseHash": hash })).await;
    assert_eq!(client.ask("/btw under a policy", json!({})).await["isError"], true);
    assert!(model.requests("under a policy").is_empty());
    assert_has(&openclaw.log(), "a tool policy is configured");
}

async fn during_a_run(openclaw: &OpenClaw, client: &Client) {
    let (model, finish_main, finish_side) = (&openclaw.world.model, Gate::default(), Gate::default());
    model.script("long task", [Reply::new().wait(&finish_main).say("Finished")]);
    model.script("which file", [Reply::text("It is ").wait(&finish_side).say("main.rs")]);
    let main_run = client.send("long task", json!({})).await;
    let parent = codex_request(model, "long task").await;
    client
        .0
        .take("the run's start", |message| {
            message["payload"]["runId"] == main_run && message["payload"]["data"]["phase"] == "start"
        })
        .await;
    let outsider = openclaw.connect(&["operator.pairing"]).await.unwrap();

    let image = json!({ "type": "image", "mimeType": "image/png", "fileName": "shot.png", "content": PIXEL });
    let run = client.send("/SIDE which file?\nand why?", json!({ "attachments": [image] })).await;
    assert_eq!(client.event(&run, "plugin.btw.delta").await.message["payload"]["delta"], "It ");
    finish_side.open();
    let result = client.event(&run, "chat.side_result").await.message["payload"].take();
    assert_eq!((&result["text"], &result["question"]), (&json!("It is main.rs"), &json!("which file?\nand why?")));
    assert!(outsider.0.drain(|message| message["event"] == "plugin.btw.delta").is_empty());

    let side = codex_request(model, "which file?\nand why?").await;
    assert!(side.holds(BOUNDARY) && side.body.to_string().contains("input_image"));
    assert_eq!(side.shared_prefix(&parent), 1.0);
    assert_eq!(side.headers["authorization"], "Bearer sk-made-up");
    finish_main.open();
    assert_eq!(client.finish(&main_run).await["state"], "final");
}

async fn abort_cancels(model: &Model, client: &Client) {
    model.script("ramble", [Reply::text("So").hang()]);
    let run = client.send("/btw ramble", json!({})).await;
    client.event(&run, "plugin.btw.delta").await;
    client.call("chat.abort", json!({ "sessionKey": SESSION, "runId": run })).await;
    let request = codex_request(model, "ramble").await;
    until("the model's connection to close", || request.hung_up()).await;
    assert_eq!(model.requests("ramble").len(), 1);
}

async fn openclaws_own_tools_still_work(openclaw: &OpenClaw, client: &Client) {
    let model = &openclaw.world.model;
    let list_agents = || script("tools.agents_list({})");
    // btw's child can make another request between the tool's refusal and the interrupt, so there are calls to spare.
    model.script("which agents", std::iter::repeat_n(list_agents(), 6).chain([Reply::text("Just one")]));
    assert!(!is_served(openclaw, client, "which agents").await);
    assert_has(&codex_request(model, "which agents").await.tool_output(), "main");
    assert_has(&openclaw.log(), "tool_call request");

    // Handing this one over would append twice.
    let append = script("tools.exec_command({cmd: 'echo line >> notes'})");
    model.script("append it", [append, list_agents(), Reply::text("Appended")]);
    assert!(is_served(openclaw, client, "append it").await);
    assert_eq!(std::fs::read_to_string(openclaw.state().join("workspace/notes")).unwrap(), "line\n");
}

async fn in_the_terminal_ui(openclaw: &OpenClaw) {
    openclaw.world.model.script("seen in the tui", [Reply::text("Yes, plainly")]);
    let env = openclaw.env();
    let env: Vec<_> = env.iter().map(|(name, value)| (*name, value.as_str())).collect();
    let mut tui = Terminal::start(&openclaw.world, &[openclaw.program().to_str().unwrap(), "tui"], &env);
    tui.shows("Finished").await;
    tui.press("/btw seen in the tui");
    tui.shows("/btw seen in the tui").await;
    tui.press("\r");
    tui.shows("Yes, plainly").await;
    assert_has(&tui.text(), "BTW");
    assert!(codex_request(&openclaw.world.model, "seen in the tui").await.holds(BOUNDARY));
}

/// Telegram's Bot API, as far as one private chat needs it.
#[derive(Clone, Default)]
struct Telegram {
    updates: Arc<Mutex<Vec<Value>>>,
    sent: Arc<Mutex<Vec<String>>>,
}

impl Telegram {
    fn receive(&self, mut message: Value) {
        let id = btw_lab::model::clock() as u64 / 1_000;
        let user = json!({ "id": 42, "is_bot": false, "first_name": "User", "type": "private" });
        let common = json!({
            "message_id": id,
            "date": std::time::UNIX_EPOCH.elapsed().unwrap().as_secs(),
            "from": user,
            "chat": user,
        });
        message.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        self.updates.lock().unwrap().push(json!({ "update_id": id, "message": message }));
    }

    async fn message_with(&self, text: &str) -> String {
        eventually(text, async || self.sent.lock().unwrap().iter().find(|sent| sent.contains(text)).cloned()).await
    }

    async fn respond(self, path: String, body: Value) -> Vec<u8> {
        let result = match path.rsplit('/').next().unwrap() {
            "photo.png" => return BASE64_STANDARD.decode(PIXEL).unwrap(),
            "getMe" => json!({ "id": 1, "is_bot": true, "first_name": "Bot", "username": "OurBot" }),
            "getFile" => json!({ "file_id": "f", "file_unique_id": "f", "file_path": "photo.png" }),
            "getUpdates" => {
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
                json!(std::mem::take(&mut *self.updates.lock().unwrap()))
            }
            "sendMessage" | "editMessageText" => {
                self.sent.lock().unwrap().push(body["text"].as_str().unwrap().into());
                json!({ "message_id": 1, "date": 1, "chat": { "id": 42, "type": "private" } })
            }
            _ => json!(true),
        };
        json!({ "ok": true, "result": result }).to_string().into_bytes()
    }
}

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn a_telegram_chat_on_a_chatgpt_login_is_served_and_not_broadcast() {
    let telegram = Telegram::default();
    let api = telegram.clone();
    let respond = |uri: axum::http::Uri, body: String| {
        api.respond(uri.path().into(), serde_json::from_str(&body).unwrap_or_default())
    };
    let (url, _server) = serve(axum::Router::new().fallback(respond)).await;

    let openclaw = OpenClaw::new(BTW).await;
    openclaw.install_plugin().await;
    let token = made_up_token("made-up");
    let pasted =
        feed(openclaw.command().args(["models", "auth", "paste-token", "--provider", "openai"]), token.as_bytes())
            .await;
    assert_eq!(pasted.status, 0, "{pasted:?}");
    let channel = json!({
        "botToken": "1:made-up", "apiRoot": url, "dmPolicy": "allowlist", "allowFrom": ["42"],
        "network": { "dangerouslyAllowPrivateNetwork": true },
    });
    openclaw.configure(json!({ "channels": { "telegram": channel } }));
    let gateway = openclaw.start().await;
    let model = &openclaw.world.model;

    model.script("first task", [Reply::text("NO_REPLY")]);
    telegram.receive(json!({ "text": "first task" }));
    codex_request(model, "first task").await;
    let command = json!([{ "type": "bot_command", "offset": 0, "length": 11 }]);
    telegram.receive(json!({ "text": "/btw@OurBot one\ntwo", "entities": command }));
    assert_has(&telegram.message_with("Re: one\ntwo").await, "BTW");
    let side = codex_request(model, "one\ntwo").await;
    assert!(side.holds(BOUNDARY));
    assert_eq!(side.headers["authorization"], format!("Bearer {token}"));

    let photo = json!([{ "file_id": "f", "file_unique_id": "f", "width": 1, "height": 1 }]);
    telegram.receive(json!({ "caption": "/btw what is this?", "photo": photo }));
    telegram.message_with("Re: what is this?").await;
    let side = codex_request(model, "what is this?").await;
    assert!(side.holds(BOUNDARY) && side.body.to_string().contains("input_image"));
    assert!(gateway.client.0.drain(|message| message["event"] == "plugin.btw.delta").is_empty());
}
