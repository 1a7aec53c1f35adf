//! The approvals that OpenClaw grants by itself.
//!
//! With `codexPlugins` or `computerUse`, it has even a thread with full access ask about MCP tools, so that it sees the
//! calls of apps and of the desktop. It grants all the others unasked.

use serde::Deserialize;
use serde_json::Value;

use super::situation::{Situation, entries, text};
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
        let (params, meta) = (&self.params, &self.params["_meta"]);
        let from_environment = std::env::var("OPENCLAW_CODEX_COMPUTER_USE_MCP_SERVER_NAME").ok();
        let desktop = text(&self.situation.codex()["computerUse"]["mcpServerName"]).or(from_environment.as_deref());
        let names_owner = |(field, _): (&str, _)| OWNER_WORDS.iter().any(|word| field.to_lowercase().contains(word));
        meta["codex_approval_kind"] == "mcp_tool_call"
            && params["serverName"] != desktop.unwrap_or("computer-use").trim()
            && !entries(params).chain(entries(meta)).any(names_owner)
    }
}
