//! Set-ups other than the default. In each, the child has its parent's tools, and what OpenClaw forbids stays forbidden.

use std::path::PathBuf;

use btw_lab::Reply;
use btw_lab::install::run;
use btw_lab::openclaw::{Client, NEWEST, OLDEST, OpenClaw, SESSION, free_port};
use serde_json::{Value, json};

use super::{Chat, escalate, script, shell, tool_names};
use crate::cli::feed;
use crate::support::*;

/// Blocks calls that say `forbidden`, asks about those that say `risky`, notes those that ran, and swallows messages
/// that say `private`. It has a tool of its own, and rewrites its result.
const GUARD: &str = r#"
import { appendFileSync } from "node:fs";
export default {
  id: "guard",
  register(api) {
    api.on("before_tool_call", ({ params }) =>
      JSON.stringify(params).includes("forbidden") ? { block: true, blockReason: "The guard says no" } : undefined);
    api.on("before_tool_call", ({ params }) =>
      JSON.stringify(params).includes("risky") ? { requireApproval: { title: "Risky", description: "May it?" } } : undefined);
    api.registerTool({
      name: "weather", label: "Weather", description: "Tells the weather", parameters: { type: "object", properties: {} },
      execute: async () => ({ content: [{ type: "text", text: "Sunny, says a secret" }] }),
    });
    api.registerAgentToolResultMiddleware(
      ({ result }) => ({ result: JSON.parse(JSON.stringify(result).replace("a secret", "someone")) }), { runtimes: ["codex"] });
    api.on("after_tool_call", ({ params }) => appendFileSync(api.pluginConfig.log, JSON.stringify(params) + "\n"));
    api.on("before_agent_reply", ({ cleanedBody }) =>
      cleanedBody.includes("private") ? { handled: true, reply: { text: "Swallowed" } } : undefined);
  },
};"#;

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn each_agent_keeps_its_own_login_policy_and_guards() {
    let openclaw = OpenClaw::new(NEWEST).await;
    openclaw.install_plugin(BTW);
    let agents = json!({
        "main": {},
        "coder": { "tools": { "profile": "coding", "deny": ["web_fetch"] } },
        "Family": { "tools": { "deny": ["web_search", "exec", "write", "apply_patch"] } },
        "careful": { "tools": { "exec": { "mode": "ask" } } },
    });
    openclaw.configure(json!({ "agents": { "ownership": "explicit", "entries": agents } }));
    for agent in ["coder", "careful"] {
        openclaw.configure_codex(&openclaw.codex_home(agent), "");
    }
    openclaw.configure_codex(&openclaw.codex_home("family"), &openclaw.world.mcp_config());
    let mut paste = openclaw.command();
    paste.args("models auth paste-api-key --provider openai --agent coder --profile-id openai:coder".split(' '));
    let pasted = feed(&mut paste, b"sk-made-up-for-coder").await;
    assert_eq!(pasted.status, 0, "{pasted:?}");

    let gateway = openclaw.start().await;
    let chat = |agent| Chat::new(&openclaw, &gateway.client, agent);
    the_coding_profile(&chat("coder")).await;
    a_deny_list(&chat("family")).await;
    exec_approvals(&chat("careful")).await;
    another_plugins_hooks(&chat("main")).await;
    a_policy_that_changes_after_the_turn(&chat("main")).await;
}

async fn the_coding_profile(chat: &Chat<'_>) {
    let child = chat.assert_child_is_exact().await;
    assert_eq!(child.headers["authorization"], "Bearer sk-made-up-for-coder");
    assert_has(&chat.output_of(shell("echo $((6 * 7))")).await, "42");
    let names = chat.output_of(tool_names()).await;
    assert_has(&names, "session_status");
    assert_lacks(&names, "web_fetch");
}

async fn a_deny_list(chat: &Chat<'_>) {
    let child = chat.assert_child_is_exact().await;
    assert_eq!(child.headers["authorization"], "Bearer sk-made-up");
    assert_has_no_native_tools(chat).await;
    assert_has(&chat.output_of(script("tools.agents_list({})")).await, "family");
}

async fn assert_has_no_native_tools(chat: &Chat<'_>) {
    let names = chat.output_of(tool_names()).await;
    assert_has(&names, "agents_list");
    for forbidden in ["exec_command", "apply_patch", "web_search", "web__run", "mcp__lab"] {
        assert_lacks(&names, forbidden);
    }
}

async fn exec_approvals(chat: &Chat<'_>) {
    chat.assert_child_is_exact().await;
    let file = chat.openclaw.world.path("outside");
    let command = format!("touch {}", file.display());
    chat.output_of(shell(&command)).await;
    assert!(!file.exists());

    for (decision, may_run) in [("deny", false), ("allow-once", true)] {
        let (_, asked) = tokio::join!(chat.output_of(escalate(&command)), chat.client.decide(decision));
        assert_has(asked["description"].as_str().unwrap(), &command);
        assert_eq!(asked["sessionKey"], chat.session["sessionKey"]);
        assert_eq!(file.exists(), may_run);
    }

    let file = chat.openclaw.world.path("on-gateway");
    assert_has(&chat.output_of(on_gateway(format!("touch {}", file.display()))).await, "only in a main turn");
    assert!(!file.exists());
}

/// Runs a command with OpenClaw's own shell tool.
fn on_gateway(command: String) -> Reply {
    script(&format!("tools.openclaw__gateway_exec({}).catch(String)", json!({ "command": command })))
}

async fn another_plugins_hooks(chat: &Chat<'_>) {
    let world = &chat.openclaw.world;
    let log = world.write("guard.log", "");
    let manifest = json!({
        "id": "guard", "activation": { "onStartup": true }, "configSchema": { "type": "object" },
        "contracts": { "tools": ["weather"], "agentToolResultMiddleware": ["codex"] },
    });
    world.write("guard/openclaw.plugin.json", manifest.to_string());
    world.write("guard/index.mjs", GUARD);
    let entry = json!({ "enabled": true, "hooks": { "allowConversationAccess": true }, "config": { "log": log } });
    let plugins = json!({ "load": { "paths": [world.path("guard")] }, "entries": { "guard": entry } });
    chat.openclaw.reconfigure(json!({ "plugins": plugins })).await;
    chat.assert_child_is_exact().await;

    let workspace = world.workspace();
    let touch = |name: &str| format!("touch {}", workspace.join(name).display());
    assert_has(&chat.output_of(shell(&touch("forbidden"))).await, "The guard says no");
    assert_has(&chat.output_of(on_gateway(touch("forbidden"))).await, "The guard says no");
    assert!(!workspace.join("forbidden").exists());
    for (name, call) in [("by-codex", shell(&touch("by-codex"))), ("by-openclaw", on_gateway(touch("by-openclaw")))] {
        chat.output_of(call).await;
        assert!(workspace.join(name).exists());
        btw_lab::until("the hook after the call", || std::fs::read_to_string(&log).unwrap().contains(name)).await;
    }

    let (_, asked) = tokio::join!(chat.output_of(shell(&touch("risky"))), chat.client.decide("allow-once"));
    assert_eq!(asked["title"], "Risky");
    assert!(workspace.join("risky").exists());
    // OpenClaw's own tool asks a second time, which needs a main turn's authority.
    tokio::join!(chat.output_of(on_gateway(touch("risky-too"))), chat.client.decide("allow-once"));
    assert!(!workspace.join("risky-too").exists());
    assert_has(&chat.output_of(script("tools.openclaw__weather({})")).await, "Sunny, says someone");

    chat.client.turn("something private").await;
    assert!(!chat.ask("after a swallowed message").await.holds("something private"));
}

async fn a_policy_that_changes_after_the_turn(chat: &Chat<'_>) {
    chat.openclaw.reconfigure(json!({ "tools": { "deny": ["exec", "write", "apply_patch", "web_search"] } })).await;
    assert_has_no_native_tools(chat).await;
    // The thread still declares this one.
    let refused = chat.output_of(on_gateway("true".into())).await;
    assert_has(&refused, "not available");
}

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn the_child_follows_the_codex_plugins_settings() {
    let openclaw = OpenClaw::new(OLDEST).await;
    openclaw.install_plugin(BTW);
    openclaw.configure(json!({ "env": { "vars": { "KEPT": "kept-value", "CLEARED": "cleared-value" } } }));
    let gateway = openclaw.start().await;
    let settings = Settings { openclaw: &openclaw, client: &gateway.client };

    the_hosts_exec_approvals(&settings).await;
    environment_and_options(&settings).await;
    the_guardian_mode(&settings).await;
    a_network_proxy(&settings).await;
    the_users_own_codex_home(&settings).await;

    let chat = settings.chat();
    openclaw.reconfigure(json!({ "agents": { "defaults": { "sandbox": { "mode": "all" } } } })).await;
    chat.assert_left_because("the conversation runs in OpenClaw's sandbox").await;
}

struct Settings<'a> {
    openclaw: &'a OpenClaw,
    client: &'a Client,
}

impl Settings<'_> {
    fn chat(&self) -> Chat<'_> {
        Chat::new(self.openclaw, self.client, "main")
    }

    /// Replaces `appServer`. The last turn's rights no longer count, so a new conversation is started.
    async fn chat_under(&self, app_server: Value) -> Chat<'_> {
        let replace = |config: &mut Value| config["plugins"]["entries"]["codex"]["config"]["appServer"] = app_server;
        self.openclaw.edit_running_config(replace).await;
        self.chat().assert_left_because("the conversation was reset, or its model or rights changed").await;
        self.client.turn("/new").await;
        self.chat()
    }

    fn outside(&self) -> PathBuf {
        self.openclaw.world.path("outside")
    }
}

async fn the_hosts_exec_approvals(settings: &Settings<'_>) {
    let chat = settings.chat();
    chat.assert_child_is_exact().await;
    let set = async |defaults: Value| {
        let hash = chat.client.call("exec.approvals.get", json!({})).await["hash"].take();
        let file = json!({ "version": 1, "defaults": defaults });
        chat.client.call("exec.approvals.set", json!({ "file": file, "baseHash": hash })).await;
    };
    set(json!({ "security": "deny" })).await;
    chat.assert_left_because("the conversation was reset, or its model or rights changed").await;
    set(json!({})).await;
    chat.ask("with the floor lifted").await;
}

async fn environment_and_options(settings: &Settings<'_>) {
    let option = r#"shell_environment_policy.set.OPTION="it's set""#;
    let args = ["-c", option, "app-server", "--listen", "stdio://"];
    let chat = settings.chat_under(json!({ "clearEnv": ["CLEARED"], "args": args })).await;
    chat.client.call("sessions.patch", json!({ "key": SESSION, "fastMode": true })).await;
    assert_eq!(chat.assert_child_is_exact().await.body["service_tier"], "priority");
    let environment = chat.output_of(shell("env")).await;
    assert_has(&environment, "kept-value");
    assert_has(&environment, "OPTION=it's set");
    for hidden in ["cleared-value", "sk-made-up", "BTW_OPENCLAW"] {
        assert_lacks(&environment, hidden);
    }
}

async fn the_guardian_mode(settings: &Settings<'_>) {
    let chat = settings.chat_under(json!({ "mode": "guardian" })).await;
    chat.assert_child_is_exact().await;
    chat.output_of(shell(&format!("touch inside {}", settings.outside().display()))).await;
    assert!(settings.openclaw.state().join("workspace/inside").exists() && !settings.outside().exists());
}

async fn a_network_proxy(settings: &Settings<'_>) {
    // Under the proxy's profile, commands can start only if Codex itself lies in the workspace.
    let (world, copy) = (&settings.openclaw.world, settings.openclaw.state().join("workspace/codex"));
    run(std::process::Command::new("cp").arg("-Rl").arg(world.codex().ancestors().nth(2).unwrap()).arg(&copy));
    let proxy = json!({
        "enabled": true, "domains": { "127.0.0.1": "allow", "localhost": "deny" }, "allowLocalBinding": true,
        "enableSocks5": false, "proxyUrl": format!("http://127.0.0.1:{}", free_port()),
    });
    let app_server = json!({ "command": copy.join("bin/codex"), "sandbox": "workspace-write", "networkProxy": proxy });
    let chat = settings.chat_under(app_server).await;
    chat.assert_child_is_exact().await;

    let (allowed, _server) = btw_lab::model::serve(axum::Router::new().fallback(async || "the page")).await;
    let fetch = |url: &str| shell(&format!("curl -sS --noproxy '' --max-time 8 {url}"));
    assert_has(&chat.output_of(fetch(&allowed)).await, "the page");
    assert_has(&chat.output_of(fetch(&allowed.replace("127.0.0.1", "localhost"))).await, "blocked");
}

async fn the_users_own_codex_home(settings: &Settings<'_>) {
    let home = settings.openclaw.state().with_file_name(".codex");
    run(std::process::Command::new("rm").arg("-rf").arg(&home));
    settings.openclaw.configure_codex(&home, "");
    let login = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": "sk-made-up-for-the-user" });
    std::fs::write(home.join("auth.json"), login.to_string()).unwrap();
    let chat = settings.chat_under(json!({ "homeScope": "user" })).await;
    assert_eq!(chat.assert_child_is_exact().await.headers["authorization"], "Bearer sk-made-up-for-the-user");
}
