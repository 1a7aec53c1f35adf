use std::io::Cursor;

use serde_json::{Value, json};

use super::*;
use crate::codex::connection::{Reach, version};
use crate::codex::parent::Launch;
use crate::codex::rollout::{Depth, Recorded, Rollout};

const CONFIG: &str = "features = { apps = false, image_generation = false }\nmcp_servers.lab.command = 'lab'";

/// A parent in another process, of which all is known. `records` follow its settings in its rollout.
fn parent(records: &[Value]) -> Parent {
    let sandbox = json!({ "type": "disabled" });
    let settings = json!({
        "model": "m", "cwd": "/p", "approval_policy": "never", "permission_profile": sandbox, "multi_agent_version": "v1",
    });
    let turn = json!({ "type": "turn_context", "payload": settings });
    let rollout: String = [turn].iter().chain(records).map(|record| format!("{record}\n")).collect();
    let thread = json!({ "id": "t", "cwd": "/p", "modelProvider": "p", "status": { "type": "notLoaded" } });
    Parent {
        thread: serde_json::from_value(thread).unwrap(),
        reach: Reach::Own,
        server_version: version::MODERN,
        recorded: Recorded::read(Rollout::from_source(Cursor::new(rollout)).unwrap(), Depth::Whole).unwrap(),
        may_be_stale: false,
        launch: Launch { is_known: true, server_config: toml::from_str(CONFIG).unwrap(), ..Launch::default() },
        config_is_as_loaded: true,
        hooks: Vec::new(),
        live_hooks: None,
        own_features: Vec::new(),
        rules: None,
        foreign_variables: Vec::new(),
        profile_files: Vec::new(),
    }
}

fn best(parent: &Parent, spec: &ChildSpec) -> Plan {
    Plan::for_question(parent, spec).unwrap().unwrap().remove(0)
}

fn tools(parent: &Parent, plan: &Plan) -> Vec<String> {
    let allowed = crate::codex::protocol::Tool::allowed_by(&parent.launch.server_config.under(&plan.fork.config));
    allowed.iter().map(ToString::to_string).collect()
}

fn hook(event: &str, plugin: Option<&str>) -> crate::codex::protocol::Hook {
    let hook = json!({
        "key": event, "eventName": event, "enabled": true, "trustStatus": "trusted", "currentHash": event,
        "sourcePath": "/hooks.json", "pluginId": plugin,
    });
    serde_json::from_value(hook).unwrap()
}

#[test]
fn a_parent_of_which_all_is_known_loses_nothing() {
    let parent = parent(&[]);
    let plan = best(&parent, &ChildSpec::default());
    let all = ["the shell", "web search", "image viewing", "sub-agents", "goals", "plugins", "the MCP server lab"];
    assert_eq!((tools(&parent, &plan), plan.notice), (all.map(String::from).into(), None));
}

#[test]
fn otherwise_only_what_its_record_shows_is_kept() {
    let item = |item: Value| json!({ "type": "event_msg", "payload": { "type": "item_completed", "item": item } });
    let mut parent = parent(&[
        item(json!({ "type": "CommandExecution", "source": "user_shell" })),
        item(json!({ "type": "McpToolCall", "server": "lab" })),
    ]);
    parent.launch.is_known = false;
    let plan = best(&parent, &ChildSpec::default());
    assert_eq!(tools(&parent, &plan), ["sub-agents", "goals", "plugins", "the MCP server lab"]);
    assert!(plan.notice.unwrap().contains(": the shell, web search, image viewing."));
}

#[test]
fn rights_that_may_be_stale_leave_no_tool() {
    let parent = Parent { may_be_stale: true, ..parent(&[]) };
    let cause = Plan::for_question(&parent, &ChildSpec::default()).unwrap().unwrap_err();
    let plan = Plan::without_tools(&parent, &ChildSpec::default(), &cause).unwrap();
    assert_eq!((tools(&parent, &plan), plan.turn.environments), (Vec::new(), Some([])));
}

#[test]
fn prediction_mode_needs_notify_to_be_known_off() {
    let predicts = |change: fn(&mut Parent)| {
        let mut parent = Parent { live_hooks: Some(Vec::new()), ..parent(&[]) };
        change(&mut parent);
        best(&parent, &ChildSpec::default()).is_prediction()
    };
    assert!(predicts(|_| {}));
    assert!(!predicts(|parent| parent.launch.is_known = false));
    assert!(!predicts(|parent| parent.config_is_as_loaded = false));
    assert!(!predicts(|parent| parent.launch.overrides.set("notify", json!(["say"]))));
    assert!(!predicts(|parent| parent.live_hooks = Some(vec![hook("stop", None)])));
}

#[test]
fn read_only_leaves_nothing_that_approves_by_itself() {
    let mut parent = Parent { hooks: vec![hook("permissionRequest", None)], ..parent(&[]) };
    parent.launch.server_config.set("mcp_servers.lab.tools.ping.approval_mode", "approve");
    parent.launch.server_config.set("apps.mail.default_tools_approval_mode", "prompt");
    let config = best(&parent, &ChildSpec { read_only: true, ..ChildSpec::default() }).fork.config;
    assert_eq!(config.get("mcp_servers.lab.tools.ping.approval_mode"), "writes");
    assert_eq!(config.get("apps"), &json!({ "_default": { "default_tools_approval_mode": "writes" } }));
    assert_eq!(config.get("hooks.state.permissionRequest.enabled"), false);
}

#[test]
fn a_plugins_guard_is_never_lost_with_its_tools() {
    let mut parent = Parent { hooks: vec![hook("preToolUse", Some("audit"))], ..parent(&[]) };
    parent.launch.server_config.set("plugins.audit.enabled", true);
    let read_only = ChildSpec { read_only: true, ..ChildSpec::default() };
    assert!(Plan::for_question(&parent, &read_only).unwrap().unwrap_err().contains("audit"));
    assert!(Plan::without_tools(&parent, &read_only, "of that").is_ok());
    parent.hooks.push(hook("userPromptSubmit", Some("audit")));
    assert!(Plan::without_tools(&parent, &read_only, "of that").is_err());
}
