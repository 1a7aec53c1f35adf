//! A default set-up, through the life of a Gateway.

use btw_lab::openclaw::{Client, Gateway, NEWEST, OLDEST, OpenClaw, SESSION};
use btw_lab::{Gate, Model, Reply, Terminal, processes, until};
use serde_json::json;

use super::{Chat, codex_request, script, shell};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn the_oldest_gateway_answers_through_btw() {
    a_gateway_answers_through_btw(OLDEST).await;
}

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn the_newest_gateway_answers_through_btw() {
    a_gateway_answers_through_btw(NEWEST).await;
}

async fn a_gateway_answers_through_btw(version: &str) {
    let openclaw = OpenClaw::new(version).await;
    openclaw.install_plugin(BTW);
    let gateway = openclaw.start().await;
    let (client, model) = (&gateway.client, &openclaw.world.model);
    let chat = Chat::new(&openclaw, client, "main");

    let guidance = client.ask("/btw anyone there?", json!({})).await;
    assert_has(guidance["text"].as_str().unwrap(), "Send a normal message first");
    assert!(model.requests("anyone there?").is_empty());

    chat.turn("first task").await;
    during_a_run(&openclaw, client).await;
    abort_cancels(model, client).await;
    openclaws_own_tools_work(&chat).await;
    nothing_is_saved(&openclaw, client).await;
    in_the_terminal_ui(&openclaw).await;
    after_a_config_reload(&chat).await;

    let btw = servers(&gateway)[0];
    processes::signal(btw, "KILL");
    until("btw to die", || !processes::is_alive(btw)).await;
    chat.ask("after a crash").await;

    client.call("sessions.patch", json!({ "key": SESSION, "model": "scripted/direct" })).await;
    assert!(!chat.ask_anyone("on another runtime").await.holds(BOUNDARY));
    client.call("sessions.patch", json!({ "key": SESSION, "model": null })).await;

    client.turn("/new").await;
    assert_eq!(client.ask("/btw after a reset", json!({})).await["isError"], true);
    assert!(model.requests("after a reset").is_empty());
    let parent = chat.turn("fresh task").await;
    assert!(!chat.ask("in the new one").await.holds("a later task"));

    let btw = servers(&gateway)[0];
    gateway.stop().await;
    until("btw to end with the Gateway", || !processes::is_alive(btw)).await;
    let gateway = openclaw.start().await;
    let chat = Chat::new(&openclaw, &gateway.client, "main");
    assert_eq!(chat.ask("after a restart").await.shared_prefix(&parent), 1.0);

    let missing = openclaw.world.path("missing");
    openclaw.reconfigure(json!({ "plugins": { "entries": { "btw": { "config": { "command": missing } } } } })).await;
    chat.assert_left_because(&format!("{} cannot be run", missing.display())).await;
}

fn servers(gateway: &Gateway) -> Vec<u32> {
    let helpers = processes::below(gateway.pid()).into_iter();
    helpers.filter(|process| process.command.contains("btw serve")).map(|process| process.pid).collect()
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

async fn openclaws_own_tools_work(chat: &Chat<'_>) {
    let model = &chat.openclaw.world.model;
    let list_agents = script("tools.agents_list({})");
    model.script("append it", [shell("echo line >> notes"), list_agents, Reply::text("Appended")]);
    assert_has(&chat.ask("append it").await.tool_output(), "main");
    assert_eq!(model.requests("append it").len(), 3);
    assert_eq!(std::fs::read_to_string(chat.openclaw.state().join("workspace/notes")).unwrap(), "line\n");

    assert_has(&chat.output_of(script("tools.openclaw__sessions_list({})")).await, SESSION);
    let on_gateway = script("tools.openclaw__gateway_exec({command: 'echo $((6 * 7))'})");
    assert_has(&chat.output_of(on_gateway).await, "42");
    let automations = script("tools.openclaw__automations({action: 'list'}).catch(String)");
    assert_has(&chat.output_of(automations).await, "only in a main turn");
    assert_has(&chat.output_of(script("tools.openclaw__ask_user({}).catch(String)")).await, "not available");
}

async fn nothing_is_saved(openclaw: &OpenClaw, client: &Client) {
    assert_has(client.ask("/btw", json!({})).await["text"].as_str().unwrap(), "Usage");
    let history =
        client.call("chat.history", json!({ "sessionKey": SESSION, "limit": 100 })).await["messages"].to_string();
    assert_has(&history, "long task");
    for aside in ["/btw", "/SIDE", "which file", "Usage", "main.rs", "agents_list"] {
        assert_lacks(&history, aside);
    }
    for folder in ["agents", "btw"] {
        assert!(btw_lab::files_holding(&openclaw.state().join(folder), "which file?").is_empty());
    }
}

async fn after_a_config_reload(chat: &Chat<'_>) {
    chat.openclaw.reconfigure(json!({ "tools": { "web": { "fetch": { "maxChars": 12345 } } } })).await;
    chat.ask("right after a reload").await;

    // This one starts the plugin itself anew.
    let unprepared = json!({ "plugins": { "entries": { "btw": { "config": { "prepare": false } } } } });
    chat.openclaw.reconfigure(unprepared).await;
    assert!(chat.ask("after its own reload").await.holds("first task"));
    // After a reload, OpenClaw fails the next turn on a thread that it still has loaded, with or without btw.
    chat.client.turn("/new").await;
    chat.turn("a later task").await;
    assert!(chat.ask("on a later thread").await.holds("a later task"));
    let run = chat.client.send("/btw does it still stream?", json!({})).await;
    chat.client.event(&run, "plugin.btw.delta").await;
    chat.client.finish(&run).await;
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
