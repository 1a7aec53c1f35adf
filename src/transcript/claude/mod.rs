//! Claude Code: a fresh run of its CLI on a transcript, or a fork of one of its conversations.

mod cli;
mod conversations;
mod endpoint;
mod fork;
mod home;
mod launch;
mod output;
mod parent;
mod record;

use self::cli::Cli;
pub use self::conversations::ClaudeCode;
pub(crate) use self::fork::ask as ask_fork;
use self::launch::Launch;
use crate::side::boundary::Message;
use crate::side::{Effort, Question, Reporter, Result};

/// One fresh run without tools.
pub(super) async fn ask_afresh(
    effort: Option<Effort>,
    question: &Question,
    messages: &[Message<'_>],
    reporter: &mut Reporter,
) -> Result<()> {
    Cli::start(&Launch::asked(effort, question, reporter))?.ask(messages, reporter).await
}
