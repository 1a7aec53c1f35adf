//! The Claude Code CLI.

mod cli;
mod endpoint;
mod launch;
mod output;

use self::cli::Cli;
use self::launch::Launch;
use super::model::Effort;
use crate::side::boundary::Message;
use crate::side::{ActivityKind, Question, Reporter, Result};

/// One fresh run without tools.
pub(super) async fn run(
    effort: Option<Effort>,
    question: &Question,
    messages: &[Message<'_>],
    reporter: &mut Reporter,
) -> Result<()> {
    if effort == Some(Effort::None) {
        let notice = "Claude Code cannot turn off every model's thinking. Where it cannot, the effort is low.";
        reporter.activity(ActivityKind::Notice, notice.into());
    }
    let (model, base_url) = (question.model.as_deref(), question.base_url.as_deref());
    Cli::start(&Launch { model, effort, base_url, ..Launch::default() })?.ask(messages, reporter).await
}
