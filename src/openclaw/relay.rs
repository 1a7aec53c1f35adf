//! The hooks by which Codex shows each call of its own tools to the guards of OpenClaw's other plugins.

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::codex::ConfigTable;

/// The commands that OpenClaw's relay wants run for one question.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Relay {
    before: Option<String>,
    after: Option<String>,
    timeout_seconds: u64,
}

impl Relay {
    pub fn add_hooks(self, config: &mut ConfigTable) {
        config.set("features.hooks", true);
        let events = [("PreToolUse", "pre_tool_use", self.before), ("PostToolUse", "post_tool_use", self.after)];
        for (table, event, command) in events.into_iter().filter(|(_, _, command)| command.is_some()) {
            // Codex runs a hook only if it is trusted by the hash of this JSON, whose keys are in alphabetical order.
            let hooks =
                json!([{ "async": false, "command": command, "timeout": self.timeout_seconds, "type": "command" }]);
            let hash = Sha256::digest(json!({ "event_name": event, "hooks": hooks }).to_string());
            let trust = json!({ "enabled": true, "trusted_hash": format!("sha256:{hash:x}") });
            config.set_at(&["hooks", table], json!([{ "hooks": hooks }]));
            config.set_at(&["hooks", "state", &format!("/<session-flags>/config.toml:{event}:0:0")], trust);
        }
    }
}
