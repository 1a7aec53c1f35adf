//! Records `fixtures/codex-*` again from both real Codex versions: `cargo run --example record`.

use btw::{Btw, CodexOptions, Connect, Event, Options, Question};
use btw_lab::tape::Recorder;
use btw_lab::{Host, Reply, VERSIONS, World};
use serde_json::json;

#[tokio::main]
async fn main() {
    for version in VERSIONS {
        record(version, "answer", [Reply::new().phase("final_answer").say("It is main.rs")]).await;
        record(version, "approval", [Reply::escalate("touch made"), Reply::text("I may not")]).await;
        record(version, "cancel", [Reply::text("So").hang()]).await;
    }
}

async fn record(version: &'static str, name: &str, replies: impl IntoIterator<Item = Reply>) {
    let world = World::new(version).await;
    world.model.script("Which file?", replies);
    let host = Host::private(&world).await;
    let parent = host.thread(json!({ "sandbox": "workspace-write", "approvalPolicy": "on-request" })).await;
    let rollout = host.rollout(&parent).await;
    host.kill().await;
    let _daemon = Host::daemon(&world).await;
    let recorder = Recorder::start(&world).await;

    let codex =
        CodexOptions { connect: Connect::Stdio, program: recorder.program.clone(), env: world.env(), token: None };
    let btw = Btw::new(Options { codex, ..Options::default() });
    let mut answer = btw.ask(Question { config_is_whole: true, ..Question::new(&parent, "Which file?") });
    while let Some(event) = answer.next().await {
        if name == "cancel" && matches!(event, Event::Delta(_)) {
            answer.cancel();
        }
    }
    btw.close().await;
    recorder.save(&world, name, &parent, &rollout);
    println!("Recorded {name} from Codex {version}");
}
