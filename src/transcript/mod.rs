//! The runtimes that have no threads. They get the conversation as a transcript, and run no tools.

mod anthropic;
mod claude;
#[cfg(feature = "direct")]
mod direct;
mod keys;
mod model;

use self::model::{Effort, Model};
use crate::side::boundary::{self, Message, Role};
use crate::side::{ActivityKind, Error, Question, Reporter, Result, Runtime, Transcript};

pub(crate) async fn ask(
    runtime: Runtime,
    transcript: &Transcript,
    question: &Question,
    reporter: &mut Reporter,
) -> Result<()> {
    let is_running = question.in_flight.as_ref().is_some_and(|turn| turn.prompt.is_some());
    if transcript.is_empty() && !is_running {
        return Err(Error::no_thread("This conversation's transcript has no messages yet"));
    }
    for omission in transcript.omissions() {
        reporter.activity(ActivityKind::Notice, omission.clone());
    }
    let mut messages = vec![Message::new(Role::User, transcript.text())];
    messages.extend(boundary::preamble(question, None));
    messages.push(boundary::question(question));
    let no_effort = || Error::unavailable("Use the effort none, minimal, low, medium, high, xhigh or max.");
    let effort = question.effort.as_deref().map(|effort| Effort::parse(effort).ok_or_else(no_effort)).transpose()?;
    match runtime {
        Runtime::Claude => claude::run(effort, question, &messages, reporter).await,
        #[cfg(feature = "direct")]
        Runtime::Direct => {
            direct::run(
                &Model::parse(question.model.as_deref().unwrap_or_default()),
                effort,
                question,
                &messages,
                reporter,
            )
            .await
        }
        #[cfg(not(feature = "direct"))]
        Runtime::Direct => Err(Error::unavailable("This build has no direct runtime. Turn on the feature `direct`.")),
    }
}
