//! One connection's questions. Each connection has its own, so no caller can see or stop another's.

use std::collections::HashMap;
use std::sync::Arc;

use jsonrpsee::PendingSubscriptionSink;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::messages::{invalid_params, notify};
use crate::{Answer, Btw, Event, Question, Request};

pub(super) struct Caller {
    pub btw: Btw,
    /// Cancelled when the caller has stopped talking, though it may still be listening.
    pub gone: CancellationToken,
    runs: Mutex<HashMap<String, Run>>,
}

struct Run {
    cancel: CancellationToken,
    requests: HashMap<u64, Request>,
}

impl Caller {
    pub fn new(btw: Btw) -> Arc<Self> {
        Arc::new(Self { btw, gone: CancellationToken::new(), runs: Mutex::default() })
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

    async fn relay(self: Arc<Self>, mut answer: Answer, subscription: PendingSubscriptionSink) {
        if let Ok(sink) = subscription.accept().await {
            while let Some(event) = tokio::select! { event = answer.next() => event, () = sink.closed() => None } {
                let sent = notify(&sink, &event);
                match event {
                    Event::Request(request) => self.hold(request),
                    Event::Result(outcome) => {
                        // The id is free by the time the caller hears of the result.
                        self.runs.lock().remove(&outcome.run_id);
                        return sent.await;
                    }
                    Event::Delta(_) | Event::Activity(_) => {}
                }
                sent.await;
            }
        }
        self.runs.lock().remove(answer.run_id());
    }

    fn hold(&self, request: Request) {
        if let Some(run) = self.runs.lock().get_mut(&request.run_id) {
            run.requests.insert(request.request_id, request);
        }
    }
}
