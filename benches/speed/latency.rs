//! From the question to the model's request, through each interface. Contenders take turns within each round.

use std::process::Stdio;
use std::time::{Duration, Instant};

use btw::{Btw, CodexOptions, Connect, Options, Question};
use btw_lab::rpc::Rpc;
use btw_lab::{Host, Served, VERSIONS, World, ask, join, result_of};
use futures_util::future::join_all;
use serde_json::json;

use crate::{BTW, Samples, bare, compare, settle};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Bare,
    Library,
    Stdio,
    WebSocket,
    Prepared,
    BareCold,
    Cold,
    BareDaemon,
    Daemon,
}

/// Each of our ways, and its peer.
const CONTESTS: [(Way, &str, Way, &str); 6] = [
    (Way::Library, "library", Way::Bare, "bare calls"),
    (Way::Stdio, "serve on stdio", Way::Bare, "bare calls"),
    (Way::WebSocket, "serve on a WebSocket", Way::Bare, "bare calls"),
    (Way::Prepared, "serve, prepared", Way::Bare, "bare calls"),
    (Way::Cold, "btw ask, cold", Way::BareCold, "start + bare calls"),
    (Way::Daemon, "btw ask, daemon", Way::BareDaemon, "join + bare calls"),
];

struct Bench {
    world: World,
    parent: String,
    bare: Host,
    library: Btw,
    stdio: Rpc,
    socket: Rpc,
}

pub async fn run(size: &str, megabytes: usize, rounds: usize) {
    for version in VERSIONS {
        let world = World::new(version).await;
        // Old Codex ignores a fork's own delay, and would pile up children on the daemon.
        world.configure("thread_unload_delay_secs = 0");
        let daemon = Host::daemon(&world).await;
        let parent = daemon.thread(json!({})).await;
        // Half a megabyte a turn, since Codex would compact more than that at once.
        for _ in 0..2 * megabytes {
            world.model.forget();
            let items = vec![bare::message(&"some words ".repeat(910)); 50];
            daemon.call("thread/inject_items", json!({ "threadId": parent, "items": items })).await;
            daemon.turn(&parent, "the main task").await;
        }
        assert!(world.model.request("the main task").await.texts().concat().len() >= megabytes * 1_000_000);

        let codex = CodexOptions { connect: Connect::Stdio, program: world.codex(), env: world.env(), token: None };
        let serve = ["serve", "--connect", "stdio"];
        let (_on_stdio, stdio) = Served::on_stdio(world.command(BTW).args(serve));
        let listening = Served::listening(world.command(BTW).args(serve).arg("--listen")).await;
        let (bare, socket) = (bare::start(&world).await, join(&listening.url).await);
        let bench =
            Bench { world, parent, bare, library: Btw::new(Options { codex, ..Options::default() }), stdio, socket };

        bench.hold(&format!("{version}, {size}"), &CONTESTS, 1, rounds).await;
        // Thirty-two forks of a large thread keep Codex busy for long, so fewer ways take part.
        let (crowded, rounds) = if megabytes > 1 { (&CONTESTS[1..2], 1) } else { (&CONTESTS[..3], rounds.div_ceil(8)) };
        bench.hold(&format!("{version}, {size}, 32 at once"), crowded, 32, rounds).await;
        bench.library.close().await;
    }
}

impl Bench {
    async fn hold(&self, title: &str, contests: &[(Way, &str, Way, &str)], at_once: usize, rounds: usize) {
        let mut ways: Vec<(Way, Samples)> = Vec::new();
        for way in contests.iter().flat_map(|(ours, _, peer, _)| [*peer, *ours]) {
            if ways.iter().all(|(known, _)| *known != way) {
                self.time(way, 1).await;
                ways.push((way, Samples::default()));
            }
        }
        for _ in 0..rounds {
            for (way, samples) in &mut ways {
                samples.0.extend(self.time(*way, at_once).await);
            }
            ways.rotate_left(1);
        }
        let median = |way: &Way| ways.iter().find(|(known, _)| known == way).unwrap().1.median();
        for (ours, name, peer, peer_name) in contests {
            compare(&format!("{title}, {name}"), median(ours), peer_name, median(peer));
        }
    }

    async fn time(&self, way: Way, at_once: usize) -> Vec<Duration> {
        if way == Way::Prepared {
            let started = Instant::now();
            self.stdio.call("side.prepare", json!({ "threadId": self.parent })).await;
            // As someone types.
            settle(Duration::from_millis(600).max(started.elapsed())).await;
        }
        let started = Instant::now();
        join_all((0..at_once).map(async |n| self.ask(way, &format!("question {n}?")).await)).await;
        let times: Vec<_> = self.world.model.requests("question").iter().map(|request| request.at - started).collect();
        assert_eq!(times.len(), at_once);
        self.world.model.forget();
        settle(started.elapsed() / at_once as u32 * 2).await;
        times
    }

    async fn ask(&self, way: Way, question: &str) {
        let (world, parent) = (&self.world, &self.parent);
        match way {
            Way::Bare => bare::ask(&self.bare, parent, question).await,
            Way::BareCold => bare::ask(&bare::start(world).await, parent, question).await,
            Way::BareDaemon => bare::ask(&Host::guest(world).await, parent, question).await,
            Way::Library => drop(self.library.ask(Question::new(parent, question)).text().await.unwrap()),
            Way::Stdio | Way::Prepared | Way::WebSocket => {
                let rpc = if way == Way::WebSocket { &self.socket } else { &self.stdio };
                ask(rpc, parent, question, json!({})).await;
                assert_eq!(result_of(rpc, question).await["isError"], false);
                rpc.drain(btw_lab::events_of(question, ""));
            }
            // As a user types it, so finding the thread is included.
            Way::Cold | Way::Daemon => {
                let mut btw = world.command(BTW);
                btw.args([question, "--connect", if way == Way::Cold { "stdio" } else { "auto" }]);
                assert!(btw.stdout(Stdio::null()).stderr(Stdio::null()).status().await.unwrap().success());
            }
        }
    }
}
