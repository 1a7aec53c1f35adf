//! A fresh run of the Claude CLI on a transcript.

use super::*;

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

    lab.provider.suffer([Mishap::bash(&touch)]);
    assert_has(&lab.ask("claude", &["run it"]).await.stderr, "this runtime has none");
    assert!(!made.exists());
    for trace in ["QUESTION-MARKER", ANSWER, "/tmp/.tmp"] {
        assert_eq!(lab.world.files_holding(trace), [] as [std::path::PathBuf; 0], "{trace}");
    }
}

#[tokio::test]
async fn an_answer_that_goes_on_after_max_tokens_keeps_its_start() {
    let lab = Lab::new().await;
    lab.provider.suffer([Mishap::Stop("max_tokens"), Mishap::Stop("max_tokens")]);
    assert_eq!(lab.ask("claude", &["well?"]).await.stdout, format!("{}\n", ANSWER.repeat(3)));
    lab.provider.suffer([Mishap::Stop("max_tokens"), Mishap::Cut]);
    assert_eq!(lab.ask("claude", &["well?"]).await.stdout, format!("{}\n", ANSWER.repeat(2)));
}

#[tokio::test]
async fn the_questions_address_and_effort_beat_the_users_settings() {
    let lab = Lab::new().await;
    let usual = format!("{}/usual", lab.provider.url);
    let variables = json!({
        "ANTHROPIC_BASE_URL": usual,
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "ANTHROPIC_FOUNDRY_BASE_URL": usual,
        "ANTHROPIC_FOUNDRY_API_KEY": KEY,
        "CLAUDE_CODE_EFFORT_LEVEL": "high",
    });
    lab.world.write(".claude/settings.json", json!({ "env": variables }).to_string());
    let named = format!("{}/named", lab.provider.url);
    let ran = lab.ask("claude", &["--base-url", &named, "--model", MODELS[1], "--effort", "none", "well?"]).await;
    assert_has(&ran.stderr, "the effort is low");
    let call = lab.only_call();
    assert!(call.path.starts_with("/named/"), "{}", call.path);
    assert_eq!(call.body["thinking"]["type"], "disabled");
    assert_eq!(call.body["output_config"]["effort"], "low");
}
