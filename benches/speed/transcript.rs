//! `btw ask --transcript` from start to exit, beside a bare run of the CLI or of curl that sends the same prompt,
//! and `btw --runtime claude` beside the CLI making the same fork.

use std::process::Stdio;
use std::time::{Duration, Instant};

use btw_lab::provider::Provider;
use btw_lab::{NEW, World, install};
use serde_json::json;
use tokio::process::Command;

use crate::{BTW, Samples, compare};

async fn time(command: &mut Command) -> Duration {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().await.unwrap().success());
    started.elapsed()
}

pub async fn run() {
    let (world, provider) = (World::new(NEW).await, Provider::start().await);
    for (size, messages) in [("small", 10), ("10 MB", 10_000)] {
        let message = |n| {
            format!(
                "{}\n",
                json!({ "role": if n % 2 == 0 { "user" } else { "assistant" }, "content": "some words ".repeat(88) })
            )
        };
        world.write("project/chat.jsonl", (0..messages).map(message).collect::<String>());
        let btw = |runtime: &[&str]| {
            let mut command = provider.command(&world, BTW);
            command.args(["which file?", "--transcript", "chat.jsonl", "--runtime"]).args(runtime);
            command
        };
        let direct = ["direct", "--model", "openai/scripted"];
        time(&mut btw(&direct)).await;
        let sent = provider.calls().pop().unwrap();
        world.write("project/body.json", sent.body.to_string());
        let prompt = world.write("prompt.txt", sent.body["messages"][0]["content"].as_str().unwrap());

        let mut times = [(); 4].map(|()| Samples::default());
        for _ in 0..15 {
            let mut curl = world.command("curl");
            curl.args([
                "-sf",
                "-H",
                "Expect:",
                "--data-binary",
                "@body.json",
                &format!("{}{}", provider.url, sent.path),
            ]);
            let mut claude = provider.command(&world, install::claude());
            claude.args(["-p", "--tools", "", "--safe-mode", "--strict-mcp-config", "--no-session-persistence"]);
            claude.stdin(std::fs::File::open(&prompt).unwrap());
            for (samples, mut command) in times.iter_mut().zip([btw(&direct), curl, btw(&["claude"]), claude]) {
                samples.0.push(time(&mut command).await);
            }
            provider.calls();
        }
        compare(&format!("direct, {size} transcript"), times[0].median(), "curl", times[1].median());
        compare(&format!("claude, {size} transcript"), times[2].median(), "claude -p", times[3].median());
    }
    fork(&world, &provider).await;
}

async fn fork(world: &World, provider: &Provider) {
    let claude = || provider.command(world, install::claude());
    let id = "11111111-1111-4111-8111-111111111111";
    time(claude().args(["-p", "rename the flag", "--session-id", id])).await;

    let (mut ours, mut bare) = (Samples::default(), Samples::default());
    for _ in 0..15 {
        ours.0.push(time(provider.command(world, BTW).args(["--runtime", "claude", "which file?"])).await);
        let mut claude = claude();
        claude.args(["-p", "which file?", "--resume", id, "--fork-session", "--no-session-persistence", "--safe-mode"]);
        claude.args([r#"--settings={"permissions":{"ask":["*"]}}"#, "--permission-prompts=none"]);
        bare.0.push(time(&mut claude).await);
        provider.calls();
    }
    compare("claude, fork", ours.median(), "claude -p --fork-session", bare.median());
}
