//! A chat channel: senders, groups and a ChatGPT login.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use btw_lab::model::{Request, serve};
use btw_lab::openclaw::{Client, OLDEST, OpenClaw};
use btw_lab::{Gate, Model, Reply, eventually, until};
use serde_json::{Value, json};

use super::{codex_request, escalate, new_cue, script, shell, tool_names};
use crate::cli::feed;
use crate::support::*;

const OWNER: i64 = 42;
const MEMBER: i64 = 43;
const GUEST: i64 = 44;
const GROUP: i64 = -100;

/// Telegram's Bot API, as far as these chats need it.
#[derive(Clone, Default)]
struct Telegram {
    updates: Arc<Mutex<Vec<Value>>>,
    sent: Arc<Mutex<Vec<String>>>,
}

impl Telegram {
    fn receive(&self, sender: i64, chat: i64, mut message: Value) {
        let id = btw_lab::model::clock() as u64 / 1_000;
        let common = json!({
            "message_id": id,
            "date": std::time::UNIX_EPOCH.elapsed().unwrap().as_secs(),
            "from": { "id": sender, "is_bot": false, "first_name": "User" },
            "chat": { "id": chat, "type": if chat == GROUP { "group" } else { "private" } },
        });
        message.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        self.updates.lock().unwrap().push(json!({ "update_id": id, "message": message }));
    }

    /// Starts a main turn that ends without a reply.
    async fn give_task(&self, model: &Model, chat: i64) {
        let task = new_cue("task");
        model.script(&task, [Reply::text("NO_REPLY")]);
        self.receive(OWNER, chat, json!({ "text": task }));
        codex_request(model, &task).await;
    }

    /// Asks a question that btw must answer with `replies` and then text. Returns its last request.
    async fn ask(&self, model: &Model, sender: i64, chat: i64, replies: &[Reply]) -> Arc<Request> {
        let (question, answer) = (new_cue("question"), new_cue("answer"));
        model.script(&question, replies.iter().cloned().chain([Reply::text(&answer)]));
        let command = json!([{ "type": "bot_command", "offset": 0, "length": 4 }]);
        self.receive(sender, chat, json!({ "text": format!("/btw {question}"), "entities": command }));
        self.message_with(&answer).await;
        let request = codex_request(model, &question).await;
        assert!(request.holds(BOUNDARY), "the built-in answered");
        request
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
async fn a_telegram_sender_can_do_what_they_can_in_a_main_turn() {
    let telegram = Telegram::default();
    let api = telegram.clone();
    let respond = |uri: axum::http::Uri, body: String| {
        api.respond(uri.path().into(), serde_json::from_str(&body).unwrap_or_default())
    };
    let (url, _server) = serve(axum::Router::new().fallback(respond)).await;

    let openclaw = OpenClaw::new(OLDEST).await;
    openclaw.install_plugin(BTW);
    let token = paste_token(&openclaw, "first").await;
    let senders = [OWNER, MEMBER, GUEST].map(|id| id.to_string());
    let by_sender = json!({ format!("id:{GUEST}"): { "deny": ["exec", "write", "apply_patch"] } });
    let channel = json!({
        "botToken": "1:made-up", "apiRoot": url, "network": { "dangerouslyAllowPrivateNetwork": true },
        "dmPolicy": "allowlist", "allowFrom": senders, "groupAllowFrom": senders,
        "groups": { GROUP.to_string(): { "requireMention": false, "toolsBySender": by_sender } },
        "execApprovals": { "enabled": true, "approvers": [OWNER.to_string()] },
    });
    openclaw.configure(json!({
        "channels": { "telegram": channel },
        "commands": { "ownerAllowFrom": [format!("telegram:{OWNER}")], "allowFrom": { "telegram": senders } },
    }));
    let gateway = openclaw.start().await;
    let model = &openclaw.world.model;

    in_a_group(&telegram, model).await;
    openclaw.reconfigure(json!({ "tools": { "exec": { "mode": "ask" } } })).await;
    in_a_private_chat(&telegram, model, &token).await;
    an_approval_reaches_the_chat(&telegram, &openclaw, &gateway.client).await;
    a_refused_token_is_renewed(&telegram, &openclaw).await;
    assert!(gateway.client.0.drain(|message| message["event"] == "plugin.btw.delta").is_empty());
}

async fn paste_token(openclaw: &OpenClaw, signature: &str) -> String {
    let token = made_up_token(signature);
    let mut paste = openclaw.command();
    let pasted = feed(paste.args(["models", "auth", "paste-token", "--provider", "openai"]), token.as_bytes()).await;
    assert_eq!(pasted.status, 0, "{pasted:?}");
    token
}

async fn in_a_private_chat(telegram: &Telegram, model: &Model, token: &str) {
    telegram.give_task(model, OWNER).await;
    let command = json!([{ "type": "bot_command", "offset": 0, "length": 11 }]);
    telegram.receive(OWNER, OWNER, json!({ "text": "/btw@OurBot one\ntwo", "entities": command }));
    assert_has(&telegram.message_with("Re: one\ntwo").await, "BTW");
    let side = codex_request(model, "one\ntwo").await;
    assert!(side.holds(BOUNDARY));
    assert_eq!(side.headers["authorization"], format!("Bearer {token}"));

    let photo = json!([{ "file_id": "f", "file_unique_id": "f", "width": 1, "height": 1 }]);
    telegram.receive(OWNER, OWNER, json!({ "caption": "/btw what is this?", "photo": photo }));
    telegram.message_with("Re: what is this?").await;
    let side = codex_request(model, "what is this?").await;
    assert!(side.holds(BOUNDARY) && side.body.to_string().contains("input_image"));
}

async fn an_approval_reaches_the_chat(telegram: &Telegram, openclaw: &OpenClaw, client: &Client) {
    let file = openclaw.world.path("approved");
    let command = format!("touch {}", file.display());
    let approve = async {
        telegram.message_with(&command).await;
        assert!(!file.exists());
        client.decide("allow-once").await
    };
    let call = [escalate(&command)];
    let (_, asked) = tokio::join!(telegram.ask(&openclaw.world.model, OWNER, OWNER, &call), approve);
    assert_eq!(asked["turnSourceChannel"], "telegram");
    assert!(file.exists());
}

async fn in_a_group(telegram: &Telegram, model: &Model) {
    telegram.give_task(model, GROUP).await;
    let output_of = async |sender, call| telegram.ask(model, sender, GROUP, &[call]).await.tool_output();
    assert_has(&output_of(MEMBER, shell("echo $((6 * 7))")).await, "42");
    assert_lacks(&output_of(GUEST, tool_names()).await, "exec_command");

    let owner_only = || script("tools.openclaw__nodes({action: 'status'}).catch(String)");
    assert_has(&output_of(OWNER, owner_only()).await, "\"nodes\"");
    assert_has(&output_of(MEMBER, owner_only()).await, "not available");
}

async fn a_refused_token_is_renewed(telegram: &Telegram, openclaw: &OpenClaw) {
    let (model, renewed) = (&openclaw.world.model, Gate::default());
    let expired = Reply::http_error(401, json!({ "error": { "message": "Token expired" } }));
    let replies = [tool_names().wait(&renewed), expired];
    let earlier = model.requests("question").len();
    let renew = async {
        until("the question to be under way", || model.requests("question").len() > earlier).await;
        let token = paste_token(openclaw, "second").await;
        renewed.open();
        token
    };
    let (request, token) = tokio::join!(telegram.ask(model, OWNER, OWNER, &replies), renew);
    assert_eq!(request.headers["authorization"], format!("Bearer {token}"));
}
