//! Codex's own plugins, which OpenClaw admits through `codexPlugins`.

use btw_lab::Reply;
use btw_lab::install::run;
use btw_lab::openclaw::{NEWEST, OpenClaw};
use serde_json::json;

use super::{Chat, script, tool_names};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn under_an_api_key_the_child_has_the_codex_plugins_of_its_parent() {
    // The main turn's MCP call passes through a hook relay, on which the oldest OpenClaw can lock itself up.
    let openclaw = OpenClaw::new(NEWEST).await;
    openclaw.install_plugin(BTW);
    admit_a_codex_plugin(&openclaw);
    let gateway = openclaw.start().await;
    let chat = Chat::new(&openclaw, &gateway.client, "main");

    assert!(chat.assert_child_is_exact().await.holds("Looks for leaked keys"));
    assert_lacks(&chat.output_of(tool_names()).await, "codex_apps");

    // With full access, nobody is asked.
    let ping = || script("tools.mcp__review__ping({})");
    openclaw.world.model.script("ping it", [ping(), Reply::text("Done")]);
    assert_has(&chat.turn("ping it").await.tool_output(), "pong");
    assert_has(&chat.output_of(ping()).await, "pong");

    openclaw.reconfigure(json!({ "tools": { "exec": { "mode": "ask" } } })).await;
    chat.client.turn("/new").await;
    chat.assert_child_is_exact().await;
    for (decision, may_run) in [("deny", false), ("allow-once", true)] {
        let (output, _) = tokio::join!(chat.output_of(ping()), chat.client.decide(decision));
        assert_eq!(output.contains("pong"), may_run, "{output}");
    }
}

/// The plugin has a skill, an MCP server and an app.
fn admit_a_codex_plugin(openclaw: &OpenClaw) {
    let world = &openclaw.world;
    let source = json!({ "source": "local", "path": "./review" });
    let marketplace = json!({ "name": "company", "plugins": [{ "name": "review", "source": source }] });
    let servers = json!({ "mcpServers": { "review": { "command": world.mcp_server() } } });
    let apps = json!({ "apps": { "tracker": { "id": "connector_tracker" } } });
    world.write("market/.agents/plugins/marketplace.json", marketplace.to_string());
    world.write("market/review/.codex-plugin/plugin.json", json!({ "name": "review" }).to_string());
    world.write("market/review/.mcp.json", servers.to_string());
    world.write("market/review/.app.json", apps.to_string());
    world.write("market/review/skills/audit/SKILL.md", "---\nname: audit\ndescription: Looks for leaked keys\n---\n");

    // With plugins on, Codex fetches OpenAI's marketplace. As its proxy, the scripted model refuses that.
    let (proxy, program) = (&world.model.url, world.codex());
    let codex = world.script("codex-offline", &format!("HTTPS_PROXY={proxy} exec {program:?} \"$@\""));
    let market = world.path("market").display().to_string();
    let steps = [
        ["features", "enable", "plugins"].as_slice(),
        &["plugin", "marketplace", "add", &market],
        &["plugin", "add", "review@company"],
    ];
    for args in steps {
        run(world.command(&codex).env("CODEX_HOME", openclaw.codex_home("main")).args(args).as_std_mut());
    }

    let review = json!({ "enabled": true, "marketplaceName": "company", "pluginName": "review" });
    let admitted = json!({ "enabled": true, "allow_all_plugins": true, "plugins": { "review@company": review } });
    let config = json!({ "appServer": { "command": codex }, "codexPlugins": admitted });
    openclaw.configure(json!({ "plugins": { "entries": { "codex": { "config": config } } } }));
}
