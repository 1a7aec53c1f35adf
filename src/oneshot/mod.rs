//! The runtimes that have no threads. They get the conversation as a transcript, and run no tools.

mod claude;
mod cli;
#[cfg(feature = "direct")]
mod direct;
mod formats;
mod snapshot;
mod transcript;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::transcript::{Transcript, TranscriptError};
use crate::side::boundary::{self, Message, Role};
use crate::side::{ActivityKind, Error, Question, Reporter, Result};

/// What answers a question about a [`Transcript`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Runtime {
    /// One fresh run of the Claude Code CLI
    Claude,
    /// One streaming call to a model provider
    Direct,
}

pub(crate) async fn ask(runtime: Runtime, question: &Question, reporter: &mut Reporter) -> Result<()> {
    let is_running = question.in_flight.as_ref().is_some_and(|turn| turn.prompt.is_some());
    let transcript = question.transcript.as_ref().filter(|transcript| !transcript.is_empty() || is_running);
    let transcript =
        transcript.ok_or_else(|| Error::no_thread("This conversation's transcript has no messages yet"))?;
    if let Some(omissions) = transcript.omissions() {
        reporter.activity(ActivityKind::Notice, omissions);
    }
    let mut messages = vec![Message::new(Role::User, transcript.text())];
    messages.extend(boundary::preamble(question));
    messages.push(boundary::question(question));
    match runtime {
        Runtime::Claude => cli::run(&claude::Claude, question, &messages, reporter).await,
        #[cfg(feature = "direct")]
        Runtime::Direct => direct::run(question, &messages, reporter).await,
        #[cfg(not(feature = "direct"))]
        Runtime::Direct => Err(Error::unavailable("This build has no direct runtime. Turn on the feature `direct`.")),
    }
}

/// A provider may quote a key that it refuses.
fn without_keys(report: &str) -> String {
    const VARIABLES: [&str; 6] = [
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
    ];
    let keys = VARIABLES.into_iter().filter_map(|name| std::env::var(name).ok());
    // Something shorter is a placeholder for a local server, and replacing it would garble the report.
    keys.filter(|key| key.trim().len() >= 6).fold(report.to_owned(), |report, key| report.replace(key.trim(), "[key]"))
}
