//! The caller's end of a question.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Error, Event, Question, Reporter, Result};

/// The events of one question, ending in exactly one [`Event::Result`]. Dropping it cancels the question.
///
/// Events wait here until they are read, so a slow reader holds up nothing else.
#[derive(Debug)]
#[must_use = "dropping an answer cancels its question"]
pub struct Answer {
    pub(super) run_id: String,
    pub(super) events: mpsc::UnboundedReceiver<Event>,
    pub(super) cancel: CancellationToken,
}

impl Answer {
    /// The answer to a question that failed before it could be asked, for front ends that report all failures alike.
    pub fn failed(question: &Question, error: Error) -> Self {
        let (reporter, answer) = Reporter::new(question, CancellationToken::new());
        reporter.finish(Err(error));
        answer
    }

    /// The `runId` that every event of this question carries.
    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    /// The next event, or `None` after the result. Safe to use in `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Stops the question. Its result still arrives, as `cancelled` unless it had already ended.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// A token that does as [`cancel`](Self::cancel), for another task to hold.
    pub fn cancellation(&self) -> CancellationToken {
        self.cancel.clone()
    }

    /// Waits for the whole answer, declining every request on the way.
    pub async fn text(mut self) -> Result<String> {
        while let Some(event) = self.next().await {
            if let Event::Result(outcome) = event {
                return outcome.error.map_or(Ok(outcome.text), Err);
            }
        }
        Err(Error::unavailable("The result was already read."))
    }
}

impl Stream for Answer {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context)
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.cancel();
    }
}
