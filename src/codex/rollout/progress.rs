//! Reads how far a thread has got: how its last turn stands, and which of its tool calls have not ended.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::file::Rollout;
use super::record::Record;
use super::tool_call::{CallPhase, ToolCall, ToolOutput};
use crate::side::boundary;

/// How far back to look for commands that still run.
const LOOK_BACK: u64 = 2 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Detail {
    /// Only how the last turn stands, which the last few lines tell if it has ended.
    Turn,
    Calls,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum LastTurn {
    /// There has been none.
    #[default]
    None,
    /// A side chat that was kept, and has had no turn of its own.
    Kept,
    Unfinished,
    Finished,
    Interrupted,
    Failed(String),
}

#[derive(Debug, Default)]
pub struct Progress {
    pub last_turn: LastTurn,
    pub turn_started: Option<SystemTime>,
    /// Changes of settings do not count.
    pub last_event: Option<SystemTime>,
    /// What the last turn reviews, if it is a code review.
    pub review: Option<String>,
    /// Oldest first.
    pub calls: Vec<UnlistedCall>,
}

/// A call for which Codex lists no item: it lists one only when it ends, and 0.154 none for a declined command.
#[derive(Debug, Clone)]
pub struct UnlistedCall {
    pub id: String,
    pub label: String,
    pub command: Option<String>,
    pub phase: CallPhase,
    pub started: Option<SystemTime>,
    pub in_last_turn: bool,
    /// The id of the item that was listed last before it.
    pub after_item: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    turn_id: Option<String>,
    error: Option<TurnError>,
    item: Option<Item>,
}

#[derive(Deserialize)]
struct TurnError {
    message: String,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    id: String,
    #[serde(default)]
    command: Vec<String>,
    user_facing_hint: Option<String>,
}

#[derive(Default)]
struct Reader {
    progress: Progress,
    /// The turn boundaries met so far, counting only starts.
    turns_passed: usize,
    /// Whether the record after this one was the last turn's start.
    at_turn_start: bool,
    /// Whether this rollout lists items at all. Older ones do not, and so never show a command's end.
    lists_items: bool,
    outputs: HashMap<String, CallPhase>,
    ended_commands: Vec<String>,
    is_polling: bool,
}

impl Progress {
    pub fn read(rollout: Rollout, detail: Detail) -> io::Result<Self> {
        let mut reader = Reader::default();
        let mut budget = LOOK_BACK;
        let mut next = Some(rollout);
        while let Some(mut rollout) = next {
            let end = rollout.end;
            let mut lines = rollout.lines_before(end);
            while let Some(line) = lines.next_line()? {
                budget = budget.saturating_sub(line.len() as u64);
                if let Ok(record) = Record::parse(line) {
                    reader.take(&record);
                }
                let knows_turn = reader.progress.last_turn != LastTurn::None;
                if knows_turn && (budget == 0 || detail == Detail::Turn) {
                    return Ok(reader.finish());
                }
            }
            // What a predecessor's process was running has ended with it.
            next = if reader.progress.last_turn == LastTurn::None { rollout.predecessor() } else { None };
        }
        Ok(reader.finish())
    }
}

impl Reader {
    /// Takes in one record. They come newest first.
    fn take(&mut self, record: &Record) {
        if matches!(record.kind, "response_item" | "event_msg") && record.subkind != "thread_settings_applied" {
            self.progress.last_event = self.progress.last_event.or_else(|| record.written());
        }
        match (record.kind, record.subkind) {
            ("event_msg", "task_started" | "task_complete" | "turn_aborted" | "item_completed") => {
                if let Some(event) = record.payload_as() {
                    self.event(event, record);
                }
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                if let Some(call) = record.payload_as() {
                    self.call(&call, record.written());
                }
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                let output = record.payload_as::<ToolOutput>();
                self.outputs.extend(output.map(|output| (output.call_id.clone(), output.phase())));
            }
            ("response_item", "message") if record.payload.get().contains(&format!("\"{}\"", boundary::KEPT)) => {
                self.settle(LastTurn::Kept);
            }
            _ => {}
        }
    }

    fn event(&mut self, event: Event, record: &Record) {
        let follows_start = std::mem::take(&mut self.at_turn_start);
        if self.turns_passed == 0 && self.progress.turn_started.is_none() {
            // A long turn's start may lie further back than we look.
            self.progress.turn_started = event.turn_id.as_deref().and_then(time_in_id);
        }
        match (record.subkind, event.item) {
            ("task_started", _) => {
                self.settle(LastTurn::Unfinished);
                if self.turns_passed == 0 {
                    self.progress.turn_started = record.written();
                    self.at_turn_start = true;
                }
                self.turns_passed += 1;
            }
            ("task_complete", _) => {
                self.settle(event.error.map_or(LastTurn::Finished, |error| LastTurn::Failed(error.message)));
            }
            ("turn_aborted", _) => self.settle(LastTurn::Interrupted),
            (_, Some(mut item)) => {
                self.lists_items = true;
                let unplaced = self.progress.calls.iter_mut().rev().take_while(|call| call.after_item.is_none());
                unplaced.for_each(|call| call.after_item = Some(item.id.clone()));
                self.ended_commands.extend(item.command.pop());
                // A review announces itself just before its turn starts.
                if item.kind == "EnteredReviewMode" && (follows_start || self.progress.last_turn == LastTurn::None) {
                    self.settle(LastTurn::Unfinished);
                    self.progress.review = Some(item.user_facing_hint.unwrap_or_else(|| "the changes".into()));
                }
            }
            (_, None) => {}
        }
    }

    fn call(&mut self, call: &ToolCall, started: Option<SystemTime>) {
        let phase = self.outputs.remove(&call.call_id).unwrap_or(CallPhase::Pending);
        let in_last_turn = self.turns_passed == 0;
        let unlisted =
            |id, label, command| UnlistedCall { id, label, command, phase, started, in_last_turn, after_item: None };
        let commands = call.commands();
        if commands.is_empty() && phase == CallPhase::Pending {
            self.is_polling |= in_last_turn && call.only_polls();
            if !call.only_polls() {
                self.progress.calls.push(unlisted(call.call_id.clone(), call.label(), None));
            }
        }
        for (index, command) in commands.into_iter().enumerate().rev() {
            if let Some(ended) = self.ended_commands.iter().rposition(|ended| *ended == command) {
                self.ended_commands.remove(ended);
            } else if phase != CallPhase::Over {
                let id = format!("{}/{index}", call.call_id);
                self.progress.calls.push(unlisted(id, format!("Run {command}"), Some(command)));
            }
        }
    }

    fn settle(&mut self, last_turn: LastTurn) {
        if self.progress.last_turn == LastTurn::None {
            self.progress.last_turn = last_turn;
        }
    }

    fn finish(mut self) -> Progress {
        let calls = &mut self.progress.calls;
        calls.retain(|call| self.lists_items || call.phase != CallPhase::Yielded);
        // An agent that polls is waiting for its newest command again.
        if let Some(polled) = calls.iter_mut().find(|call| self.is_polling && call.phase == CallPhase::Yielded) {
            (polled.phase, polled.in_last_turn) = (CallPhase::Pending, true);
        }
        calls.reverse();
        self.progress
    }
}

/// Codex's ids are UUIDs that begin with the time.
fn time_in_id(id: &str) -> Option<SystemTime> {
    let (seconds, nanos) = uuid::Uuid::try_parse(id).ok()?.get_timestamp()?.to_unix();
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds, nanos))
}
