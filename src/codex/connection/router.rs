//! Sorts what Codex sends: replies go to the caller, and all else to the ordered queue of the child that it concerns.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

use super::call_error::TOO_LARGE;
use super::server_request::{ServerRequest, TOKEN_REFRESH};
use super::transport::Reach;
use crate::codex::protocol::{ChildId, Notice, TURN_COMPLETED};
use crate::lines::Line;

/// Under a burst Codex drops replies, and refuses its other clients too, from about 100 calls at once.
const CALLS_IN_FLIGHT: usize = 40;

pub struct Router {
    outgoing: mpsc::UnboundedSender<String>,
    reach: Reach,
    state: Mutex<State>,
    /// Told whenever [`children`](Self::children) changes.
    pub children_changed: Notify,
}

#[derive(Default)]
struct State {
    closed: bool,
    /// Sent and not answered, also if their caller has given up.
    calls: HashSet<u64>,
    unsent: VecDeque<(u64, String)>,
    lines_heard: u64,
    /// By thread id. Codex's ids sort by age.
    routes: BTreeMap<ChildId, Route>,
}

struct Route {
    /// Unbounded, because the reader never waits for a consumer.
    queue: mpsc::UnboundedSender<Incoming>,
    /// For a sub-agent, the child that it descends from.
    owner: Option<ChildId>,
    takes_refresh: bool,
}

#[derive(Debug)]
pub enum Incoming {
    Notice(Notice),
    Request(ServerRequest),
    /// A sub-agent's requests are ours to answer, but its text is not the answer.
    FromSubAgent(ChildId, Notice),
    TooLarge,
}

#[derive(Deserialize)]
struct Frame<'a> {
    id: Option<Value>,
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Addressed {
    thread_id: String,
}

impl Router {
    pub fn new(outgoing: mpsc::UnboundedSender<String>, reach: Reach) -> Self {
        Self { outgoing, reach, state: Mutex::default(), children_changed: Notify::new() }
    }

    pub fn send(&self, message: String) {
        // On a closed connection there is nobody left to tell.
        self.outgoing.send(message).ok();
    }

    /// Sends a call, in its turn, and expects its reply.
    pub fn send_call(&self, call: String) -> io::Result<()> {
        #[derive(Deserialize)]
        struct Call {
            id: u64,
        }
        let Call { id } = serde_json::from_str(&call)?;
        let mut state = self.state.lock();
        state.unsent.push_back((id, call));
        self.send_waiting_calls(&mut state);
        Ok(())
    }

    fn send_waiting_calls(&self, state: &mut State) {
        while state.calls.len() < CALLS_IN_FLIGHT
            && let Some((id, call)) = state.unsent.pop_front()
        {
            state.calls.insert(id);
            self.send(call);
        }
    }

    /// How many lines Codex has sent, if anyone is waiting for more.
    pub fn progress(&self) -> Option<u64> {
        let state = self.state.lock();
        (!state.calls.is_empty() || !state.routes.is_empty()).then_some(state.lines_heard)
    }

    /// Starts to queue what concerns `child`. The queue ends when the connection does.
    pub fn open(&self, child: &ChildId) -> mpsc::UnboundedReceiver<Incoming> {
        let (queue, receiver) = mpsc::unbounded_channel();
        let mut state = self.state.lock();
        if !state.closed {
            state.routes.insert(child.to_owned(), Route { queue, owner: None, takes_refresh: false });
        }
        self.children_changed.notify_one();
        receiver
    }

    /// Token refreshes name no thread. They go to the newest child whose caller answers requests.
    pub fn take_refreshes(&self, child: &ChildId, takes: bool) {
        if let Some(route) = self.state.lock().routes.get_mut(child) {
            route.takes_refresh = takes;
        }
    }

    /// Every child and sub-agent that is not released yet.
    pub fn children(&self) -> Vec<ChildId> {
        self.state.lock().routes.keys().cloned().collect()
    }

    pub fn sub_agents(&self, child: &ChildId) -> Vec<ChildId> {
        let state = self.state.lock();
        let owned = state.routes.iter().filter(|(_, route)| route.owner.as_ref() == Some(child));
        owned.map(|(id, _)| id.clone()).collect()
    }

    pub fn forget(&self, child: &ChildId) {
        self.state.lock().routes.retain(|id, route| id != child && route.owner.as_ref() != Some(child));
        self.children_changed.notify_one();
    }

    pub fn close(&self) {
        *self.state.lock() = State { closed: true, ..State::default() };
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    /// Handles one line. Returns it as strict JSON-RPC if it is the reply to an open call.
    pub fn dispatch(&self, line: Line) -> Option<String> {
        self.state.lock().lines_heard += 1;
        let line = match line {
            Line::Whole(line) => line,
            Line::TooLong(head) => return self.oversized(&String::from_utf8_lossy(&head)),
        };
        let Ok(frame) = serde_json::from_slice::<Frame>(&line) else {
            tracing::debug!(bytes = line.len(), "skipped a line from Codex that is not a message");
            let text = String::from_utf8_lossy(&line);
            if value_after(&text, "\"method\":")? == TURN_COMPLETED {
                self.end_unreadably(value_after(&text, "\"threadId\":"));
            }
            return None;
        };
        let params = frame.params.unwrap_or(RawValue::NULL).get();
        match (frame.id, frame.method) {
            (Some(id), None) => return self.reply(id.as_u64()?, frame.result, frame.error),
            (Some(id), Some(method)) => self.request(id, &method, serde_json::from_str(params).unwrap_or_default()),
            (None, Some(method)) => {
                let notice = Notice::parse(&method, params)?;
                match serde_json::from_str::<Addressed>(params) {
                    Ok(Addressed { thread_id }) => self.notify(&thread_id, notice),
                    Err(_) if method == TURN_COMPLETED => self.end_unreadably(None),
                    Err(_) => {}
                }
            }
            (None, None) => {}
        }
        None
    }

    fn reply(&self, id: u64, result: Option<&RawValue>, error: Option<Value>) -> Option<String> {
        let mut state = self.state.lock();
        let is_awaited = state.calls.remove(&id);
        self.send_waiting_calls(&mut state);
        drop(state);
        is_awaited.then(|| match error {
            Some(error) => {
                let code = error["code"].as_i64().and_then(|code| i32::try_from(code).ok()).unwrap_or_default();
                let message = error["message"].as_str().unwrap_or("no reason given");
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }).to_string()
            }
            None => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, result.unwrap_or(RawValue::NULL)),
        })
    }

    fn request(&self, id: Value, method: &str, params: Value) {
        let state = self.state.lock();
        let route = match params["threadId"].as_str() {
            Some(thread) => state.routes.get(thread),
            None if method == TOKEN_REFRESH && self.reach == Reach::Own => {
                state.routes.values().rfind(|route| route.takes_refresh)
            }
            None => None,
        };
        // On a shared server, a request about another thread is for that thread's own client to answer.
        if route.is_some() || self.reach == Reach::Own {
            // Dropped unanswered, here or in a queue that nobody reads, the request refuses itself.
            let request = ServerRequest::new(id, method, params, self.outgoing.clone());
            if let Some(route) = route {
                route.queue.send(Incoming::Request(request)).ok();
            }
        }
    }

    fn notify(&self, thread: &str, notice: Notice) {
        let mut state = self.state.lock();
        let Some((thread, route)) = state.routes.get_key_value(thread) else { return };
        let (thread, queue, owner) = (thread.clone(), route.queue.clone(), route.owner.clone());
        for agent in notice.spawned_agents() {
            let owner = Some(owner.as_ref().unwrap_or(&thread).to_owned());
            state.routes.entry(agent.clone()).or_insert(Route { queue: queue.clone(), owner, takes_refresh: false });
            self.children_changed.notify_one();
        }
        queue
            .send(if owner.is_some() { Incoming::FromSubAgent(thread, notice) } else { Incoming::Notice(notice) })
            .ok();
    }

    /// If it cannot be told whose turn has ended, every question fails, rather than one wait for ever.
    fn end_unreadably(&self, thread: Option<Value>) {
        if let Some(Value::String(thread)) = thread {
            return self.notify(&thread, Notice::UnreadableEnd);
        }
        for route in self.state.lock().routes.values() {
            route.queue.send(Incoming::Notice(Notice::UnreadableEnd)).ok();
        }
    }

    /// Fails whoever waits for a line that was too long, as far as its `head` tells who that is.
    fn oversized(&self, head: &str) -> Option<String> {
        let id = value_after(head.split("\"params\"").next()?, "\"id\":");
        if !head.contains("\"method\":") {
            return self.reply(id?.as_u64()?, None, Some(json!({ "code": TOO_LARGE })));
        }
        let thread = value_after(head, "\"threadId\":")?;
        let state = self.state.lock();
        state.routes.get(thread.as_str()?)?.queue.send(Incoming::TooLarge).ok();
        if let Some(id) = id {
            let method = value_after(head, "\"method\":")?;
            drop(ServerRequest::new(id, method.as_str()?, Value::Null, self.outgoing.clone()));
        }
        None
    }
}

fn value_after(text: &str, key: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(text.split_once(key)?.1).into_iter().next()?.ok()
}
