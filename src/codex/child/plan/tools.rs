//! The overrides that give a child no tool that its parent may lack, and that bind those it has.

use serde_json::{Value, json};

use crate::codex::connection::version;
use crate::codex::parent::Parent;
use crate::codex::protocol::{ConfigTable, Tool};

/// Turns off what the parent lacks or may lack, and returns the latter.
pub fn keep_only_proven(parent: &Parent, overrides: &mut ConfigTable) -> Vec<Tool> {
    let config = parent.launch.server_config.under(overrides);
    let mut unproven = Vec::new();
    for tool in Tool::allowed_by(&config) {
        match has(parent, &tool, &config) {
            Some(true) => {}
            Some(false) => tool.turn_off(overrides),
            None => {
                tool.turn_off(overrides);
                unproven.push(tool);
            }
        }
    }
    // A server that cannot run twice must not keep the question from being answered.
    for (name, _) in config.entries("mcp_servers").filter(|(_, server)| server["required"] == true) {
        overrides.set_at(&["mcp_servers", name, "required"], false);
    }
    hide_variables(&parent.foreign_variables, &config, overrides);
    unproven
}

/// Whether the parent has `tool`, which `config` allows. `None` if nothing proves it either way.
fn has(parent: &Parent, tool: &Tool, config: &ConfigTable) -> Option<bool> {
    let (launch, recorded) = (&parent.launch, &parent.recorded);
    let shown = match (tool, recorded.settings.as_ref().and_then(|settings| settings.multi_agent_version.as_deref())) {
        (Tool::SubAgents, Some(version)) => Some(version != "disabled"),
        _ => recorded.tools.shows(tool),
    };
    let is_proven = launch.is_known || tool.is_feature() && parent.thread.is_loaded();
    match tool {
        // The hooks of a plugin that only an override brings cannot be listed on an older Codex, nor silenced.
        Tool::Plugins if parent.server_version < version::MODERN && !launch.overrides.get("plugins").is_null() => None,
        Tool::Plugins if !has_plugins(parent, config) => Some(true),
        // The record has these under names of the provider's, so their absence there counts for less.
        Tool::ImageGeneration | Tool::Apps if is_proven => Some(true),
        _ if shown == Some(false) => shown,
        // Goals reach nothing outside the child.
        Tool::Goals => Some(true),
        _ if launch.disputed.contains(tool) => None,
        _ => shown.or(is_proven.then_some(true)),
    }
}

fn has_plugins(parent: &Parent, config: &ConfigTable) -> bool {
    let is_configured = config.entries("plugins").any(|(_, plugin)| plugin["enabled"] != false);
    is_configured || parent.recorded.tools.shows(&Tool::Plugins) == Some(true)
}

pub fn notice(unproven: &[Tool]) -> Option<String> {
    let names: Vec<_> = unproven.iter().map(Tool::to_string).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Answering without what the thread may not have: {}. To keep them, name the options that its Codex was \
             started with: --profile NAME or --no-profile, and -c KEY=VALUE (in the API, `profile` and `config`).",
            names.join(", "),
        )
    })
}

/// A child's commands inherit the environment of the server that runs them, which is not the parent's.
fn hide_variables(names: &[String], config: &ConfigTable, overrides: &mut ConfigTable) {
    let policy = config.get("shell_environment_policy");
    // Codex has two spellings, which cannot be mixed.
    if policy["filters"].is_object() {
        names.iter().for_each(|name| overrides.set_at(&["shell_environment_policy", "filters", name], "exclude"));
    } else if !names.is_empty() {
        let excluded = policy["exclude"].as_array().into_iter().flatten().cloned();
        let excluded: Value = excluded.chain(names.iter().map(|name| json!(name))).collect();
        overrides.set("shell_environment_policy.exclude", excluded);
    }
}

/// Makes every MCP tool and app need an approval, which a read-only child never gets, unless it is marked as only
/// reading. This keeps the prefix, since the tools stay declared.
pub fn bind_to_reading(parent: &Parent, overrides: &mut ConfigTable) {
    const DEFAULT: &str = "default_tools_approval_mode";
    let config = parent.launch.server_config.under(overrides);
    let mut modes = vec![vec!["apps", "_default", DEFAULT]];
    modes.extend(config.entries("mcp_servers").map(|(server, _)| vec!["mcp_servers", server, DEFAULT]));
    // Each of these beats a default, if it is set.
    let mut exceptions = Vec::new();
    for table in ["mcp_servers", "apps"] {
        for (name, entry) in config.entries(table) {
            exceptions.push(vec![table, name, DEFAULT]);
            for (part, key) in [("tools", "approval_mode"), ("links", DEFAULT)] {
                let names = entry[part].as_object().into_iter().flat_map(|entries| entries.keys());
                exceptions.extend(names.map(|inner| vec![table, name, part, inner, key]));
            }
        }
    }
    modes.extend(exceptions.into_iter().filter(|mode| !config.get_at(mode).is_null()));
    // `prompt` asks for every tool, which is narrower still.
    for mode in modes.iter().filter(|mode| config.get_at(mode) != "prompt") {
        overrides.set_at(mode, "writes");
    }
    // A plugin's servers have no names in the config to bind them by.
    if has_plugins(parent, &config) {
        Tool::Plugins.turn_off(overrides);
    }
}

/// A shared server shows a sub-agent to all its clients, and asks them for its approvals. Taking the tools away would
/// cost the prefix, but a default model that does not exist only makes them fail.
pub fn forbid_sub_agents(overrides: &mut ConfigTable) {
    overrides.set("agents.default_subagent_model", "none: a side chat starts no sub-agents");
}

/// Codex declares three more tools whenever an MCP server is configured, even one that fails to start. So such a
/// server stands in for those that the child cannot have, like the one in Codex's terminal UI.
pub fn keep_prefix(parent: &Parent, overrides: &mut ConfigTable) {
    let has_server = |config| Tool::allowed_by(config).iter().any(|tool| matches!(tool, Tool::McpServer(_)));
    let (parents, childs) = (parent.launch.config(), parent.launch.server_config.under(overrides));
    let parent_has_one = parent.recorded.tools.shows_any_mcp_server() || parent.launch.is_known && has_server(&parents);
    if parent_has_one && !has_server(&childs) {
        overrides.set("mcp_servers.btw_stand_in.command", "/dev/null");
    }
}
