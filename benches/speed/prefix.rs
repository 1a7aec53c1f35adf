//! The share of a running parent's request that the side request starts with, however that parent was started.

use std::process::Stdio;

use btw_lab::{NEW, Reply, Served, World, ask, result_of};
use serde_json::json;

use crate::BTW;

const PARENTS: [(&str, &[&str], &str); 8] = [
    ("codex", &[], ""),
    ("codex", &[], "notify = [\"true\"]"),
    ("codex", &["--no-daemon"], ""),
    ("codex", &["-p", "work"], ""),
    ("codex", &["-c", "web_search=disabled"], ""),
    ("codex exec", &[], ""),
    ("codex exec", &["-p", "work"], "notify = [\"true\"]"),
    ("codex exec", &["-c", "web_search=disabled"], ""),
];

pub async fn run() {
    for (model, world) in
        [("default model", World::new(NEW).await.with_default_model()), ("gpt-5.5", World::new(NEW).await)]
    {
        world.write(".codex/work.config.toml", "model_reasoning_effort = \"high\"\nweb_search = \"live\"");
        world.model.script("long job", [Reply::new().hang()]);
        for (client, options, config) in PARENTS {
            world.configure(&format!("{config}\n{}", world.tui_config()));
            world.model.forget();
            let args = [options, &["long job"]].concat();
            let _parent =
                if client == "codex" { (Some(world.tui(&args)), None) } else { (None, Some(world.exec(&args))) };
            let main = world.model.request("long job").await;

            let (_server, rpc) = Served::on_stdio(world.command(BTW).arg("serve").stderr(Stdio::null()));
            let follow_up = json!({ "history": [{ "question": "first?", "answer": "Yes." }] });
            let mut shares = Vec::new();
            for (kind, params) in
                [("plain", json!({})), ("read-only", json!({ "readOnly": true })), ("follow-up", follow_up)]
            {
                ask(&rpc, &main.thread(), kind, params).await;
                assert_eq!(result_of(&rpc, kind).await["isError"], false);
                shares.push(format!("{kind} {:.1}%", 100.0 * world.model.request(kind).await.shared_prefix(&main)));
            }
            println!("{:<70} {}", format!("{model}, {client} {} {config}", options.join(" ")), shares.join("   "));
        }
    }
}
