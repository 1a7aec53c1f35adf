//! The overrides that OpenClaw starts a thread with. Codex does not record them and no API gives them, yet without them
//! the child would have other tools than its parent, and its request would not start as the parent's did.

use serde_json::{Value, json};

use super::network_proxy;
use super::situation::{Grants, Situation, is_set, text};
use crate::codex::ConfigTable;

const NATIVE_FEATURES: &str = "apps artifact browser_use browser_use_external browser_use_full_cdp_access chronicle \
    code_mode code_mode_only computer_use context_management current_time_reminder default_mode_request_user_input \
    deferred_executor hooks image_generation memories multi_agent multi_agent_v2 plugins request_permissions_tool \
    shell_tool skill_search token_budget unified_exec view_image web_search_cached web_search_request \
    workspace_dependencies";
const NATIVE_SWITCHES: [&str; 6] = [
    "agents.enabled",
    "orchestrator.mcp.enabled",
    "orchestrator.skills.enabled",
    "skills.bundled.enabled",
    "skills.include_instructions",
    "tools.experimental_request_user_input.enabled",
];

pub fn of_thread(situation: &Situation, grants: Grants) -> ConfigTable {
    let mut config = ConfigTable::default();
    config.set("features.goals", false);
    config.set("features.standalone_web_search", false);
    config.set("tools.update_plan.enabled", false);
    config.set("project_doc_max_bytes", 131_072);
    config.set("web_search", "disabled");
    network_proxy::add_profile(situation.app_server(), &mut config);
    if grants.native {
        add_native_tools(situation, grants, &mut config);
    } else {
        NATIVE_FEATURES.split_whitespace().for_each(|feature| config.set_at(&["features", feature], false));
        NATIVE_SWITCHES.into_iter().for_each(|switch| config.set(switch, false));
    }
    config
}

fn add_native_tools(situation: &Situation, grants: Grants, config: &mut ConfigTable) {
    config.set("features.code_mode", json!({ "enabled": true, "direct_only_tool_namespaces": ["openclaw_direct"] }));
    config.set("features.code_mode_only", situation.app_server()["codeModeOnly"] == true);
    config.set("features.shell_tool", true);
    config.set("features.apply_patch_streaming_events", true);
    config.set("suppress_unstable_features_warning", true);
    if grants.web_search {
        add_web_search(&situation.config["tools"]["web"]["search"], config);
    }
    if !grants.image_generation {
        config.set("features.image_generation", false);
    }
    if !situation.codex()["codexPlugins"].is_null() {
        config.set("features.apps", false);
    }
    if situation.model.name == "gpt-5.4-nano" {
        config.set("features.multi_agent", false);
    }
}

fn add_web_search(search: &Value, config: &mut ConfigTable) {
    let native = &search["openaiCodex"];
    if search["enabled"] == false || text(&search["provider"]).is_some() || native["enabled"] == false {
        return;
    }
    config.set("web_search", if native["mode"] == "live" { "live" } else { "cached" });
    let mut domains = Vec::new();
    for domain in native["allowedDomains"].as_array().into_iter().flatten().filter_map(text) {
        if !domains.contains(&domain) {
            domains.push(domain);
        }
    }
    let options = [
        ("allowed_domains", &json!(domains)),
        ("context_size", &native["contextSize"]),
        ("location", &native["userLocation"]),
    ];
    for (option, value) in options.into_iter().filter(|(_, value)| is_set(value)) {
        config.set_at(&["tools", "web_search", option], value.clone());
    }
}
