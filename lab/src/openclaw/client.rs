//! A client of the Gateway's WebSocket.

use serde_json::{Value, json};

use super::SESSION;
use crate::rpc::{Heard, Rpc};

pub struct Client(pub Rpc);

impl Client {
    pub(super) async fn try_call(&self, method: &str, params: Value) -> Value {
        let id = self.0.next_id();
        self.0.send(json!({ "type": "req", "id": id, "method": method, "params": params }));
        self.0.take(method, |message| message["id"] == id).await.message
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        let mut reply = self.try_call(method, params).await;
        assert_eq!(reply["ok"], true, "{method}: {reply}");
        reply["payload"].take()
    }

    /// Sends a chat message, and returns its run's id. `more` adds to the params.
    pub async fn send(&self, message: &str, more: Value) -> String {
        let run = format!("{}-{}", crate::model::clock(), self.0.next_id());
        let mut params = json!({ "sessionKey": SESSION, "message": message, "idempotencyKey": run });
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.call("chat.send", params).await;
        run
    }

    pub async fn event(&self, run: &str, name: &str) -> Heard {
        self.0.take(name, |message| message["event"] == name && message["payload"]["runId"] == run).await
    }

    /// Waits for a run to end.
    pub async fn finish(&self, run: &str) -> Value {
        let is_end = |message: &Value| {
            let is_last = ["final", "error", "aborted"].iter().any(|state| message["payload"]["state"] == *state);
            message["event"] == "chat" && message["payload"]["runId"] == run && is_last
        };
        self.0.take("the end of the run", is_end).await.message["payload"].take()
    }

    /// A message and its whole run.
    pub async fn turn(&self, message: &str) -> Value {
        self.finish(&self.send(message, json!({})).await).await
    }

    /// Answers the next approval that OpenClaw asks for, and returns what was asked.
    pub async fn decide(&self, decision: &str) -> Value {
        let mut asked = self.0.take("an approval", |message| message["event"] == "plugin.approval.requested").await;
        let mut approval = asked.message["payload"].take();
        self.call("plugin.approval.resolve", json!({ "id": approval["id"], "decision": decision })).await;
        approval["request"].take()
    }

    /// Sends a side question, and returns the payload of its result.
    pub async fn ask(&self, message: &str, more: Value) -> Value {
        let run = self.send(message, more).await;
        let mut result = self.event(&run, "chat.side_result").await;
        self.finish(&run).await;
        result.message["payload"].take()
    }
}
