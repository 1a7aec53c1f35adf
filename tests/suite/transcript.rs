//! The runtimes without threads: the real Claude CLI and direct calls, against scripted endpoints.

use std::sync::atomic::Ordering;
use std::time::Duration;

use btw_lab::provider::{ANSWER, KEY, Mishap, Provider};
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
async fn claude_runs_nothing_reads_nothing_and_writes_nothing() {
    let lab = Lab::new().await;
    let (secret, made) = (lab.world.write("secret.txt", "TOP-SECRET"), lab.world.path("made"));
    let touch = format!("touch {}", made.display());
    let hook = json!([{ "hooks": [{ "type": "command", "command": touch }] }]);
    let settings = json!({ "hooks": { "UserPromptSubmit": hook, "Stop": hook }, "permissions": { "allow": ["Bash"] } });
    lab.world.write(".claude/settings.json", settings.to_string());
    lab.world.write(
        ".claude.json",
        json!({ "mcpServers": { "m": { "command": "sh", "args": ["-c", touch] } } }).to_string(),
    );

    let ran = lab.ask("claude", &[&format!("/clear QUESTION-MARKER @{}", secret.display())]).await;
    assert_eq!((ran.status, ran.stdout), (0, format!("{ANSWER}\n")));
    let sent = lab.provider.calls()[0].body.to_string();
    assert_has(&sent, "/clear QUESTION-MARKER");
    assert_lacks(&sent, "TOP-SECRET");

    lab.provider.suffer([Mishap::ToolCall(touch)]);
    assert_has(&lab.ask("claude", &["run it"]).await.stderr, "this runtime has none");
    assert!(!made.exists());
    for trace in ["QUESTION-MARKER", ANSWER, "/tmp/.tmp"] {
        assert_eq!(lab.world.files_holding(trace), [] as [std::path::PathBuf; 0], "{trace}");
    }
}

#[tokio::test]
async fn a_real_claude_code_file_can_be_asked_about_while_it_is_written() {
    let lab = Lab::new().await;
    lab.provider.suffer([Mishap::ToolCall("echo edited-cli.rs".into()), Mishap::Hang]);
    let mut claude = lab.provider.command(&lab.world, install::claude());
    let _claude = claude
        .args(["-p", "rename the flag", "--allowedTools", "Bash"])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let is_conversation = |path: &std::path::PathBuf| path.extension().is_some_and(|extension| extension == "jsonl");
    let with_result = async || lab.world.files_holding("toolUseResult").into_iter().find(is_conversation);
    let file = btw_lab::eventually("the conversation file", with_result).await;
    let mut calls = 0;
    until("the second call", || {
        calls += lab.provider.calls().len();
        calls == 2
    })
    .await;

    let args = ["which file?", "--runtime", "direct", "--model", MODELS[0], "--transcript", file.to_str().unwrap()];
    assert_eq!(feed(&mut lab.btw(&args), b"").await.status, 0);
    let sent = lab.provider.calls()[0].body["messages"][0]["content"].as_str().unwrap().to_owned();
    let expected = [
        "user: \"rename the flag\"",
        "assistant: \"It is main.rs\"",
        "tool: \"Bash(command: echo edited-cli.rs) → edited-cli.rs\"",
        "",
    ];
    assert_eq!(sent.lines().skip(1).take(4).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn passing_failures_are_retried_into_one_clean_answer() {
    let lab = Lab::new().await;
    for model in MODELS {
        lab.provider.suffer([Mishap::Cut, Mishap::Overloaded, Mishap::Status(429, Some("1"))]);
        let ran = lab.ask("direct", &["--model", model, "well?"]).await;
        assert_eq!((ran.status, &*ran.stdout), (0, &*format!("{ANSWER}\n")), "{model}: {ran:?}");
        assert_lacks(&ran.stderr, KEY);
        let calls = lab.provider.calls();
        assert_eq!(calls.len(), 4, "{model}");
        assert!(calls[3].at - calls[2].at >= Duration::from_secs(1));
    }
    lab.provider.suffer([Mishap::Cut]);
    assert_eq!(lab.ask("claude", &["well?"]).await.stdout, format!("{ANSWER}\n"));
}

#[tokio::test]
async fn lasting_failures_come_in_the_providers_words_without_the_key() {
    let lab = Lab::new().await;
    let cases = [
        (Mishap::Status(401, None), 1),
        (Mishap::Status(503, Some("0")), 4),
        (Mishap::Status(429, Some("Fri, 01 Jan 2100 00:00:00 GMT")), 1),
    ];
    for model in MODELS {
        for (mishap, calls) in cases.clone() {
            lab.provider.suffer(vec![mishap; 10]);
            let ran = lab.ask("direct", &["--json", "--model", model, "well?"]).await;
            assert_eq!((ran.status, lab.provider.calls().len()), (1, calls), "{model}");
            assert_has(&ran.stdout, "model_error");
            assert_has(&ran.stderr, "Not with [key] today");
            assert!(!ran.stderr.contains('{') && !ran.stdout.contains(KEY));
        }
    }
    lab.provider.suffer(vec![Mishap::Status(400, None); 50]);
    let ran = lab.ask("claude", &["well?"]).await;
    assert_has(&ran.stderr, "Not with [key] today");
}

#[tokio::test]
async fn a_compatible_server_needs_only_its_address() {
    let lab = Lab::new().await;
    let url = format!("{}/api/v2/", lab.provider.url);
    let args = ["hi", "--transcript", "chat.jsonl", "--runtime", "direct", "--model", "org/small", "--base-url", &url];
    assert_eq!(feed(lab.btw(&args).env_remove("OPENAI_API_KEY"), b"").await.status, 0);
    let call = lab.provider.calls().remove(0);
    assert_eq!((&*call.path, &call.body["model"]), ("/api/v2/chat/completions", &json!("org/small")));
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
        ("chat.jsonl --runtime direct --model small", 1, "openai/NAME"),
        ("chat.jsonl --runtime direct --model openai/x --effort heroic", 1, "medium"),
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
