//! `/btw` in a stock OpenClaw Gateway: the built-in, then the plugin without and with prepared children.

use std::time::{Duration, Instant};

use btw_lab::openclaw::{Client, OLDEST, OpenClaw};
use btw_lab::{Gate, Model, Reply, until};
use serde_json::json;

use crate::{BTW, Samples, compare};

/// What is timed, in the order of `measure`.
const ROWS: [&str; 5] = [
    "the very first /btw to its result",
    "/btw to its result",
    "/btw while the task runs",
    "/btw with a call of OpenClaw's tool",
    "first text of a 2 s answer",
];
/// People do not ask again at once, and a prepared child needs the time.
const PAUSE: Duration = Duration::from_millis(400);

pub async fn run() {
    let built_in = measure("built-in", None).await;
    for (name, prepare) in [("plugin, unprepared", false), ("plugin, prepared", true)] {
        let ours = measure(name, Some(prepare)).await;
        for ((row, ours), peer) in ROWS.iter().zip(ours).zip(built_in) {
            compare(&format!("{name}: {row}"), ours, "the built-in", peer);
        }
    }
}

/// The median time of each row, in a Gateway of its own. With `prepare`, the plugin is installed and has that setting.
async fn measure(name: &str, prepare: Option<bool>) -> [f64; ROWS.len()] {
    let openclaw = OpenClaw::new(OLDEST).await;
    let log = openclaw.world.path("btw.log");
    if let Some(prepare) = prepare {
        openclaw.install_plugin(BTW);
        let logged = openclaw.world.script("btw", &format!("BTW_LOG=1 exec {BTW:?} \"$@\" 2>> {log:?}"));
        let config = json!({ "prepare": prepare, "command": logged });
        openclaw.configure(json!({ "plugins": { "entries": { "btw": { "config": config } } } }));
    }
    let gateway = openclaw.start().await;
    let (client, model) = (&gateway.client, &openclaw.world.model);
    for prompt in ["first task", "second task"] {
        client.turn(prompt).await;
    }
    tokio::time::sleep(Duration::from_secs(5)).await;

    let first = median(1, async |_| time(client, "instantly").await.result).await;
    let idle = median(31, async |_| time(client, "instantly").await.result).await;
    let parent = model.requests("second task").into_iter().rfind(|request| !request.is_for_utility_model()).unwrap();
    let side = model.request("instantly").await;
    println!("{name}: the side request starts with {:.1}% of the parent's", 100.0 * side.shared_prefix(&parent));
    if prepare == Some(false) {
        profile(&std::fs::read_to_string(&log).unwrap());
    }

    let during = median(11, async |round| while_the_task_runs(client, model, round).await).await;
    let with_tool = median(11, async |round| with_a_tool_call(client, model, round).await).await;
    model.script("slowly", [Reply::new().say_slowly(&"word ".repeat(20), Duration::from_millis(100))]);
    let first_text = median(5, async |_| time(client, "slowly").await.first_text).await;

    for request in ["instantly", "meanwhile", "look it up", "slowly"].iter().flat_map(|cue| model.requests(cue)) {
        assert_eq!(request.holds("<side_question_boundary>"), prepare.is_some(), "the wrong one answered");
    }
    [first, idle, during, with_tool, first_text]
}

fn list_agents() -> Reply {
    Reply::new()
        .item(json!({ "type": "custom_tool_call", "name": "exec", "input": "text(await tools.agents_list({}))" }))
}

/// The task finishes a tool call and calls its model again, shortly before the question.
async fn while_the_task_runs(client: &Client, model: &Model, round: usize) -> Duration {
    let (task, move_on, finish) = (format!("go on {round}."), Gate::default(), Gate::default());
    let calls = || model.requests(&task).iter().filter(|request| !request.is_for_utility_model()).count();
    model.script(&task, [list_agents().wait(&move_on), Reply::new().wait(&finish).say("Done")]);
    let run = client.send(&task, json!({})).await;
    until("the task to start", || calls() == 1).await;
    tokio::time::sleep(PAUSE).await;
    move_on.open();
    until("the task to move on", || calls() == 2).await;
    tokio::time::sleep(Duration::from_millis(600)).await;

    let took = time(client, "meanwhile").await.result;
    finish.open();
    client.finish(&run).await;
    took
}

async fn with_a_tool_call(client: &Client, model: &Model, round: usize) -> Duration {
    let question = format!("look it up {round}.");
    model.script(&question, [list_agents(), Reply::text("One")]);
    let took = time(client, &question).await.result;
    assert!(model.request(&question).await.tool_output().contains("main"));
    took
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

async fn median(rounds: usize, mut sample: impl AsyncFnMut(usize) -> Duration) -> f64 {
    let mut samples = Samples::default();
    for round in 0..rounds {
        tokio::time::sleep(PAUSE).await;
        samples.0.push(sample(round).await);
    }
    samples.median()
}

struct Times {
    first_text: Duration,
    result: Duration,
}

async fn time(client: &Client, question: &str) -> Times {
    let started = Instant::now();
    let run = client.send(&format!("/btw {question}"), json!({})).await;
    let result = client.event(&run, "chat.side_result").await;
    assert_eq!(result.message["payload"]["isError"], false);
    client.finish(&run).await;
    let deltas = client.0.drain(|message| message["event"] == "plugin.btw.delta");
    Times { first_text: deltas.first().unwrap_or(&result).at - started, result: result.at - started }
}
