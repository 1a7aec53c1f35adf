//! The runtimes that have no threads. They get the conversation as a transcript, and run no tools.

mod claude;
mod cli;
#[cfg(feature = "direct")]
mod direct;
mod keys;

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
    if let Some(omissions) = transcript.omissions() {
        reporter.activity(ActivityKind::Notice, omissions);
    }
    let mut messages = vec![Message::new(Role::User, transcript.text())];
    messages.extend(boundary::preamble(question, None));
    messages.push(boundary::question(question));
    match runtime {
        Runtime::Claude => cli::run(&claude::Claude, question, &messages, reporter).await,
        #[cfg(feature = "direct")]
        Runtime::Direct => direct::run(question, &messages, reporter).await,
        #[cfg(not(feature = "direct"))]
        Runtime::Direct => Err(Error::unavailable("This build has no direct runtime. Turn on the feature `direct`.")),
    }
}
