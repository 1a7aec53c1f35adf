//! The example configs in OpenClaw's manual, against the plugin's rules.

use std::collections::BTreeMap;
use std::process::Command;

use btw_lab::install::{repository, run};
use btw_lab::openclaw::{OLDEST, installed, node_folder};
use btw_lab::{OLD, Served, World};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn only_examples_with_a_remote_codex_or_an_accounts_apps_are_left_to_the_built_in() {
    let mut node = Command::new(node_folder().join("node"));
    node.arg(repository().join("openclaw/test/examples.js")).arg(installed(OLDEST).join("node_modules/openclaw"));
    let examples: BTreeMap<String, Value> = serde_json::from_str(&run(&mut node)).unwrap();
    assert_eq!(examples.len(), 41);

    let world = World::new(OLD).await;
    // One example names such a file.
    world.write("models.json", run(world.command(world.codex()).args(["debug", "models", "--bundled"]).as_std_mut()));
    let key = json!({ "type": "apiKey", "apiKey": "sk-made-up" });
    let remote = ["plugins/codex-harness-reference/app-server-transport.md 1", "plugins/codex-harness/app-server.md 1"];
    let remote = remote.map(|name| (name, "OpenClaw does not start Codex itself".to_owned()));
    assert_eq!(left_to_the_built_in(&world, &examples, key).await, remote);

    let account =
        json!({ "type": "chatgptAuthTokens", "accessToken": made_up_token("a"), "chatgptAccountId": "account" });
    let with_apps = [
        "plugins/codex-harness/native-features.md 2",
        "plugins/codex-native-plugins.md 1",
        "plugins/codex-native-plugins.md 2",
        "plugins/codex-native-plugins.md 3",
    ];
    let reason = "only OpenClaw knows which of the account's apps the thread may use";
    let with_apps = with_apps.map(|name| (name, reason.to_owned()));
    assert_eq!(left_to_the_built_in(&world, &examples, account).await, [&remote[..], &with_apps].concat());
}

/// The name of each, and the reason.
async fn left_to_the_built_in<'a>(
    world: &World,
    examples: &'a BTreeMap<String, Value>,
    login: Value,
) -> Vec<(&'a str, String)> {
    let mut left = Vec::new();
    for (name, config) in examples {
        // The plugin asks the Gateway about these two.
        assert!(config["mcp"].is_null() && config["agents"]["defaults"]["sandbox"]["mode"] != "all", "{name}");
        if let Some(error) = set_up(world, config, &login).await.get("error") {
            left.push((name.as_str(), error["message"].as_str().unwrap().to_owned()));
        }
    }
    left
}

async fn set_up(world: &World, config: &Value, login: &Value) -> Value {
    let args = &config["plugins"]["entries"]["codex"]["config"]["appServer"]["args"];
    let launch = json!({
        "installed": world.codex(), "agentDir": "/none", "hasNativeTools": true, "homeScope": "user", "args": args,
    });
    let launch =
        launch.to_string().replace("/absolute/path/to/models-api-1m.json", world.path("models.json").to_str().unwrap());
    let (_served, btw) = Served::on_stdio(world.command(BTW).args(["serve", "--openclaw", &launch]));

    let agent = config["agents"]["entries"].as_object().and_then(|agents| agents.values().next());
    let situation = json!({
        "config": config, "variables": {}, "agent": agent, "session": {}, "model": { "model": "gpt-6-astra" },
        "workspaceDir": world.workspace(),
    });
    let grants = json!({ "native": true, "webSearch": true, "imageGeneration": true });
    btw.try_call("openclaw.setUp", json!({ "situation": situation, "grants": grants, "login": login })).await
}
