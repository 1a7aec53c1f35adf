//! `/btw` in a stock OpenClaw Gateway: the built-in, then the plugin without and with prepared children.

use std::time::{Duration, Instant};

use btw_lab::Reply;
use btw_lab::openclaw::{Client, OpenClaw};
use serde_json::json;

use crate::{BTW, Samples, compare};

pub async fn run() {
    let mut built_in = None;
    for (name, prepare) in [("built-in", None), ("plugin, unprepared", Some(false)), ("plugin, prepared", Some(true))] {
        let openclaw = OpenClaw::new(BTW).await;
        let log = openclaw.world.path("btw.log");
        if let Some(prepare) = prepare {
            openclaw.install_plugin().await;
            let logged = openclaw.world.script("btw", &format!("BTW_LOG=1 exec btw \"$@\" 2>> {log:?}"));
            let config = json!({ "prepare": prepare, "command": logged });
            openclaw.configure(json!({ "plugins": { "entries": { "btw": { "config": config } } } }));
        }
        let model = &openclaw.world.model;
        model.script("slowly", [Reply::new().say_slowly(&"word ".repeat(20), Duration::from_millis(100))]);
        let gateway = openclaw.start().await;
        for prompt in ["first task", "second task"] {
            gateway.client.turn(prompt).await;
        }
        tokio::time::sleep(Duration::from_secs(5)).await;

        let first = time(&gateway.client, "instantly", 1, false).await;
        let result = time(&gateway.client, "instantly", 31, false).await;
        if prepare == Some(false) {
            profile(&std::fs::read_to_string(&log).unwrap());
        }
        let first_text = time(&gateway.client, "slowly", 5, true).await;
        let parent =
            model.requests("second task").into_iter().rfind(|request| request.body["model"] != "utility").unwrap();
        let side = model.request("instantly").await;
        assert_eq!(side.holds("<side_question_boundary>"), prepare.is_some());
        println!("{name}: the side request starts with {:.1}% of the parent's", 100.0 * side.shared_prefix(&parent));

        let peer = *built_in.get_or_insert([first, result, first_text]);
        if prepare.is_some() {
            compare(&format!("{name}: the very first /btw to its result"), first, "the built-in", peer[0]);
            compare(&format!("{name}: /btw to its result"), result, "the built-in", peer[1]);
            compare(&format!("{name}: first text of a 2 s answer"), first_text, "the built-in", peer[2]);
        }
    }
}

/// Prints how long btw waited for each step of Codex's.
fn profile(log: &str) {
    let mut steps = std::collections::BTreeMap::<_, Samples>::new();
    for line in log.lines() {
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name));
        if let (Some(step), Some(micros)) = (field("step="), field("micros=")) {
            steps.entry(step).or_default().0.push(Duration::from_micros(micros.parse().unwrap()));
        }
    }
    for (step, samples) in steps.iter().filter(|(_, samples)| samples.0.len() > 1) {
        println!("plugin, unprepared: waiting for Codex, {step:<22} {:>6.1} ms", samples.median());
    }
}

async fn time(client: &Client, question: &str, rounds: usize, until_first_text: bool) -> f64 {
    let mut samples = Samples::default();
    for _ in 0..rounds {
        tokio::time::sleep(Duration::from_millis(400)).await;
        let started = Instant::now();
        let run = client.send(&format!("/btw {question}"), json!({})).await;
        let result = client.event(&run, "chat.side_result").await;
        assert_eq!(result.message["payload"]["isError"], false);
        client.finish(&run).await;
        let delta = client.0.drain(|message| message["event"] == "plugin.btw.delta").into_iter().next();
        samples.0.push(delta.filter(|_| until_first_text).unwrap_or(result).at - started);
    }
    samples.median()
}
