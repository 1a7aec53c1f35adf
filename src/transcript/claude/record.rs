//! What the two ends of a conversation file say of it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use crate::side::{State, UserRecord, describe_call, excerpt, limits, parse_json, text_of};

/// How much of a file's end is read, unless it holds no reply.
const TAIL: u64 = 1 << 20;
const TITLE: usize = 200;

/// How a conversation began.
pub(super) struct Opening {
    /// Where Claude Code was started. Later records follow its shell around.
    pub cwd: PathBuf,
    pub first_message: String,
}

#[derive(Default)]
pub(super) struct Progress {
    /// `Working` if the last turn has no end.
    pub state: State,
    pub turn_started: Option<SystemTime>,
    pub last_event: Option<SystemTime>,
    /// Those without a result, and those that went on in the background.
    pub calls: Vec<Call>,
    pub error: Option<String>,
    pub name: Option<String>,
    pub generated_name: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The kind of provider that it was last sent to.
    pub route: Option<String>,
}

pub(super) struct Call {
    id: String,
    pub label: String,
    pub command: Option<String>,
    /// The task of the sub-agent that it starts.
    pub sub_agent: Option<String>,
    pub started: Option<SystemTime>,
    pub in_background: bool,
}

/// The main conversation's records in `source`. A line that is cut off is none.
fn records(source: impl Read) -> impl Iterator<Item = Value> {
    let lines = BufReader::new(source).split(b'\n').map_while(Result::ok);
    lines.filter_map(|line| parse_json::<Value>(&line).ok()).filter(|record| record["isSidechain"] != true)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

impl Opening {
    /// `None` if nothing has been said to the model yet.
    pub fn read(path: &Path) -> Option<Self> {
        let mut cwd = None;
        for record in records(File::open(path).ok()?.take(limits::TRANSCRIPT as u64)) {
            cwd = cwd.or_else(|| text(&record["cwd"]));
            let has_begun = match record["type"].as_str() {
                Some("user") => matches!(UserRecord::of(&record), UserRecord::Prompt | UserRecord::Generated),
                kind => kind == Some("assistant"),
            };
            if has_begun {
                let first_message = excerpt(&text_of(&record["message"]["content"]), TITLE);
                return Some(Self { cwd: cwd?.into(), first_message });
            }
        }
        None
    }
}

impl Progress {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let (size, mut tail) = (file.metadata()?.len(), TAIL);
        loop {
            file.seek(SeekFrom::Start(size.saturating_sub(tail)))?;
            let mut progress = Self::default();
            records((&file).take(tail)).for_each(|record| progress.take(&record));
            if progress.model.is_some() || tail >= size.min(limits::TRANSCRIPT as u64) {
                return Ok(progress);
            }
            tail *= 4;
        }
    }

    fn take(&mut self, record: &Value) {
        let at = record["timestamp"].as_str().and_then(|time| humantime::parse_rfc3339(time).ok());
        self.branch = text(&record["gitBranch"]).or(self.branch.take());
        match record["type"].as_str().unwrap_or_default() {
            "user" => self.user(record, at),
            "assistant" => self.assistant(record, at),
            "attachment" if record["attachment"]["type"] == "model" => {
                self.model = text(&record["attachment"]["identity"]["modelId"]);
            }
            "system" if record["subtype"] == "turn_duration" && self.state == State::Working => self.end(State::Idle),
            // The end of a background task is announced to the model, with the id of its call.
            "queue-operation" => {
                let announcement = record["content"].as_str().unwrap_or_default();
                self.calls.retain(|call| !(call.in_background && announcement.contains(&call.id)));
            }
            "custom-title" => self.name = text(&record["customTitle"]),
            "ai-title" => self.generated_name = text(&record["aiTitle"]),
            "api-request-route" => self.route = text(&record["provider"]),
            _ => {}
        }
    }

    fn user(&mut self, record: &Value, at: Option<SystemTime>) {
        match UserRecord::of(record) {
            UserRecord::Command | UserRecord::Note => return,
            UserRecord::Generated if self.state == State::Working || record["isCompactSummary"] == true => {}
            UserRecord::Prompt | UserRecord::Generated => {
                self.end(State::Working);
                self.turn_started = at;
            }
            UserRecord::Interruption => self.end(State::Interrupted),
            UserRecord::ToolResult => {
                let results = record["message"]["content"].as_array().map_or(&[][..], Vec::as_slice);
                let outcome = &record["toolUseResult"];
                let goes_on = outcome["backgroundTaskId"].is_string() || outcome["isAsync"] == true;
                self.calls.retain_mut(|call| {
                    let is_answered = results.iter().any(|result| result["tool_use_id"] == call.id);
                    call.in_background |= is_answered && goes_on;
                    !is_answered || goes_on
                });
            }
        }
        self.last_event = at;
    }

    fn assistant(&mut self, record: &Value, at: Option<SystemTime>) {
        let message = &record["message"];
        self.last_event = at;
        if record["isApiErrorMessage"] == true {
            self.end(State::Failed);
            self.error = Some(text_of(&message["content"]).into_owned());
            return;
        }
        // Claude Code puts words of its own in the model's mouth, under this name.
        if message["model"] != "<synthetic>" {
            self.model = text(&record["requestedModel"]).or_else(|| text(&message["model"]));
            self.effort = text(&record["effort"]);
        }
        let uses = message["content"].as_array().into_iter().flatten().filter(|part| part["type"] == "tool_use");
        self.calls.extend(uses.map(|part| Call::new(part, at)));
        let goes_on = message["stop_reason"] == "tool_use" || self.calls.iter().any(|call| !call.in_background);
        (self.state, self.error) = (if goes_on { State::Working } else { State::Idle }, None);
    }

    /// Ends the turn so far, and what it was waiting for.
    fn end(&mut self, next: State) {
        self.calls.retain(|call| call.in_background);
        (self.state, self.error) = (next, None);
    }
}

impl Call {
    fn new(part: &Value, started: Option<SystemTime>) -> Self {
        let command = text(&part["input"]["command"]);
        let label = command.as_ref().map_or_else(|| describe_call(part), |command| format!("Run {command}"));
        let sub_agent =
            text(&part["input"]["description"]).filter(|_| part["name"] == "Agent" || part["name"] == "Task");
        Self { id: text(&part["id"]).unwrap_or_default(), label, command, sub_agent, started, in_background: false }
    }
}
