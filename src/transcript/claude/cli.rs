//! One run of the Claude Code CLI, which speaks JSON Lines on its pipes.

use std::env;
use std::path::Path;
use std::pin::Pin;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command};

use super::launch::Launch;
use super::output::{Output, is_last};
use crate::lines::{self, Line};
use crate::process::Process;
use crate::side::boundary::{Message, Role, quote};
use crate::side::{Error, Reporter, Result, excerpt, limits, parse_json};
use crate::transcript::anthropic::content;
use crate::transcript::keys::without_keys;

const EXIT_GRACE: Duration = Duration::from_secs(1);
const REMEDY: &str =
    "Install or update it with `npm install -g @anthropic-ai/claude-code`, or name it with BTW_CLAUDE.";

/// Dropping it ends the CLI's whole process group, and then removes its temporary files.
pub(super) struct Cli {
    name: String,
    process: Process,
    stdin: ChildStdin,
    lines: Pin<Box<dyn Stream<Item = Line> + Send>>,
    scratch: TempDir,
}

impl Cli {
    pub fn start(launch: &Launch) -> Result<Self> {
        let no_scratch = |error| Error::unavailable(format!("No temporary folder: {error}. Check TMPDIR."));
        let scratch = tempfile::tempdir().map_err(no_scratch)?;
        let mut command = program();
        let name = command.as_std().get_program().display().to_string();
        launch.prepare(&mut command, scratch.path()).map_err(no_scratch)?;
        let (process, stdin, stdout) = Process::spawn(command)
            .map_err(|error| Error::unavailable(format!("`{name}` cannot be run: {error}. {REMEDY}")))?;
        Ok(Self { name, process, stdin, lines: Box::pin(lines::read(stdout, limits::LINE)), scratch })
    }

    /// The settings that really apply, from every source, or null if the CLI does not tell. This calls no model.
    pub async fn settings(&mut self) -> Result<Value> {
        let request = json!({ "type": "control_request", "request_id": "1", "request": { "subtype": "get_settings" } });
        // A program that has ended already may have said why.
        self.stdin.write_all(format!("{request}\n").as_bytes()).await.ok();
        while let Some(Line::Whole(line)) = self.lines.next().await {
            let line: Value = parse_json(&line).unwrap_or_default();
            if line["type"] == "control_response" {
                return Ok(line["response"]["response"].clone());
            }
            // It refuses the conversation, as it does one of another account.
            if is_last(&line) {
                let words = line["errors"][0].as_str().or(line["result"].as_str()).unwrap_or("it gave no reason");
                let words = excerpt(&without_keys(words, None), 600);
                return Err(Error::unavailable(format!("Claude Code cannot open this conversation: {words}")));
            }
        }
        Ok(Value::Null)
    }

    pub async fn ask(self, messages: &[Message<'_>], reporter: &mut Reporter) -> Result<()> {
        let Self { name, scratch: _scratch, process, mut stdin, mut lines } = self;
        let content = content(&one_prompt(messages), messages.iter().flat_map(|message| message.images));
        let input = format!("{}\n", json!({ "type": "user", "message": { "role": "user", "content": content } }));
        let write = async move {
            // A program that stops reading says why on its other pipes.
            stdin.write_all(input.as_bytes()).await.ok();
            drop(stdin);
            std::future::pending().await
        };
        let read = async {
            let mut output = Output::default();
            while let Some(line) = lines.next().await {
                let Line::Whole(line) = line else {
                    return Err(limits::exceeded(&format!("A message from `{name}`"), limits::LINE, "Ask for less."));
                };
                if output.report(&parse_json(&line).unwrap_or_default(), reporter)?.is_break() {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let finished = tokio::select! { finished = read => finished, never = write => never };
        let exit = process.finish(EXIT_GRACE).await;
        if finished? {
            return Ok(());
        }
        let last_words = excerpt(&without_keys(&exit.stderr, None), 600);
        Err(Error::unavailable(format!("`{name}` ended without a result: {last_words}. {REMEDY}")))
    }

    /// Lets the CLI go without a question, so that it tidies up after itself.
    pub async fn dismiss(self) {
        drop(self.stdin);
        self.process.finish(EXIT_GRACE).await;
    }
}

fn program() -> Command {
    let named = env::var_os("BTW_CLAUDE").filter(|path| !path.is_empty()).unwrap_or("claude".into());
    // It runs in another folder, where a relative path would lead nowhere.
    let is_path = Path::new(&named).components().count() > 1;
    Command::new(std::path::absolute(&named).ok().filter(|_| is_path).unwrap_or(named.into()))
}

/// The CLI takes one message, so the earlier side answers are quoted in it. It never begins with the user's words,
/// which the CLI might take for a command of its own.
fn one_prompt(messages: &[Message]) -> String {
    let parts = messages.iter().map(|message| match message.role {
        Role::User => message.text.to_string(),
        Role::Assistant => format!("You answered: {}", quote(&message.text)),
    });
    parts.collect::<Vec<_>>().join("\n\n")
}
