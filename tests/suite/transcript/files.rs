//! Conversation files as their programs write them.

use super::*;

#[tokio::test]
async fn a_real_claude_code_file_can_be_asked_about_while_it_is_written() {
    let lab = Lab::new().await;
    lab.provider.suffer([Mishap::bash("echo edited-cli.rs"), Mishap::Hang]);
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
async fn what_was_skipped_is_told_to_the_user_and_to_the_model() {
    let lab = Lab::new().await;
    lab.world.write("project/chat.jsonl", "{\"role\":\"us\n{\"role\":\"user\",\"content\":\"cut \\ud83d\"}\n");
    let ran = lab.ask("direct", &["--model", MODELS[0], "well?"]).await;
    assert_eq!(ran.status, 0);
    assert_has(&ran.stderr, "skipped: line 1");
    let sent = lab.only_call().body.to_string();
    assert_has(&sent, "skipped: line 1");
    assert_has(&sent, "cut �");
}

#[tokio::test]
async fn a_codex_rollout_is_answered_with_the_way_to_ask_it() {
    let lab = Lab::new().await;
    let exec = feed(lab.world.command(lab.world.codex()).args(["exec", "--skip-git-repo-check", "a task"]), b"").await;
    assert_eq!(exec.status, 0, "{exec:?}");
    let rollout =
        lab.world.files_holding("session_meta").into_iter().find(|file| file.to_str().unwrap().ends_with(".jsonl"));
    std::fs::copy(rollout.unwrap(), lab.world.path("project/chat.jsonl")).unwrap();
    let ran = lab.ask("claude", &["well?"]).await;
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, "`btw -t ID`");
}

#[tokio::test]
async fn a_large_saved_request_takes_little_more_memory_than_its_size() {
    let lab = Lab::new().await;
    let message = json!({ "role": "user", "content": [{ "type": "text", "text": "some words ".repeat(8) }] });
    let file = format!("{{\"messages\":[{}]}}", vec![message.to_string(); 100_000].join(","));
    lab.world.write("project/chat.jsonl", &file);
    lab.provider.suffer([Mishap::Hang]);
    let mut command = lab.btw(&["well?", "--transcript", "chat.jsonl", "--runtime", "direct", "--model", MODELS[0]]);
    let btw = command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
    until("the call", || !lab.provider.calls().is_empty()).await;
    let peak = processes::status(btw.id().unwrap(), "VmHWM") << 10;
    assert!(peak < 2 * file.len() as u64 + (30 << 20), "{peak} bytes for a file of {}", file.len());
}
