//! A runtime's end of a question.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::error::without_json;
use super::{
    Activity, ActivityKind, Answer, Channel, Decision, Delta, Error, ErrorCode, Event, Outcome, Question, Request,
    RequestKind, Result, STOPPED, ToolStatus, Usage, excerpt, limits,
};

/// Sends a question's events. The result goes out when this is dropped, so there is exactly one on every path.
///
/// The deltas since the last activity that voids text always add up to the result's text.
pub(crate) struct Reporter {
    events: mpsc::UnboundedSender<Event>,
    run_id: String,
    session_key: String,
    question: String,
    channel: Option<Channel>,
    text: String,
    usage: Option<Usage>,
    requests: u64,
    /// Their ids and labels.
    running_tools: Vec<(String, String)>,
    last_retry: Option<String>,
    ending: Result<()>,
}

impl Reporter {
    pub fn new(question: &Question, cancel: CancellationToken) -> (Self, Answer) {
        let (sender, events) = mpsc::unbounded_channel();
        let run_id = question.run_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let too_long = question.text.len() > limits::QUESTION;
        let reporter = Self {
            events: sender,
            run_id: run_id.clone(),
            session_key: question.session_key.clone().or_else(|| question.thread_id.clone()).unwrap_or_default(),
            question: if too_long { excerpt(&question.text, 200) } else { question.text.clone() },
            channel: question.channel,
            text: String::new(),
            usage: None,
            requests: 0,
            running_tools: Vec::new(),
            last_retry: None,
            ending: Err(Error::unavailable("btw stopped before the answer was complete. Ask again.")),
        };
        (reporter, Answer { run_id, events, cancel })
    }

    pub fn append(&mut self, delta: &str) -> Result<()> {
        limits::check("The answer", self.text.len() + delta.len(), limits::ANSWER, "Ask for less.")?;
        if !delta.is_empty() {
            self.text.push_str(delta);
            self.send(Event::Delta(Delta { run_id: self.run_id.clone(), delta: delta.to_owned() }));
        }
        Ok(())
    }

    /// Makes `whole` the text, whatever part of it was streamed.
    pub fn complete(&mut self, whole: &str) -> Result<()> {
        if !whole.starts_with(&self.text) {
            self.void(ActivityKind::Notice, "The answer was revised.".into());
        }
        self.append(&whole[self.text.len()..])
    }

    /// Another message follows, so the text so far was only a remark on the way.
    pub fn demote_text(&mut self) {
        if !self.text.is_empty() {
            self.void(ActivityKind::Commentary, self.text.clone());
        }
    }

    /// The model's request is sent again, and its text will start over.
    pub fn retry(&mut self, reason: &str) {
        let reason = without_json(reason);
        self.void(ActivityKind::Retry, format!("Retrying: {reason}"));
        self.last_retry = Some(reason);
    }

    pub fn activity(&self, kind: ActivityKind, text: String) {
        self.send(Event::Activity(self.describe(kind, text)));
    }

    pub fn tool_started(&mut self, id: &str, label: String, may_write: bool) {
        self.running_tools.push((id.to_owned(), label.clone()));
        let (tool_id, status) = (Some(id.to_owned()), Some(ToolStatus::Running));
        self.send(Event::Activity(Activity { may_write, tool_id, status, ..self.describe(ActivityKind::Tool, label) }));
    }

    pub fn tool_ended(&mut self, id: &str, label: &str, status: ToolStatus, note: Option<String>) {
        self.running_tools.retain(|(running, _)| running != id);
        let ended = self.describe(ActivityKind::ToolEnd, status.mark(label, note.as_deref()));
        self.send(Event::Activity(Activity { tool_id: Some(id.to_owned()), status: Some(status), ..ended }));
    }

    pub fn spent(&mut self, usage: Usage) {
        *self.usage.get_or_insert_default() += usage;
    }

    /// Puts a request to the caller. The receiver fails if the caller declines.
    pub fn request(
        &mut self,
        kind: RequestKind,
        summary: String,
        method: String,
        params: Value,
    ) -> oneshot::Receiver<Decision> {
        let (decision, decided) = oneshot::channel();
        self.requests += 1;
        let (run_id, request_id) = (self.run_id.clone(), self.requests);
        self.send(Event::Request(Request { run_id, request_id, kind, summary, method, params, decision }));
        decided
    }

    pub fn finish(mut self, ending: Result<()>) {
        self.ending = match (ending, &self.last_retry) {
            (Ok(()), _) if self.text.trim().is_empty() => {
                Err(Error::new(ErrorCode::NoAnswer, "The model ended its turn without an answer. Ask again."))
            }
            (Err(error), Some(reason)) if error.code == ErrorCode::Timeout => {
                Err(Error::new(error.code, format!("{error} The last attempt failed with: {reason}")))
            }
            (ending, _) => ending,
        };
    }

    fn void(&mut self, kind: ActivityKind, text: String) {
        let voids_text = !std::mem::take(&mut self.text).is_empty();
        self.send(Event::Activity(Activity { voids_text, ..self.describe(kind, text) }));
    }

    fn describe(&self, kind: ActivityKind, text: String) -> Activity {
        Activity {
            run_id: self.run_id.clone(),
            kind,
            text,
            voids_text: false,
            may_write: false,
            tool_id: None,
            status: None,
        }
    }

    fn send(&self, event: Event) {
        // A caller that has gone has cancelled the question by going.
        self.events.send(event).ok();
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        use std::mem::take;
        // Releasing the child stops them.
        for (id, label) in take(&mut self.running_tools) {
            self.tool_ended(&id, &label, ToolStatus::Failed, Some(STOPPED.into()));
        }
        let error = self.ending.clone().err();
        let text = error.as_ref().map_or_else(|| take(&mut self.text), Error::to_string);
        let messages = self.channel.map(|channel| channel.messages(&self.question, &text, error.is_some()));
        let outcome = Outcome {
            run_id: take(&mut self.run_id),
            kind: "btw",
            session_key: take(&mut self.session_key),
            question: take(&mut self.question),
            text,
            is_error: error.is_some(),
            ts: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64),
            error,
            usage: self.usage,
            messages,
        };
        self.send(Event::Result(outcome));
    }
}
