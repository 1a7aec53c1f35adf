//! The Claude Code CLI.

use std::env;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use tokio::process::Command;

use super::cli::Backend;
use super::keys::without_keys;
use crate::side::{Error, Question, Reporter, Result, Usage};

const STREAMING: [&str; 5] =
    ["--print", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages", "--verbose"];
const NO_TOOLS: [&str; 5] =
    ["--tools", "", "--disallowedTools=mcp__*", "--strict-mcp-config", "--permission-mode=default"];
const NO_TRACE: [&str; 5] =
    ["--safe-mode", "--setting-sources=user", "--disable-slash-commands", "--no-session-persistence", "--max-turns=1"];

pub(super) struct Claude;

impl Backend for Claude {
    fn remedy(&self) -> &'static str {
        "Install or update it with `npm install -g @anthropic-ai/claude-code`, or name it with BTW_CLAUDE."
    }

    fn command(&self, question: &Question) -> Command {
        let named = env::var_os("BTW_CLAUDE").filter(|path| !path.is_empty()).unwrap_or("claude".into());
        // It runs in another folder, where a relative path would lead nowhere.
        let is_path = named.as_encoded_bytes().contains(&b'/');
        let mut command = Command::new(std::path::absolute(&named).ok().filter(|_| is_path).unwrap_or(named.into()));
        command.args(STREAMING).args(NO_TOOLS).args(NO_TRACE);
        command.args(question.model.iter().map(|model| format!("--model={}", model.trim_start_matches("anthropic/"))));
        command.args(question.effort.iter().map(|effort| format!("--effort={effort}")));
        command.envs(question.base_url.iter().map(|url| ("ANTHROPIC_BASE_URL", url)));
        // Even without tools, the CLI would read every @path that the transcript mentions and send it to the model.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        command.env("CLAUDE_CODE_MAX_RETRIES", env::var_os("CLAUDE_CODE_MAX_RETRIES").unwrap_or("3".into()));
        command.env_remove("CLAUDECODE");
        command
    }

    fn input(&self, prompt: String, question: &Question) -> String {
        let images = question.images.iter().map(|image| {
            json!({
                "type": "image",
                "source": { "type": "base64", "media_type": image.media_type(), "data": image.base64() },
            })
        });
        let content: Vec<_> = images.chain([json!({ "type": "text", "text": prompt })]).collect();
        format!("{}\n", json!({ "type": "user", "message": { "role": "user", "content": content } }))
    }

    fn report(&self, line: &Value, reporter: &mut Reporter) -> Result<ControlFlow<()>> {
        let text = |place: &str| line.pointer(place).and_then(Value::as_str).unwrap_or_default();
        match (text("/type"), text("/subtype")) {
            ("stream_event", _) => reporter.append(text("/event/delta/text"))?,
            ("system", "api_retry") => reporter.retry(text("/error")),
            ("result", "success") if line["is_error"] != true => {
                let tokens = |kind: &str| line["usage"][kind].as_u64().unwrap_or_default();
                let cached = tokens("cache_read_input_tokens");
                let uncached = tokens("input_tokens").saturating_add(tokens("cache_creation_input_tokens"));
                let input_tokens = uncached.saturating_add(cached);
                reporter.spent(Usage {
                    input_tokens,
                    cached_input_tokens: cached,
                    output_tokens: tokens("output_tokens"),
                });
                reporter.complete(text("/result"))?;
                return Ok(ControlFlow::Break(()));
            }
            ("result", _) if text("/result").starts_with("Not logged in") => {
                return Err(Error::unavailable(
                    "Claude Code is not logged in. Run `claude` and log in, then ask again.",
                ));
            }
            ("result", "error_max_turns") => return Err(Error::model("it called a tool, and this runtime has none")),
            ("result", _) => {
                return Err(Error::model(&without_keys(line["result"].as_str().unwrap_or(text("/errors/0")))));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }
}
