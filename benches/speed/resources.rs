//! What btw adds to a delta, what it leaves running, and what it holds after a long time.

use std::time::{Duration, Instant};

use btw_lab::model::clock;
use btw_lab::rpc::Heard;
use btw_lab::{Host, NEW, Reply, Served, VERSIONS, World, ask, events_of, join, processes, result_of, soak};
use serde_json::json;

use crate::{BTW, Samples, bare};

/// Each delta holds the time at which the model sent it.
pub async fn deltas() {
    let world = World::new(NEW).await;
    let ticks = (0..500).fold(Reply::new(), |reply, _| reply.timestamp().sleep(Duration::from_millis(2)));
    world.model.script("tick", [ticks]);
    let host = Host::private(&world).await;
    let parent = host.thread(json!({})).await;
    let codex = bare::start(&world).await;
    let (_on_stdio, stdio) = Served::on_stdio(world.command(BTW).arg("serve"));
    let listening = Served::listening(world.command(BTW).args(["serve", "--listen"])).await;
    let socket = join(&listening.url).await;

    let zero = Instant::now() - Duration::from_micros(clock() as u64);
    let delay = |place: &'static str| {
        move |heard: Heard| {
            let sent = heard.message.pointer(place)?.as_str()?.trim().parse().ok()?;
            Some(heard.at.duration_since(zero + Duration::from_micros(sent)))
        }
    };
    let [mut direct, mut by_stdio, mut by_socket] = [(); 3].map(|()| Samples::default());
    for _ in 0..6 {
        let child = bare::begin(&codex, &parent, "tick").await;
        codex.take("the end", |message| message["method"] == "turn/completed").await;
        direct.0.extend(codex.drain(|_| true).into_iter().filter_map(delay("/params/delta")));
        codex.call("thread/unsubscribe", json!({ "threadId": child })).await;
        for (rpc, samples) in [(&stdio, &mut by_stdio), (&socket, &mut by_socket)] {
            ask(rpc, &parent, "tick", json!({})).await;
            result_of(rpc, "tick").await;
            samples
                .0
                .extend(rpc.drain(events_of("tick", "")).into_iter().filter_map(delay("/params/result/payload/delta")));
        }
    }
    for (name, samples) in [("serve on stdio", by_stdio), ("serve on a WebSocket", by_socket)] {
        for percent in [50, 99] {
            let (ours, peer) = (samples.percentile(percent), direct.percentile(percent));
            println!(
                "model to client, {name:<21} p{percent} {ours:>6.3} ms   from Codex itself {peer:>6.3} ms   {:+.3} ms",
                ours - peer
            );
        }
    }
}

/// With an MCP server configured, whose process lives as long as a child does.
pub async fn leftovers() {
    for version in VERSIONS {
        let world = World::new(version).await;
        world.configure(&world.mcp_config());
        let host = Host::private(&world).await;
        let parent = host.thread(json!({})).await;
        let (server, rpc) = Served::on_stdio(world.command(BTW).arg("serve"));
        // As the built-in's Codex is: started with its default delay.
        let codex = Host::private(&world).await;
        for _ in 0..20 {
            let child =
                codex.call("thread/fork", json!({ "threadId": parent, "ephemeral": true, "excludeTurns": true })).await;
            let child = child["thread"]["id"].as_str().unwrap();
            codex.turn(child, "again").await;
            codex.call("thread/unsubscribe", json!({ "threadId": child })).await;
            ask(&rpc, &parent, "again", json!({})).await;
            result_of(&rpc, "again").await;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        let count = |pid| processes::below(pid).iter().filter(|process| process.command.contains("mcp-server")).count();
        let (ours, peer, loaded) = (count(server.pid()), count(codex.pid()), codex.loaded_threads().await);
        println!(
            "{version}: MCP processes 1 s after 20 answers: {ours}   fork and unsubscribe: {peer}, and {loaded} children"
        );
    }
}

pub async fn soak() {
    let report = soak::run(&World::new(NEW).await, BTW, 3_000, 7).await;
    println!("{:?}, with {} kills of Codex and {} main turns", report.endings, report.kills, report.main_turns);
    for (questions, held) in [100, 3_000].into_iter().zip(report.footprints) {
        let soak::Footprint { resident_kib, descriptors, threads, tasks } = held;
        let resident = resident_kib as f64 / 1024.0;
        println!(
            "after {questions:>6}: {resident:.1} MiB resident, {descriptors} descriptors, {threads} threads, {tasks} tasks"
        );
    }
}
