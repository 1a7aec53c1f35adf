//! Turns the CLI's output into a question's events.

use std::ops::ControlFlow;

use serde_json::Value;

use crate::side::{ActivityKind, Error, Reporter, Result, limits};
use crate::transcript::anthropic::usage;
use crate::transcript::keys::without_keys;

/// After `max_tokens` the CLI has the model go on in a new message, and its result holds only the last of them.
#[derive(Default)]
pub(super) struct Output {
    /// The messages of the answer that ran into `max_tokens`.
    earlier: String,
    /// The text blocks of the message that is being written, as far as they are complete.
    blocks: String,
    message_id: String,
}

/// Whether `line` ends the run. A fork of a conversation with background tasks begins with an empty turn of its own.
pub(super) fn is_last(line: &Value) -> bool {
    line["type"] == "result" && !(line["origin"]["kind"] == "task-notification" && line["num_turns"] == 0)
}

impl Output {
    /// Reports one line, and breaks at the last.
    pub fn report(&mut self, line: &Value, reporter: &mut Reporter) -> Result<ControlFlow<()>> {
        let text = |place: &str| line.pointer(place).and_then(Value::as_str).unwrap_or_default();
        match (text("/type"), text("/subtype")) {
            ("stream_event", _) if text("/event/delta/stop_reason") == "max_tokens" => {
                self.earlier += &std::mem::take(&mut self.blocks);
            }
            ("stream_event", _) => reporter.append(text("/event/delta/text"))?,
            ("assistant", _) => self.message(&line["message"], reporter)?,
            ("system", "api_retry") => {
                self.blocks.clear();
                reporter.retry(text("/error"));
                reporter.append(&self.earlier)?;
            }
            ("system", "permission_denied") => {
                let refusal = format!("{} was refused: no tool runs in this side question.", text("/tool_name"));
                reporter.activity(ActivityKind::Notice, refusal);
            }
            ("result", _) if !is_last(line) => {}
            ("result", "success") if line["is_error"] != true => {
                reporter.spent(usage(&line["usage"]));
                let last = if self.blocks.ends_with(text("/result")) { &self.blocks } else { text("/result") };
                reporter.complete(&format!("{}{last}", self.earlier))?;
                return Ok(ControlFlow::Break(()));
            }
            ("result", _) if text("/result").starts_with("Not logged in") => {
                return Err(Error::unavailable(
                    "Claude Code is not logged in. Run `claude` and log in, then ask again.",
                ));
            }
            ("result", "error_max_turns") => return Err(Error::model("it called a tool, and this runtime has none")),
            ("result", _) => {
                return Err(Error::model(&without_keys(line["result"].as_str().unwrap_or(text("/errors/0")), None)));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    /// A message comes one complete block at a time, or whole if the CLI has given up streaming.
    fn message(&mut self, message: &Value, reporter: &mut Reporter) -> Result<()> {
        let id = message["id"].as_str().unwrap_or_default();
        if self.message_id != id {
            (self.message_id, self.blocks) = (id.to_owned(), String::new());
        }
        for block in message["content"].as_array().into_iter().flatten() {
            if block["type"] == "tool_use" {
                (self.earlier, self.blocks) = Default::default();
                reporter.demote_text();
            }
            self.blocks += block["text"].as_str().unwrap_or_default();
        }
        if message["stop_reason"] == "max_tokens" {
            self.earlier += &std::mem::take(&mut self.blocks);
        }
        limits::check("The answer", self.earlier.len() + self.blocks.len(), limits::ANSWER, "Ask for less.")
    }
}
