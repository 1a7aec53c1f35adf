//! What only the OpenClaw plugin's rules need to know of Codex.

use std::path::Path;

use serde_json::Value;

use super::Codex;
use super::connection::is_about_mcp_tool;
use super::parent::{read_thread, settled_record};
use super::protocol::{ConfigTable, ReadConfig, Tool, merge_layers};
use super::rollout::Depth;
use super::rollout::sandbox::Sandbox;
use crate::side::Result;

/// A request to approve the call of an MCP tool.
pub struct McpApproval<'a> {
    pub server: &'a str,
    /// The names of all that the request carries, its metadata included.
    pub fields: Vec<&'a String>,
}

impl<'a> McpApproval<'a> {
    /// `None` if `params` are those of another request.
    pub fn read(params: &'a Value) -> Option<Self> {
        let server = params["serverName"].as_str().filter(|_| is_about_mcp_tool(params))?;
        let fields = params.as_object()?.keys().chain(params["_meta"].as_object()?.keys()).collect();
        Some(Self { server, fields })
    }
}

impl Codex {
    /// Adds the overrides that turn off every MCP server in Codex's own config. Each has to be named.
    pub async fn turn_off_mcp_servers(&self, cwd: &Path, overrides: &mut ConfigTable) -> Result<()> {
        let (client, _turn) = self.chore(None).await?;
        let layers = client.call(ReadConfig { cwd, include_layers: true }).await?.layers;
        for (name, _) in merge_layers(&layers, |_| true).entries("mcp_servers") {
            Tool::McpServer(name.clone()).turn_off(overrides);
        }
        Ok(())
    }

    /// Whether a thread has no sandbox, and asks for no approvals but those of MCP tools.
    pub async fn asks_only_about_mcp_tools(&self, thread: &str) -> Result<bool> {
        let (client, _turn) = self.chore(Some(thread)).await?;
        let thread = read_thread(&client, &thread.into()).await?;
        let Some(settings) = settled_record(&client, &thread, Depth::Glance).await?.settings else { return Ok(false) };
        let kinds = settings.approval_policy["granular"].as_object().into_iter().flatten();
        let asked: Vec<_> = kinds.filter(|(_, asks)| *asks != false).map(|(kind, _)| kind).collect();
        Ok(asked == ["mcp_elicitations"] && settings.sandbox() == Some(Sandbox::Disabled))
    }
}
