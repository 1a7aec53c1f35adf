//! A conversation's settings, as OpenClaw's own resolvers gave them to the plugin.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// The settings stay JSON, since one that btw does not know has to be noticed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Situation {
    /// OpenClaw's whole config.
    pub config: Value,
    /// The Gateway's `OPENCLAW_CODEX_*` variables, which stand in for settings of the Codex plugin that are missing.
    pub variables: Value,
    /// The agent's own config.
    pub agent: Value,
    /// The conversation's session entry.
    pub session: Value,
    pub model: Model,
    pub workspace_dir: PathBuf,
}

#[derive(Deserialize)]
pub struct Model {
    #[serde(rename = "model")]
    pub name: String,
}

/// Which of Codex's own tools OpenClaw's policy leaves the child.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grants {
    /// Codex's shell, patches, MCP servers and sub-agents, which come all together or not at all.
    pub native: bool,
    pub web_search: bool,
    pub image_generation: bool,
}

impl Situation {
    /// The config of OpenClaw's Codex plugin.
    pub fn codex(&self) -> &Value {
        &self.config["plugins"]["entries"]["codex"]["config"]
    }

    pub fn app_server(&self) -> &Value {
        &self.codex()["appServer"]
    }
}

/// The entries of a section of settings. One that is missing has none.
pub fn entries(section: &Value) -> impl Iterator<Item = (&str, &Value)> {
    section.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// Whether anything is set in `value`. OpenClaw fills its config with empty defaults.
pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(is_set),
        Value::Object(fields) => fields.values().any(is_set),
        Value::Bool(_) | Value::Number(_) => true,
    }
}

pub fn text(value: &Value) -> Option<&str> {
    non_blank(value.as_str()?)
}

/// Text as OpenClaw reads it, in its config and its environment: trimmed, and missing if it is blank.
pub fn non_blank(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}
