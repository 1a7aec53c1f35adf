//! What only the OpenClaw plugin's rules need to know of Codex.

use std::path::Path;

use super::Codex;
use super::parent::{read_thread, settled_record};
use super::protocol::{ConfigTable, ReadConfig, Tool};
use super::rollout::Depth;
use super::rollout::sandbox::Sandbox;
use crate::side::Result;

impl Codex {
    /// Adds the overrides that turn off every MCP server in Codex's own config. Each has to be named.
    pub async fn turn_off_mcp_servers(&self, cwd: &Path, overrides: &mut ConfigTable) -> Result<()> {
        let (client, _turn) = self.chore(None).await?;
        let layers = client.call(ReadConfig { cwd, include_layers: true }).await?.layers;
        let in_force = layers.iter().filter(|layer| layer.disabled_reason.is_none());
        for (name, _) in in_force.flat_map(|layer| layer.config.entries("mcp_servers")) {
            Tool::McpServer(name.clone()).turn_off(overrides);
        }
        Ok(())
    }

    /// Whether a thread has no sandbox, and asks for no approvals but those of MCP tools.
    pub async fn asks_only_about_mcp_tools(&self, thread: &str) -> Result<bool> {
        let (client, _turn) = self.chore(Some(thread)).await?;
        let thread = read_thread(&client, &thread.into()).await?;
        let Some(settings) = settled_record(&client, &thread, Depth::Whole).await?.settings else { return Ok(false) };
        let kinds = settings.approval_policy["granular"].as_object().into_iter().flatten();
        let asked: Vec<_> = kinds.filter(|(_, asks)| *asks != false).map(|(kind, _)| kind).collect();
        Ok(asked == ["mcp_elicitations"] && settings.sandbox() == Some(Sandbox::Disabled))
    }
}
