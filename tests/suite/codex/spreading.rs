//! On a shared server, a child reaches no other client and does not outlive btw.

use std::process::Stdio;

use btw_lab::{Host, Reply, World, processes, until};
use serde_json::json;

use crate::support::*;

async fn no_other_client_is_asked_for_a_sub_agents_approvals(world: World) {
    // The first is forked in prediction mode where Codex has that, and the second explicitly.
    for is_own_client in [true, false] {
        let host = if is_own_client { Host::daemon(&world).await } else { Host::third_party(&world, true).await };
        let (thread, btw) = (host.thread(json!({ "approvalPolicy": "on-request" })).await, btw(&world));
        let cue = format!("delegate, own client: {is_own_client}");
        world.model.script(&cue, [world.spawn_agent("errand"), world.run("sleep 1"), Reply::text("Over")]);
        world.model.script("errand", [world.escalate("touch errand")]);
        world.model.forget();
        assert_eq!(ask(&btw, &thread, &cue).await.text(), "Over");
        btw.close().await;

        assert!(host.drain(|message| !message["id"].is_null()).is_empty(), "the parent's client was asked");
        let side = world.model.request(&cue).await;
        assert!(is_own_client || side.holds("starts no sub-agents` for spawn_agent"), "{:?}", side.texts());
        host.kill().await;
    }
}

async fn a_child_on_the_daemon_stops_when_btw_is_killed(world: World) {
    let host = Host::daemon(&world).await;
    host.thread(json!({ "sandbox": "workspace-write" })).await;
    let is_sleeping = || processes::below(host.pid()).iter().any(|process| process.command == "sleep 986");
    for signal in ["QUIT", "KILL"] {
        let background = Reply::new().call("exec_command", json!({ "cmd": "sleep 986", "yield_time_ms": 250 }));
        world.model.script(signal, [background, Reply::run("true"), Reply::new().hang()]);
        // Tests that a shell runs in the background would pass on that QUIT is ignored.
        let mut btw = world.command("env");
        let mut btw = btw
            .args(["--default-signal=QUIT", BTW, signal])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        until("the child's third request", || world.model.requests(signal).len() == 3).await;
        let helpers = processes::below(btw.id().unwrap());
        assert!(is_sleeping());

        processes::signal(btw.id().unwrap(), signal);
        btw.wait().await.unwrap();
        let request = world.model.request(signal).await;
        until("the child to stop", || request.hung_up() && !is_sleeping()).await;
        until("btw's helper to end", || helpers.iter().all(|helper| !processes::is_alive(helper.pid))).await;
    }
}

on_codex!(both_with_each_model: no_other_client_is_asked_for_a_sub_agents_approvals);
on_codex!(both: a_child_on_the_daemon_stops_when_btw_is_killed);
