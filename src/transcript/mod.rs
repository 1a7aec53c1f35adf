//! The runtimes other than Codex. None of them runs a tool.

mod anthropic;
mod claude;
#[cfg(feature = "direct")]
mod direct;
mod keys;

pub use self::claude::ClaudeCode;
pub(crate) use self::claude::ask_fork as ask_claude_fork;
use crate::side::{Answerer, Effort, Error, Question, Reporter, Result, Transcript};

pub(crate) async fn ask(
    answerer: &Answerer,
    effort: Option<Effort>,
    transcript: &Transcript,
    question: &Question,
    reporter: &mut Reporter,
) -> Result<()> {
    let is_running = question.in_flight.as_ref().is_some_and(|turn| turn.prompt.is_some());
    if transcript.is_empty() && !is_running {
        return Err(Error::no_thread("This conversation's transcript has no messages yet"));
    }
    let messages = transcript.messages(None, question, reporter);
    match answerer {
        Answerer::Claude => claude::ask_afresh(effort, question, &messages, reporter).await,
        #[cfg(feature = "direct")]
        Answerer::Direct(model) => direct::run(model, effort, question, &messages, reporter).await,
        #[cfg(not(feature = "direct"))]
        Answerer::Direct(crate::side::Model { name, .. }) => {
            Err(Error::unavailable(format!("This build cannot call {name}. Turn on the feature `direct`.")))
        }
    }
}
