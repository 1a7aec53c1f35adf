//! A side chat of your own, beside one scripted agent that works and one that waits for an approval.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use btw_lab::{Host, NEW, Reply, Served, World};
use serde_json::json;

const TASK: &str = "Add a --retries flag to the sync command, and cover it with a test.";
const PLAN: &str =
    "I will add the flag, retry with **exponential backoff** in [sync.rs](/src/sync.rs:12), and run the tests.";
const OTHER_TASK: &str = "Publish the release notes.";
const ANY_ANSWER: &str = "This model is **scripted**, so it says the same whatever you ask. A real one would tell you \
                          that the agent is adding `--retries` and running its tests.\n\nAsk it to *make a file* to \
                          see an approval, or open the other thread, which is waiting for one.";
const WORD: Duration = Duration::from_millis(50);
/// An hour's worth.
const ROUNDS: usize = 180;

pub async fn in_the_terminal() -> Result<()> {
    let (btw, world) = (build_btw()?, World::new(NEW).await);
    let _host = start_agents(&world).await;
    let mut chat = world.command(btw);
    chat.stdin(Stdio::inherit()).envs(std::env::var_os("TERM").map(|term| ("TERM", term)));
    ensure!(chat.status().await?.success(), "btw failed");
    Ok(())
}

pub async fn in_the_browser() -> Result<()> {
    let (btw, world) = (build_btw()?, World::new(NEW).await);
    let _host = start_agents(&world).await;
    let server = Served::listening(world.command(btw).args(["web", "--no-open"])).await;
    println!("Open {} if your browser does not. Ctrl-C ends the demo.", server.url);
    open::that_detached(&server.url).ok();
    Ok(tokio::signal::ctrl_c().await?)
}

/// Cargo builds no binary for an example.
fn build_btw() -> Result<PathBuf> {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--bin", "btw"]).args((!cfg!(debug_assertions)).then_some("--release"));
    ensure!(build.current_dir(env!("CARGO_MANIFEST_DIR")).status()?.success(), "btw could not be built");
    Ok(std::env::current_exe()?.ancestors().nth(2).context("the example is not in its usual place")?.join("btw"))
}

async fn start_agents(world: &World) -> Host {
    world.write("project/src/sync.rs", "fn sync() {}\n");
    world.write("project/run-tests", "sleep 20; echo 'All tests passed'\n");
    world.model.script("", [Reply::new().say_slowly(ANY_ANSWER, WORD)]);
    world.model.script("make a file", [Reply::escalate("touch hello.txt"), Reply::text("That is settled.")]);
    world.model.script(OTHER_TASK, [Reply::escalate("git push origin notes")]);
    let remark = |text: &str, command: &str| {
        Reply::new()
            .phase("commentary")
            .say_slowly(text, WORD)
            .call("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 }))
    };
    let rounds = (1..=ROUNDS).map(|round| remark(&format!("Running the tests, round {round}."), "sh run-tests"));
    let work = [remark(PLAN, "cat src/sync.rs")].into_iter().chain(rounds).chain([Reply::text("Done.")]);
    world.model.script(TASK, work);

    let host = Host::daemon(world).await;
    for task in [OTHER_TASK, TASK] {
        let thread = host.empty_thread(json!({ "sandbox": "workspace-write", "approvalPolicy": "on-request" })).await;
        host.start_turn(&thread, task).await;
        world.model.request(task).await;
        if task == OTHER_TASK {
            host.approval_request().await;
        }
    }
    host
}
