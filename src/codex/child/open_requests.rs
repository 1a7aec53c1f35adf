//! Puts the child's requests to the caller, where they may go there at all.

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;

use super::turn_report::TurnReport;
use crate::codex::connection::ServerRequest;
use crate::side::{ActivityKind, Decision, Question, RequestKind, excerpt};

pub struct OpenRequests {
    forwards: bool,
    /// Nobody can tell which of a Gateway's tools only read, so a child that may not write gets none.
    may_write: bool,
    count: usize,
    undecided: FuturesUnordered<BoxFuture<'static, (usize, Option<Decision>)>>,
}

impl OpenRequests {
    pub fn new(question: &Question, has_tools: bool) -> Self {
        let may_write = has_tools && !question.read_only;
        Self { forwards: question.forward_requests, may_write, count: 0, undecided: FuturesUnordered::new() }
    }

    /// Returns `request` under the key that its decision will have, or drops it, which refuses it.
    pub fn pass_on(&mut self, request: ServerRequest, report: &mut TurnReport) -> Option<(usize, ServerRequest)> {
        let (kind, summary) = (request.kind()?, request.summary(&report.edits));
        if !self.forwards || !self.may_write && kind != RequestKind::TokenRefresh {
            if kind == RequestKind::Approval {
                report.reporter.activity(ActivityKind::Notice, format!("Declined: {}", excerpt(&summary, 400)));
            }
            return None;
        }
        let decided = report.reporter.request(kind, summary, request.method.clone(), request.params.clone());
        self.count += 1;
        let key = self.count;
        self.undecided.push(Box::pin(async move { (key, decided.await.ok()) }));
        Some((key, request))
    }

    /// Waits until the caller has decided a request. `None` at once if none is open.
    pub async fn next_decision(&mut self) -> Option<(usize, Option<Decision>)> {
        self.undecided.next().await
    }
}
