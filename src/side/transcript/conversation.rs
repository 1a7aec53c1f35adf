//! Hands each record to the reader of its format.

use serde_json::Value;

use super::claude_code::ClaudeCode;
use super::gemini_cli::{self, GeminiCli};
use super::json::first_text;
use super::messages::{self, Problem};
use super::snapshot::{Builder, Snapshot};

#[derive(Default)]
pub(super) struct Conversation {
    snapshot: Builder,
    claude_code: ClaudeCode,
    gemini_cli: GeminiCli,
    is_from_agent: bool,
    has_message: bool,
}

impl Conversation {
    /// Takes in one record, or says what is wrong with it.
    pub fn take(&mut self, record: &Value) -> Result<(), Problem> {
        let (kind, has) = (first_text(record, &["type"]), |key: &str| record.get(key).is_some());
        // OpenClaw's files begin with `session`, and older ones of Claude Code with the other two.
        self.is_from_agent |= has("sessionId") || matches!(kind, "session" | "summary" | "file-history-snapshot");
        if !self.claude_code.belongs(record) {
            return Ok(());
        }
        if has("role") {
            self.has_message = true;
            messages::message(record, &mut self.snapshot)
        } else if gemini_cli::wrote(record) {
            self.is_from_agent = true;
            self.gemini_cli.take(record, &mut self.snapshot);
            Ok(())
        } else if has("uuid") || matches!(kind, "user" | "assistant" | "attachment" | "queue-operation") {
            self.claude_code.take(record, &mut self.snapshot)
        } else if kind == "message" {
            messages::message(&record["message"], &mut self.snapshot)
        } else if kind.is_empty() {
            Err(messages::NO_ROLE)
        } else {
            // An item of the Responses API, or a record that only its own program needs.
            messages::tool_part(record, &mut self.snapshot);
            Ok(())
        }
    }

    /// Whether this is a file that Claude Code, Gemini CLI or OpenClaw keeps.
    pub fn is_from_agent(&self) -> bool {
        self.is_from_agent
    }

    /// Whether any record so far was in a known format.
    pub fn is_understood(&self) -> bool {
        self.is_from_agent || self.has_message
    }

    pub fn finish(mut self, skipped: Option<String>) -> Snapshot {
        self.claude_code.finish(&mut self.snapshot);
        self.snapshot.finish(skipped)
    }
}
