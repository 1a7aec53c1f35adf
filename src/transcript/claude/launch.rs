//! How the CLI is started, so that it runs nothing and stores nothing.

use std::path::Path;
use std::{env, fs, io};

use serde_json::{Value, json};
use tokio::process::Command;

use super::endpoint::{BASE_URL, CLOUDS};
use crate::side::{ActivityKind, Effort, Question, Reporter};

const STREAMING: [&str; 5] =
    ["--print", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages", "--verbose"];
const NO_TRACE: [&str; 4] =
    ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--permission-mode=default"];
const NO_TOOLS: [&str; 5] = ["--tools", "", "--disallowedTools=mcp__*", "--disable-slash-commands", "--max-turns=1"];
/// The tools stay in the prompt, whose prefix they are part of. Each needs an approval, which nobody can give. A model
/// that tries one all the same gets a few more turns to answer.
const TOOLS_REFUSED: [&str; 2] = ["--permission-prompts=none", "--max-turns=4"];

#[derive(Clone, Copy, Default)]
pub(super) struct Launch<'a> {
    /// The conversation file to fork. Without one, the run is fresh and has no tools.
    pub fork: Option<&'a Path>,
    /// Without one, it runs in an empty folder.
    pub folder: Option<&'a Path>,
    /// Whose settings files it loads, if not only the user's.
    pub setting_sources: Option<&'a str>,
    pub model: Option<&'a str>,
    pub effort: Option<Effort>,
    pub base_url: Option<&'a str>,
}

impl<'a> Launch<'a> {
    /// A fresh run with what `question` asks for. The caller is told of an effort that may not be met.
    pub fn asked(effort: Option<Effort>, question: &'a Question, reporter: &Reporter) -> Self {
        if effort == Some(Effort::None) {
            let notice = "Claude Code cannot turn off every model's thinking. Where it cannot, the effort is low.";
            reporter.activity(ActivityKind::Notice, notice.into());
        }
        let model = question.model.as_deref().map(|model| model.strip_prefix("anthropic/").unwrap_or(model));
        Self { model, effort, base_url: question.base_url.as_deref(), ..Self::default() }
    }

    /// Sets up `command`, with its temporary files in the empty folder `scratch`.
    pub fn prepare(&self, command: &mut Command, scratch: &Path) -> io::Result<()> {
        command.args(STREAMING).args(NO_TRACE);
        match self.fork {
            Some(file) => command.args(TOOLS_REFUSED).args(["--fork-session", "--resume"]).arg(file),
            None => command.args(NO_TOOLS),
        };
        command.current_dir(self.folder.unwrap_or(scratch));
        command.arg(format!("--setting-sources={}", self.setting_sources.unwrap_or("user")));
        command.args(self.model.map(|model| format!("--model={model}")));
        if self.effort == Some(Effort::None) {
            command.arg("--thinking=disabled");
        }
        // In a file, because a base URL may hold a password.
        let settings = scratch.join("settings.json");
        fs::write(&settings, self.settings().to_string())?;
        command.arg("--settings").arg(settings);

        command.env("CLAUDE_CODE_TMPDIR", scratch);
        command.env("CLAUDE_CODE_MAX_RETRIES", env::var_os("CLAUDE_CODE_MAX_RETRIES").unwrap_or("3".into()));
        command.env_remove("CLAUDECODE");
        Ok(())
    }

    /// Variables are set here too, because those in the user's settings would beat the environment.
    fn settings(&self) -> Value {
        let mut variables = json!({
            // Even without tools, the CLI would read every @path in the prompt and send it to the model.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            // A fork must take over neither the parent's scheduled tasks nor its running turn.
            "CLAUDE_CODE_DISABLE_CRON": "1",
            "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "",
        });
        if let Some(effort) = self.effort {
            // It beats `--effort`.
            variables["CLAUDE_CODE_EFFORT_LEVEL"] = effort.at_least_low().name().into();
        }
        if let Some(url) = self.base_url {
            variables[BASE_URL] = url.into();
            for (_, switch) in CLOUDS {
                variables[switch] = "".into();
            }
        }
        // Safe mode alone leaves the Stop hook of a conversation's `/goal` on.
        json!({ "env": variables, "disableAllHooks": true, "permissions": { "ask": ["*"] } })
    }
}
