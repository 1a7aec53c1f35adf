//! What a rollout shows of the parent's tools, and the overrides that keep a child from gaining others.
//!
//! Codex does not record a thread's config overrides, so an explicit fork would turn back on what they turned off.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codex::protocol::Overrides;

/// Names, each present or removed.
type Patch = BTreeMap<String, Option<IgnoredAny>>;

#[derive(Debug, Default, PartialEq)]
pub struct ToolEvidence {
    /// Whether a full world state was met. Without one, a missing name means nothing.
    complete: bool,
    /// Namespaces that the model can search for: MCP servers, apps, goals.
    deferred: Names,
    /// Tools declared in the history, as Codex does for its newest models.
    declared: Names,
    environments: Option<Names>,
    /// The description of the `exec` tool, which lists the tools behind it.
    behind_exec: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
struct Names(BTreeMap<String, bool>);

impl Names {
    fn take_older(&mut self, patch: Option<Patch>) {
        for (name, value) in patch.unwrap_or_default() {
            self.0.entry(name).or_insert(value.is_some());
        }
    }

    fn present(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, present)| **present).map(|(name, _)| name.as_str())
    }
}

impl ToolEvidence {
    /// Takes in a `world_state` record, newest first. One that is not `full` is a merge patch.
    pub fn take_world_state(&mut self, record: &RawValue) {
        #[derive(Deserialize)]
        struct WorldState {
            full: bool,
            state: State,
        }
        #[derive(Deserialize)]
        struct State {
            tools: Option<Patch>,
            top_level_tools: Option<Patch>,
            environments: Option<Environments>,
        }
        #[derive(Deserialize)]
        struct Environments {
            environments: Option<Patch>,
        }

        if !self.complete
            && let Ok(WorldState { full, state }) = serde_json::from_str(record.get())
        {
            self.complete = full;
            self.deferred.take_older(state.tools);
            self.declared.take_older(state.top_level_tools);
            if let Some(patch) = state.environments.and_then(|section| section.environments) {
                self.environments.get_or_insert_default().take_older(Some(patch));
            }
        }
    }

    /// Takes in an `additional_tools` item, newest first.
    pub fn take_declaration(&mut self, item: &RawValue) {
        fn exec_description(node: &Value) -> Option<&str> {
            if node["name"] == "exec" {
                return node["description"].as_str();
            }
            node["tools"].as_array()?.iter().find_map(exec_description)
        }

        if self.behind_exec.is_none() {
            let item = serde_json::from_str(item.get()).unwrap_or_default();
            self.behind_exec = exec_description(&item).map(str::to_owned);
        }
    }

    /// Whether the parent's commands run somewhere else than on Codex's own machine, or nowhere.
    pub fn lacks_local_environment(&self) -> bool {
        self.complete && self.environments.as_ref().is_some_and(|names| !names.present().any(|name| name == "local"))
    }

    /// Turns off what the parent was not offered. `mcp_servers` are those that the child would start.
    pub fn restrict<'a>(&self, mcp_servers: impl Iterator<Item = &'a String>, overrides: &mut Overrides) {
        if !self.complete {
            return;
        }
        if self.deferred.present().next().is_some() {
            for server in mcp_servers.filter(|server| !self.has_namespace(&format!("mcp__{server}"))) {
                overrides.set_in("mcp_servers", server, serde_json::json!({ "enabled": false }));
            }
            if !self.has_namespace("goals") {
                overrides.set("features.goals", false);
            }
            if !self.deferred.present().any(|name| name.starts_with("mcp__codex_apps")) {
                overrides.set("features.apps", false);
            }
        }
        if let Some(behind_exec) = &self.behind_exec {
            let nested = behind_exec.lines().filter_map(|line| line.strip_prefix("### `")?.split('`').next());
            let offered: Vec<_> = nested.chain(self.declared.present()).chain(self.deferred.present()).collect();
            let switches = [
                ("exec_command", "features.shell_tool", Value::from(false)),
                ("view_image", "features.view_image", false.into()),
                ("image_gen", "features.image_generation", false.into()),
                ("web", "web_search", "disabled".into()),
            ];
            for (tool, key, off) in switches {
                if !offered.iter().any(|name| name.trim_start_matches("functions.").starts_with(tool)) {
                    overrides.set(key, off);
                }
            }
        }
    }

    fn has_namespace(&self, wanted: &str) -> bool {
        // Codex turns punctuation in a server's name into underscores.
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.deferred.present().chain(self.declared.present()).any(|name| plain(name) == plain(wanted))
    }
}
