//! How btw's own cost grows with its input. A replayed Codex or a scripted provider answers, so little else is timed.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use btw_lab::peer::{Cue, Peer};
use btw_lab::provider::Provider;
use btw_lab::tape::PARENT;
use btw_lab::{NEW, Served, ask, processes, result_of};
use serde_json::{Value, json};

use crate::{BTW, Samples, compare};

/// From the call that finds the rollout to the fork, with the rollout padded by turns that are never compacted.
pub async fn settings() {
    let mut medians = Vec::new();
    for megabytes in [0, 2, 100] {
        let times = Arc::new(Mutex::new((Instant::now(), Samples::default())));
        let shared = times.clone();
        let peer = Peer::start(NEW, "answer", move |cue| {
            let (began, samples) = &mut *shared.lock().unwrap();
            match cue.method.as_str() {
                "thread/read" => *began = Instant::now(),
                "thread/fork" if began.elapsed() < Duration::from_secs(1) => {
                    samples.0.push(began.elapsed());
                    *began -= Duration::from_secs(1);
                }
                _ => {}
            }
            cue.as_recorded()
        })
        .await;
        let path = peer.world.path("rollout.jsonl");
        let recorded = std::fs::read_to_string(&path).unwrap();
        let turn: Vec<_> =
            recorded.lines().filter(|line| line.contains("turn_context") || line.contains("task_complete")).collect();
        let item = json!({ "type": "response_item", "payload": crate::bare::message(&"some words ".repeat(9_000)) });
        let mut rollout = std::fs::File::options().append(true).open(path).unwrap();
        (0..megabytes * 10).for_each(|_| writeln!(rollout, "{}\n{item}\n{}", turn[0], turn[1]).unwrap());

        let (_server, rpc) = Served::on_stdio(peer.world.command(BTW).arg("serve").arg("--codex").arg(&peer.program));
        for _ in 0..21 {
            ask(&rpc, PARENT, "Which file?", json!({})).await;
            assert_eq!(result_of(&rpc, "Which file?").await["isError"], false);
        }
        medians.push(times.lock().unwrap().1.median());
    }
    for (peer_name, peer) in ["one turn", "2 MB rollout"].into_iter().zip(&medians) {
        compare("reading the settings before a fork, 100 MB rollout", medians[2], peer_name, *peer);
    }
}

/// The CPU time of `btw serve` for an input of a size that users bring, and for ten times that.
pub async fn inputs() {
    fn words(bytes: usize) -> String {
        "some words ".repeat(bytes / 11)
    }
    type Input = fn(usize) -> Value;
    let inputs: [(&str, usize, Input); 5] = [
        ("question", 100_000, |bytes| json!({ "question": words(bytes) })),
        (
            "history",
            700_000,
            |bytes| json!({ "history": vec![json!({ "question": "q", "answer": words(10_000) }); bytes / 10_000] }),
        ),
        ("image", 2_000_000, |bytes| {
            json!({
                "images": [format!("data:image/gif;base64,{}", BASE64_STANDARD.encode(format!("GIF89a{}", words(bytes))))],
            })
        }),
        ("transcript", 2_000_000, |bytes| {
            let messages = vec![json!({ "role": "user", "content": words(1_000) }); bytes / 1_000];
            json!({ "threadId": null, "runtime": "direct", "model": "openai/scripted", "transcript": messages })
        }),
        ("line from Codex", 1_000_000, |bytes| json!({ "question": format!("pad {bytes}") })),
    ];
    let pad = |mut cue: Cue| {
        let last_item = cue.message["params"]["items"].as_array().and_then(|items| items.last());
        let asked = last_item.and_then(|item| item["content"][0]["text"].as_str()).unwrap_or_default();
        if let Some(bytes) = asked.strip_prefix("pad ").and_then(|bytes| bytes.parse().ok()) {
            cue.played[0]["result"] = json!({ "pad": words(bytes) });
        }
        cue.as_recorded()
    };
    let (peer, provider) = (Peer::start(NEW, "answer", pad).await, Provider::start().await);
    let (server, rpc) =
        Served::on_stdio(provider.command(&peer.world, BTW).arg("serve").arg("--codex").arg(&peer.program));
    for (name, usual, input) in inputs {
        let mut costs = [Samples::default(), Samples::default()];
        for _ in 0..7 {
            for (samples, bytes) in costs.iter_mut().zip([usual, usual * 10]) {
                let before = processes::cpu_time(server.pid());
                ask(&rpc, PARENT, "run", input(bytes)).await;
                assert_eq!(result_of(&rpc, "run").await["isError"], false);
                samples.0.push(processes::cpu_time(server.pid()).saturating_sub(before));
            }
        }
        compare(
            &format!("CPU time, {name} of {} MB", usual / 100_000),
            costs[1].median(),
            "a tenth of it",
            costs[0].median(),
        );
    }
}
