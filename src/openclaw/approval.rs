//! The approvals that OpenClaw grants by itself.
//!
//! With `codexPlugins` or `computerUse`, it has even a thread with full access ask about MCP tools, so that it sees the
//! calls of apps and of the desktop. It grants all the others unasked.

use serde::Deserialize;
use serde_json::Value;

use super::situation::{Situation, text};
use crate::codex::McpApproval;
use crate::{Btw, Result};

/// A field whose name has one of these words ties a request to an app or a plugin, which have rules of their own.
const OWNER_WORDS: [&str; 7] = ["app_id", "appid", "connector", "plugin", "marketplace", "config_key", "configkey"];

/// A request of the child's.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Approval {
    pub situation: Situation,
    /// The parent.
    pub thread_id: String,
    pub params: Value,
}

impl Approval {
    pub async fn is_granted_unasked(&self, btw: &Btw) -> Result<bool> {
        Ok(self.is_for_plain_mcp_tool() && btw.codex().asks_only_about_mcp_tools(&self.thread_id).await?)
    }

    pub(super) fn is_for_plain_mcp_tool(&self) -> bool {
        let Some(McpApproval { server, fields }) = McpApproval::read(&self.params) else { return false };
        let desktop = text(&self.situation.codex()["computerUse"]["mcpServerName"])
            .or(text(&self.situation.variables["OPENCLAW_CODEX_COMPUTER_USE_MCP_SERVER_NAME"]))
            .unwrap_or("computer-use");
        let names_owner = |field: &&String| OWNER_WORDS.iter().any(|word| field.to_lowercase().contains(word));
        server != desktop && !fields.iter().any(names_owner)
    }
}
