//! Many questions through `btw serve` on real Codex, with random cancels, disconnects, kills, bursts and deaf callers,
//! while the main task makes tool calls and has its messages edited.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::SinkExt;
use futures_util::future::join_all;
use serde_json::json;

use crate::rpc::Rpc;
use crate::{Host, Reply, Served, World, ask, events_of, join, processes, result_of};

const CALLERS: usize = 6;

/// What `btw serve` holds at rest. Linux only.
#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub resident_kib: u64,
    pub descriptors: usize,
    pub threads: u64,
    pub tasks: u64,
}

#[derive(Debug)]
pub struct Report {
    /// How many questions ended in each way.
    pub endings: BTreeMap<String, usize>,
    pub kills: usize,
    pub main_turns: usize,
    /// After the first hundred questions, and after all.
    pub footprints: [Footprint; 2],
}

struct Soak {
    server: Served,
    parents: [String; 2],
    /// One kill of Codex in this many questions.
    kill_every: usize,
    asked: Cell<usize>,
    kills: Cell<usize>,
    endings: RefCell<BTreeMap<String, usize>>,
}

/// Panics if a question has not exactly one result, if text crosses over, or if a main turn is disturbed.
pub async fn run(world: &World, btw: &str, questions: usize, seed: u64) -> Report {
    let host = Host::private(world).await;
    let parents = [host.thread(json!({})).await, host.thread(json!({})).await];
    let server = Served::listening(world.command(btw).args(["serve", "--listen"])).await;
    let (asked, kills, endings) = Default::default();
    let soak = Soak { server, parents, kill_every: (questions / 3).min(250), asked, kills, endings };

    let rounds = (0..questions).flat_map(|_| [Reply::run("true"), Reply::run("true"), Reply::text("Done")]);
    world.model.script("main turn", rounds);
    let main_turns = Cell::new(0);
    let main_task = async {
        loop {
            let prompt = format!("main turn {}.", main_turns.get());
            host.turn(&soak.parents[0], &prompt).await;
            if main_turns.get() % 3 == 2 {
                host.undo_turn(&soak.parents[0]).await;
            }
            let is_side = |text: &String| {
                text.starts_with("side ") || text.starts_with("Re: side ") || text.starts_with("<side_")
            };
            assert!(
                !world.model.request(&prompt).await.texts().iter().any(is_side),
                "a side question reached a main turn"
            );
            world.model.forget();
            main_turns.set(main_turns.get() + 1);
            tokio::time::sleep(Duration::from_millis(100 + questions as u64 / 5)).await;
        }
    };
    let side_questions = async { [soak.until(100, seed).await, soak.until(questions, seed + 1).await] };
    let footprints = tokio::select! { footprints = side_questions => footprints, never = main_task => never };
    Report { endings: soak.endings.take(), kills: soak.kills.get(), main_turns: main_turns.get(), footprints }
}

impl Soak {
    async fn until(&self, total: usize, seed: u64) -> Footprint {
        let mut random = fastrand::Rng::with_seed(seed);
        join_all((0..CALLERS).map(|_| self.caller(total, random.fork()))).await;

        // One more that must be answered, so that each footprint is taken with Codex running.
        let rpc = join(&self.server.url).await;
        tokio::time::sleep(Duration::from_millis(1_500)).await;
        ask(&rpc, &self.parents[1], "side check", json!({})).await;
        assert_eq!(result_of(&rpc, "side check").await["text"], "Re: side check");
        tokio::time::sleep(Duration::from_secs(1)).await;
        let pid = self.server.pid();
        Footprint {
            tasks: rpc.call("server.status", json!({})).await["tasks"].as_u64().unwrap(),
            resident_kib: processes::status(pid, "VmRSS"),
            descriptors: processes::descriptors(pid),
            threads: processes::status(pid, "Threads"),
        }
    }

    /// Each call gets a reply, though it may be that Codex was killed.
    async fn burst(&self) {
        let rpc = join(&self.server.url).await;
        for reply in
            join_all((0..150).map(|_| rpc.try_call("chat.history", json!({ "threadId": self.parents[1] })))).await
        {
            assert!(reply["error"].is_null() || reply["error"]["data"]["code"] == "unavailable", "{reply}");
        }
    }

    /// Asks, reads nothing, and goes.
    async fn deaf_caller(&self) {
        let (mut socket, _) = tokio_tungstenite::connect_async(&self.server.url).await.unwrap();
        for id in 0..4 {
            let params =
                json!({ "threadId": self.parents[1], "question": format!("side {}", "unheard ".repeat(2_000)) });
            let call = json!({ "jsonrpc": "2.0", "id": id, "method": "side.ask", "params": params });
            socket.send(call.to_string().into()).await.unwrap();
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }

    async fn caller(&self, total: usize, mut random: fastrand::Rng) {
        let mut rpc = join(&self.server.url).await;
        while self.asked.get() < total {
            let number = self.asked.replace(self.asked.get() + 1);
            let question = format!("side {number}?");
            ask(&rpc, &self.parents[random.usize(..2)], &question, json!({})).await;
            let (fate, pause) = (random.u8(..100), Duration::from_millis(random.u64(..200)));
            let kills = number % self.kill_every == self.kill_every - 1;
            if fate < 20 || kills {
                tokio::time::sleep(pause).await;
            }
            if kills && let Some(codex) = processes::codex_below(self.server.pid()) {
                processes::signal(codex, "KILL");
                self.kills.set(self.kills.get() + 1);
            }
            if number % 100 == 50 {
                tokio::join!(self.burst(), self.deaf_caller());
            }
            let ending = match fate {
                0..5 => {
                    rpc = join(&self.server.url).await;
                    "disconnected".into()
                }
                5..20 => {
                    rpc.call("side.cancel", json!({ "runId": question })).await;
                    ending(&rpc, &question, &["cancelled", "unavailable"]).await
                }
                _ => ending(&rpc, &question, &["unavailable"]).await,
            };
            *self.endings.borrow_mut().entry(ending).or_default() += 1;
        }
    }
}

async fn ending(rpc: &Rpc, question: &str, may_fail_with: &[&str]) -> String {
    let result = result_of(rpc, question).await;
    let deltas = rpc.drain(events_of(question, "chat.side_delta"));
    let streamed: String =
        deltas.into_iter().map(|heard| heard.payload()["delta"].as_str().unwrap().to_owned()).collect();
    let expected = format!("Re: {question}");
    assert!(expected.starts_with(&streamed), "{streamed:?} came for {question:?}");
    // While a message is being edited, Codex may have recorded no rights.
    let notices = rpc.drain(events_of(question, "chat.side_activity"));
    // A second result, or an event of another caller's, would be left over here or after the next question.
    assert!(rpc.drain(|_| true).is_empty(), "stray messages after {question:?}");
    match result["error"]["code"].as_str() {
        Some(code) => {
            assert!(may_fail_with.contains(&code), "{result}");
            code.into()
        }
        None => {
            assert!(result["text"] == expected && streamed == expected, "{result}");
            if notices.is_empty() { "answered" } else { "answered with fewer tools" }.into()
        }
    }
}
