//! What the child asks of the caller.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

/// An approval, tool call or token refresh that waits for the caller. Dropping it says no.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[must_use = "dropping a request declines it"]
pub struct Request {
    /// The question that this belongs to.
    pub run_id: String,
    /// Names this request in `side.respond`.
    pub request_id: u64,
    /// What is asked.
    pub kind: RequestKind,
    /// The same, for people. It holds the whole command or every path.
    pub summary: String,
    /// The app-server method, for a caller that speaks Codex's protocol itself.
    pub method: String,
    /// That method's params, unchanged.
    pub params: Value,
    #[serde(skip)]
    pub(super) decision: oneshot::Sender<Decision>,
}

/// The kinds of [`Request`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestKind {
    /// May the child run this command, make this change, use this tool or have these rights?
    Approval,
    /// The child calls a tool that the Gateway gave to the parent.
    ToolCall,
    /// The ChatGPT token that the Gateway handed over has expired.
    TokenRefresh,
}

#[derive(Debug)]
pub(crate) enum Decision {
    Approve,
    Respond(Value),
}

impl Request {
    /// Grants an approval, this once. Other kinds need [`Request::respond`], and are declined by this.
    pub fn approve(self) {
        self.decide(Decision::Approve);
    }

    /// Says no. The child goes on without.
    pub fn decline(self) {}

    /// Answers with the result that Codex defines for [`Request::method`].
    pub fn respond(self, result: Value) {
        self.decide(Decision::Respond(result));
    }

    fn decide(self, decision: Decision) {
        // If the question has ended, Codex has had its refusal already.
        self.decision.send(decision).ok();
    }
}
