//! Requests from Codex, each of which gets exactly one answer.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::side::{Decision, RequestKind};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const ELICITATION: &str = "mcpServer/elicitation/request";
const USER_INPUT: &str = "item/tool/requestUserInput";
const TOOL_CALL: &str = "item/tool/call";
pub const TOKEN_REFRESH: &str = "account/chatgptAuthTokens/refresh";

/// Answers itself when it is dropped: with "no", unless it was decided otherwise.
#[derive(Debug)]
pub struct ServerRequest {
    id: Value,
    pub method: String,
    pub params: Value,
    result: Option<Value>,
    outgoing: mpsc::UnboundedSender<String>,
}

impl ServerRequest {
    pub fn new(id: Value, method: &str, params: Value, outgoing: mpsc::UnboundedSender<String>) -> Self {
        Self { id, method: method.to_owned(), params, result: None, outgoing }
    }

    /// `None` for what a side question never passes on: forms and questions for the user.
    pub fn kind(&self) -> Option<RequestKind> {
        match self.method.as_str() {
            COMMAND | FILE_CHANGE | PERMISSIONS => Some(RequestKind::Approval),
            ELICITATION if is_about_mcp_tool(&self.params) => Some(RequestKind::Approval),
            TOOL_CALL => Some(RequestKind::ToolCall),
            TOKEN_REFRESH => Some(RequestKind::TokenRefresh),
            _ => None,
        }
    }

    /// All that a person needs to decide. A file change names only its item, so `edits` has the paths by item id.
    pub fn summary(&self, edits: &HashMap<String, String>) -> String {
        let text = |field: &str| self.params[field].as_str();
        let action = match self.method.as_str() {
            COMMAND => text("command").map(|command| format!("Run {command}")),
            FILE_CHANGE => text("itemId").and_then(|item| edits.get(item)).cloned(),
            PERMISSIONS => Some(format!("Have more rights: {}", self.params["permissions"])),
            ELICITATION => text("message").map(str::to_owned),
            TOOL_CALL => text("tool").map(|tool| format!("Call {tool}")),
            _ => return "Refresh the ChatGPT token".into(),
        };
        let details = [
            ("Folder", "/cwd"),
            ("Host", "/networkApprovalContext/host"),
            ("More rights", "/additionalPermissions"),
            ("Write under", "/grantRoot"),
            ("Arguments", "/_meta/tool_params"),
            ("Reason", "/reason"),
        ];
        let details = details.into_iter().filter_map(|(label, place)| match self.params.pointer(place)? {
            Value::Null => None,
            Value::String(text) => Some(format!("{label}: {text}")),
            other => Some(format!("{label}: {other}")),
        });
        action.into_iter().chain(details).collect::<Vec<_>>().join("\n")
    }

    pub fn decide(mut self, decision: Decision) {
        self.result = match decision {
            Decision::Approve => self.approval(),
            Decision::Respond(result) => Some(result),
        };
    }

    fn approval(&self) -> Option<Value> {
        match self.method.as_str() {
            COMMAND | FILE_CHANGE => Some(json!({ "decision": "accept" })),
            PERMISSIONS => Some(json!({ "permissions": self.params["permissions"], "scope": "turn" })),
            ELICITATION => Some(json!({ "action": "accept", "content": {} })),
            _ => None,
        }
    }

    fn refusal(&self) -> Option<Value> {
        match self.method.as_str() {
            COMMAND | FILE_CHANGE => Some(json!({ "decision": "decline" })),
            PERMISSIONS => Some(json!({ "permissions": {}, "scope": "turn" })),
            ELICITATION => Some(json!({ "action": "decline" })),
            USER_INPUT => Some(json!({ "answers": {} })),
            TOOL_CALL => Some(json!({
                "success": false,
                "contentItems": [{ "type": "inputText", "text": "This tool is not available in a side chat." }],
            })),
            _ => None,
        }
    }
}

/// Whether an elicitation with these `params` asks to approve a tool's call. Any other is a form.
pub fn is_about_mcp_tool(params: &Value) -> bool {
    params["_meta"]["codex_approval_kind"] == "mcp_tool_call"
}

impl Drop for ServerRequest {
    fn drop(&mut self) {
        let answer = match self.result.take().or_else(|| self.refusal()) {
            Some(result) => json!({ "id": self.id, "result": result }),
            None => {
                json!({ "id": self.id, "error": { "code": -32601, "message": "Nobody serves this in a side chat." } })
            }
        };
        self.outgoing.send(answer.to_string()).ok();
    }
}
