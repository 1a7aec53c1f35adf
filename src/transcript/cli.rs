//! One fresh run of an agent's CLI. To add a CLI, implement [`Backend`] and add it to [`Runtime`](crate::Runtime).

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::keys::without_keys;
use crate::lines::{self, Line};
use crate::process::Process;
use crate::side::boundary::{Message, Role, quote};
use crate::side::{Error, Question, Reporter, Result, excerpt, limits};

const EXIT_GRACE: Duration = Duration::from_secs(1);

/// A CLI that takes a prompt on stdin and writes JSON Lines.
pub(super) trait Backend: Sync {
    /// How to get the program, as a sentence.
    fn remedy(&self) -> &'static str;
    /// The program, with tools, resuming and persistence turned off.
    fn command(&self, question: &Question) -> Command;
    /// What to write to its stdin.
    fn input(&self, prompt: String, question: &Question) -> String;
    /// Reports one line of its output, and breaks at the last.
    fn report(&self, line: &Value, reporter: &mut Reporter) -> Result<ControlFlow<()>>;
}

/// Leaving this function in any way ends the program's whole process group.
pub(super) async fn run(
    backend: &impl Backend,
    question: &Question,
    messages: &[Message<'_>],
    reporter: &mut Reporter,
) -> Result<()> {
    let mut command = backend.command(question);
    let name = command.as_std().get_program().display().to_string();
    let broken = |what: String| Error::unavailable(format!("`{name}` {what}. {}", backend.remedy()));
    // An empty folder, so that the program finds no project to read from or write to.
    let folder = tempfile::tempdir().map_err(|error| Error::unavailable(format!("No temporary folder: {error}.")))?;
    command.current_dir(&folder);
    let (process, mut stdin, stdout) =
        Process::spawn(command).map_err(|error| broken(format!("cannot be run: {error}")))?;

    let input = backend.input(one_prompt(messages), question);
    let write = async move {
        // A program that stops reading says why on its other pipes.
        stdin.write_all(input.as_bytes()).await.ok();
        drop(stdin);
        std::future::pending().await
    };
    let read = async {
        let mut lines = std::pin::pin!(lines::read(stdout, limits::LINE));
        while let Some(line) = lines.next().await {
            let Line::Whole(line) = line else {
                return Err(limits::exceeded(&format!("A message from `{name}`"), limits::LINE, "Ask for less."));
            };
            if backend.report(&serde_json::from_slice(&line).unwrap_or_default(), reporter)?.is_break() {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let finished = tokio::select! { finished = read => finished, never = write => never };
    let exit = process.finish(EXIT_GRACE).await;
    if finished? {
        Ok(())
    } else {
        Err(broken(format!("ended without a result: {}", excerpt(&without_keys(&exit.stderr), 600))))
    }
}

/// A CLI takes one message, so the earlier side answers are quoted in it. It never begins with the user's words, which
/// the CLI might take for a command of its own.
fn one_prompt(messages: &[Message]) -> String {
    let parts = messages.iter().map(|message| match message.role {
        Role::User => message.text.to_string(),
        Role::Assistant => format!("You answered: {}", quote(&message.text)),
    });
    parts.collect::<Vec<_>>().join("\n\n")
}
