//! What a rollout shows of the parent's tools.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codex::protocol::Tool;

/// The MCP server behind which Codex puts apps.
const APPS: &str = "codex_apps";

/// Names, each present or removed.
type Patch = BTreeMap<String, Option<IgnoredAny>>;

#[derive(Debug, Clone, Default, PartialEq)]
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
    used: BTreeSet<Tool>,
    has_plugins: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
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
            plugins_instructions: Option<bool>,
        }
        #[derive(Deserialize)]
        struct Environments {
            environments: Option<Patch>,
        }

        if !self.complete
            && let Ok(WorldState { full, state }) = serde_json::from_str(record.get())
        {
            self.complete = full;
            self.has_plugins |= state.plugins_instructions == Some(true);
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

    /// Takes in an `item_completed` event.
    pub fn take_item(&mut self, event: &RawValue) {
        #[derive(Deserialize)]
        struct Event {
            item: Item,
        }
        #[derive(Deserialize)]
        struct Item {
            #[serde(rename = "type")]
            kind: String,
            source: Option<String>,
            server: Option<String>,
        }

        let Ok(Event { item }) = serde_json::from_str(event.get()) else { return };
        self.used.extend(match (item.kind.as_str(), item.server) {
            // The user's own `!` commands run also where the agent has no shell.
            ("CommandExecution", _) if item.source.as_deref() != Some("user_shell") => Some(Tool::Shell),
            ("WebSearch", _) => Some(Tool::WebSearch),
            ("ImageView", _) => Some(Tool::ViewImage),
            ("ImageGeneration", _) => Some(Tool::ImageGeneration),
            ("CollabAgentToolCall" | "SubAgentActivity", _) => Some(Tool::SubAgents),
            ("McpToolCall", Some(server)) if server == APPS => Some(Tool::Apps),
            ("McpToolCall", Some(server)) => Some(Tool::McpServer(server)),
            _ => None,
        });
    }

    /// Whether the parent has `tool`, if the rollout shows that either way.
    pub fn shows(&self, tool: &Tool) -> Option<bool> {
        self.declares(tool).or(self.used.contains(tool).then_some(true))
    }

    pub fn shows_any_mcp_server(&self) -> bool {
        self.namespaces().any(|name| name.starts_with("mcp__"))
    }

    fn declares(&self, tool: &Tool) -> Option<bool> {
        let lists_namespaces = self.complete && self.deferred.present().next().is_some();
        match tool {
            Tool::Shell => self.offers("exec_command"),
            Tool::WebSearch => self.offers("web"),
            Tool::ViewImage => self.offers("view_image"),
            Tool::ImageGeneration => self.offers("image_gen"),
            Tool::Plugins => self.has_plugins.then_some(true),
            Tool::SubAgents => None,
            _ if !lists_namespaces => None,
            Tool::Goals => Some(self.has_namespace("goals")),
            Tool::Apps => Some(self.namespaces().any(|name| name.starts_with(&format!("mcp__{APPS}")))),
            Tool::McpServer(server) => Some(self.has_namespace(&format!("mcp__{server}"))),
        }
    }

    /// Only the models that declare their tools in the history leave a whole list of them.
    fn offers(&self, name_start: &str) -> Option<bool> {
        let behind_exec = self.behind_exec.as_ref().filter(|_| self.complete)?;
        let nested = behind_exec.lines().filter_map(|line| line.strip_prefix("### `")?.split('`').next());
        let mut offered = nested.chain(self.namespaces());
        Some(offered.any(|name| name.trim_start_matches("functions.").starts_with(name_start)))
    }

    fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.deferred.present().chain(self.declared.present())
    }

    fn has_namespace(&self, wanted: &str) -> bool {
        // Codex turns punctuation in a server's name into underscores.
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.namespaces().any(|name| plain(name) == plain(wanted))
    }
}
