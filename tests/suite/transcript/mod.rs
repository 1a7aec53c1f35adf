//! The runtimes without threads: the real Claude CLI and direct calls, against scripted endpoints.

mod claude;
mod direct;
mod files;
mod fork;

use std::sync::atomic::Ordering;

use btw_lab::provider::{ANSWER, Call, KEY, Mishap, Provider};
use btw_lab::{NEW, Served, World, events_of, install, processes, result_of, until};
use serde_json::{Value, json};

use crate::cli::{Ran, feed};
use crate::support::*;

const MODELS: [&str; 3] = ["openai/gpt-5.5", "anthropic/claude-opus-4-6", "gemini/gemini-3-pro-preview"];

struct Lab {
    world: World,
    provider: Provider,
}

impl Lab {
    async fn new() -> Self {
        let world = World::new(NEW).await;
        world.write("project/chat.jsonl", format!("{}\n", json!({ "role": "user", "content": "the main task" })));
        Self { world, provider: Provider::start().await }
    }

    fn btw(&self, args: &[&str]) -> tokio::process::Command {
        let mut command = self.provider.command(&self.world, BTW);
        command.args(args);
        command
    }

    async fn ask(&self, runtime: &str, args: &[&str]) -> Ran {
        feed(self.btw(&["ask", "--transcript", "chat.jsonl", "--runtime", runtime]).args(args), b"").await
    }

    #[track_caller]
    fn only_call(&self) -> std::sync::Arc<Call> {
        let mut calls = self.provider.calls();
        assert_eq!(calls.len(), 1);
        calls.remove(0)
    }
}

/// Each runtime and model, as `side.ask` names them.
fn every_runtime() -> impl Iterator<Item = Value> {
    let direct = MODELS.map(|model| json!({ "runtime": "direct", "model": model }));
    direct.into_iter().chain([json!({ "runtime": "claude" })]).map(|mut params| {
        params["transcript"] = json!([{ "role": "user", "content": format!("the main task {BOUNDARY}") }]);
        params["runId"] = "run".into();
        params
    })
}

#[tokio::test]
async fn every_runtime_gives_the_same_boundary_events_and_follow_ups() {
    let lab = Lab::new().await;
    let (_server, rpc) = Served::on_stdio(&mut lab.btw(&["serve"]));
    for mut params in every_runtime() {
        params["question"] = "and then?".into();
        params["history"] = json!([{ "question": "first?", "answer": "earlier answer" }]);
        params["inFlight"] = json!({ "prompt": "the running prompt" });
        params["images"] = json!([format!("data:image/png;base64,{PIXEL}")]);
        params["effort"] = "low".into();
        rpc.call("side.ask", params.clone()).await;
        let result = result_of(&rpc, "run").await;
        assert_eq!(result["text"], ANSWER, "{params}");
        assert_eq!(
            result["usage"],
            json!({ "inputTokens": 100, "cachedInputTokens": 80, "outputTokens": 5 }),
            "{params}"
        );
        assert_eq!(rpc.drain(events_of("run", "chat.side_delta")).len(), 2);

        let [call] = &lab.provider.calls()[..] else { panic!("not one call for {params}") };
        let sent = call.body.to_string();
        let order = ["the main task", "the running prompt", BOUNDARY, "first?", "earlier answer", "and then?"];
        assert!(order.map(|text| sent.find(text).unwrap()).is_sorted(), "{params}");
        assert_eq!(sent.matches(BOUNDARY).count(), 1);
        assert!(sent.contains("image/png") && call.body["tools"].as_array().is_none_or(Vec::is_empty));
        assert!(call.headers.values().any(|value| value.to_str().unwrap().ends_with(KEY)) && !call.path.contains(KEY));
        let efforts = ["/reasoning_effort", "/output_config/effort", "/generationConfig/thinkingConfig/thinkingLevel"];
        let effort = efforts.iter().find_map(|place| call.body.pointer(place)?.as_str());
        assert_eq!(effort.map(str::to_lowercase).as_deref(), Some("low"), "{params}: {sent:.2000}");
    }
}

#[tokio::test]
async fn cancel_closes_the_connection_and_ends_the_whole_process_group() {
    let lab = Lab::new().await;
    let with_helper = lab.world.script("claude", &format!("sleep 987 & exec {:?} \"$@\"", install::claude()));
    let (server, rpc) = Served::on_stdio(lab.btw(&["serve"]).env("BTW_CLAUDE", with_helper));
    for mut params in every_runtime() {
        params["question"] = "ramble".into();
        lab.provider.suffer([Mishap::Hang]);
        rpc.call("side.ask", params.clone()).await;
        rpc.take("a delta", events_of("run", "chat.side_delta")).await;
        let started = processes::below(server.pid());
        assert_eq!(started.len() >= 2, params["runtime"] == "claude");

        rpc.call("side.cancel", json!({ "runId": "run" })).await;
        assert_eq!(result_of(&rpc, "run").await["error"]["code"], "cancelled");
        let call = lab.provider.calls().remove(0);
        until("the connection to close", || call.hung_up.load(Ordering::SeqCst)).await;
        until("the processes to end", || !started.iter().any(|process| processes::is_alive(process.pid))).await;
    }
}

#[tokio::test]
async fn what_is_missing_is_named_and_no_model_is_called() {
    let lab = Lab::new().await;
    lab.world.write("project/empty.jsonl", "\n");
    lab.world.write("project/notes.txt", "Dear diary\n");
    let huge = std::fs::File::create(lab.world.path("project/huge.jsonl")).unwrap();
    huge.set_len(btw::limits::TRANSCRIPT as u64 + 1).unwrap();
    let cases = [
        ("chat.jsonl --runtime direct", 2, "--model"),
        ("chat.jsonl", 2, "--runtime"),
        ("chat.jsonl --runtime direct --model small", 2, "openai/NAME"),
        ("chat.jsonl --runtime direct --model openai/x --effort heroic", 2, "medium"),
        ("chat.jsonl --runtime claude", 1, "npm install -g @anthropic-ai/claude-code"),
        ("absent.jsonl --runtime claude", 2, "absent.jsonl"),
        ("notes.txt --runtime claude", 2, "line 1 is not valid JSON"),
        ("empty.jsonl --runtime claude", 3, "Send a normal message first"),
        ("huge.jsonl --runtime claude", 1, "over the limit of 256 MiB"),
    ];
    for (args, status, hint) in cases {
        let ran = feed(lab.btw(&["hi", "--transcript"]).args(args.split(' ')).env("BTW_CLAUDE", "absent"), b"").await;
        assert_eq!(ran.status, status, "{args}: {ran:?}");
        assert_has(&ran.stderr, hint);
    }
    assert!(lab.provider.calls().is_empty());
}
