//! One connection's questions. Each connection has its own, so no caller can see or stop another's.

use std::collections::HashMap;
use std::sync::Arc;

use jsonrpsee::PendingSubscriptionSink;
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::messages::invalid_params;
use super::unread::{Share, Unread};
use crate::side::excerpt;
use crate::{Answer, Btw, Error, ErrorCode, Event, Outcome, Question, Request, limits};

/// Beyond this, a question of a caller that has stopped reading ends as `busy`.
pub(super) const UNREAD_BYTES: usize = 32 * limits::MIB;
const WATCHES: usize = 256;

pub(super) struct Caller {
    pub btw: Btw,
    /// Cancelled when the caller has stopped talking, though it may still be listening.
    pub gone: CancellationToken,
    pub watches: Semaphore,
    pub unread: Unread,
    runs: Mutex<HashMap<String, Run>>,
}

struct Run {
    cancel: CancellationToken,
    requests: HashMap<u64, Request>,
}

impl Caller {
    pub fn new(btw: Btw) -> Arc<Self> {
        Arc::new(Self {
            btw,
            gone: CancellationToken::new(),
            watches: Semaphore::new(WATCHES),
            unread: Unread::default(),
            runs: Mutex::default(),
        })
    }

    /// Registers the question before it returns, so that a `side.cancel` right behind it finds it.
    pub fn ask(self: Arc<Self>, question: Question, subscription: PendingSubscriptionSink) {
        let mut runs = self.runs.lock();
        if question.run_id.as_ref().is_some_and(|id| runs.contains_key(id)) {
            tokio::spawn(subscription.reject(invalid_params("that runId's question is still open")));
            return;
        }
        let answer = self.btw.ask(question);
        runs.insert(answer.run_id().to_owned(), Run { cancel: answer.cancellation(), requests: HashMap::new() });
        drop(runs);
        tokio::spawn(self.relay(answer, subscription));
    }

    pub fn cancel(&self, run_id: &str) -> bool {
        self.runs.lock().get(run_id).inspect(|run| run.cancel.cancel()).is_some()
    }

    pub fn respond(&self, run_id: &str, request_id: u64, result: Value) -> bool {
        let request = self.runs.lock().get_mut(run_id).and_then(|run| run.requests.remove(&request_id));
        match (request, result) {
            (None, _) => return false,
            (Some(request), Value::Bool(true)) => request.approve(),
            (Some(request), result @ Value::Object(_)) => request.respond(result),
            (Some(request), _) => request.decline(),
        }
        true
    }

    /// Cancels all questions. Their results are still sent.
    pub fn leave(&self) {
        self.gone.cancel();
        self.runs.lock().values().for_each(|run| run.cancel.cancel());
    }

    /// The answer is read as it comes, so that what waits for a caller who has stopped reading can be counted.
    async fn relay(self: Arc<Self>, answer: Answer, subscription: PendingSubscriptionSink) {
        let (backlog, mut to_send) = mpsc::unbounded_channel();
        let cancel = answer.cancellation();
        let send = async {
            if let Ok(sink) = subscription.accept().await {
                while let Some((message, _share)) =
                    tokio::select! { next = to_send.recv() => next, () = sink.closed() => None }
                {
                    sink.send(message).await.ok();
                }
            }
            to_send.close();
            cancel.cancel();
        };
        tokio::join!(self.collect(answer, backlog), send);
    }

    async fn collect(&self, mut answer: Answer, backlog: mpsc::UnboundedSender<(Box<RawValue>, Share)>) {
        let mut is_behind = false;
        while let Some(event) = answer.next().await {
            let Ok(mut message) = to_raw_value(&event) else { continue };
            is_behind |= self.unread.bytes() > UNREAD_BYTES;
            match event {
                Event::Result(outcome) => {
                    // The id is free by the time the caller hears of the result.
                    self.runs.lock().remove(&outcome.run_id);
                    if is_behind {
                        message = to_raw_value(&given_up(outcome)).unwrap_or(message);
                    }
                }
                _ if is_behind => {
                    answer.cancel();
                    continue;
                }
                Event::Request(request) => self.hold(request),
                Event::Delta(_) | Event::Activity(_) => {}
            }
            let share = self.unread.add(message.get().len());
            backlog.send((message, share)).ok();
        }
    }

    fn hold(&self, request: Request) {
        if let Some(run) = self.runs.lock().get_mut(&request.run_id) {
            run.requests.insert(request.request_id, request);
        }
    }
}

fn given_up(outcome: Outcome) -> Event {
    let error = Error::new(ErrorCode::Busy, "Too many events were waiting to be read. Read them, then ask again.");
    let (question, text) = (excerpt(&outcome.question, 200), error.message.clone());
    let messages = outcome.messages.map(|_| Vec::new());
    Event::Result(Outcome { question, text, is_error: true, error: Some(error), messages, ..outcome })
}
