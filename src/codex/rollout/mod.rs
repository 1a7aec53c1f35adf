//! Reads a thread's settings from its rollout, the file in which Codex records it.
//!
//! The format is Codex's own and may change, so it is known here alone, and whatever cannot be understood fails.
//! Codex records everything anew after each compaction, so the reader goes from the end back to the last one.

mod reverse_lines;
pub mod sandbox;
mod tools;

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::reverse_lines::ReverseLines;
use self::sandbox::Profile;
pub use self::tools::ToolEvidence;
use crate::codex::protocol::Named;

/// How much of each end of the file a glance takes in.
const GLANCE: u64 = 512 << 10;

/// A line without any of these holds no settings, and is not parsed. Quotes inside text are escaped and never match.
static MARKS: LazyLock<[Finder; 6]> = LazyLock::new(|| {
    ["turn_context", "thread_settings_applied", "world_state", "additional_tools", "compacted", "task_started"]
        .map(|kind| Finder::new(&format!("\"{kind}\"")).into_owned())
});

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Depth {
    /// The newest settings and both ends of the file, at a cost that does not grow with it.
    Glance,
    Whole,
}

/// What a `turn_context` or `thread_settings_applied` record says.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Settings {
    pub model: String,
    pub cwd: PathBuf,
    pub approval_policy: Value,
    #[serde(default = "reviewed_by_user")]
    pub approvals_reviewer: String,
    pub permission_profile: Profile,
    pub active_permission_profile: Option<Named>,
    #[serde(alias = "reasoning_effort")]
    pub effort: Option<String>,
    pub personality: Option<String>,
    pub collaboration_mode: Option<Mode>,
    pub model_provider_id: Option<String>,
    pub service_tier: Option<String>,
    #[serde(alias = "workspace_roots")]
    pub runtime_workspace_roots: Option<Vec<PathBuf>>,
    pub multi_agent_version: Option<String>,
}

fn reviewed_by_user() -> String {
    "user".into()
}

/// Such as plan mode.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Mode {
    pub mode: String,
    pub settings: ModeSettings,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ModeSettings {
    pub developer_instructions: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Recorded {
    pub settings: Option<Settings>,
    pub tools: ToolEvidence,
    /// Whether a `thread_settings_applied` record was met. Only those name the provider and the tier.
    pub knows_tier: bool,
    /// Whether a turn has begun whose prompt is not recorded yet.
    pub starting: bool,
    /// Whether a glance skipped the middle of the file.
    pub has_gap: bool,
}

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    payload: &'a RawValue,
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type", default)]
    kind: &'a str,
    #[serde(borrow)]
    thread_settings: Option<&'a RawValue>,
}

#[derive(Default)]
struct Reader {
    recorded: Recorded,
    /// Whether the last turn has recorded an item. Its context is recorded before its settings, and its prompt after.
    met_item: bool,
    /// Whether `starting` is settled.
    knows_phase: bool,
    met_turn: bool,
    done: bool,
}

pub fn read(mut source: impl Read + Seek, depth: Depth) -> io::Result<Recorded> {
    let end = source.seek(SeekFrom::End(0))?;
    let mut reader = Reader::default();
    let mut lines = ReverseLines::new(&mut source, end);
    let mut terminated = false;
    while !reader.done
        && let Some(line) = lines.next_line()?
    {
        let taken = reader.take(line);
        // What follows the last newline may be half written. Damage further back matters only if it hides the newest
        // settings.
        if std::mem::replace(&mut terminated, true) && reader.recorded.settings.is_none() {
            taken?;
        }
        let position = lines.position();
        if depth == Depth::Glance && reader.met_turn && position > GLANCE && end - position > GLANCE {
            reader.recorded.has_gap = true;
            lines = ReverseLines::new(&mut source, GLANCE);
        }
    }
    reader.phase(end == 0);
    Ok(reader.recorded)
}

impl Reader {
    /// Takes in one line. Lines come newest first, so the first word on anything stands.
    fn take(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let mark = MARKS.iter().position(|mark| mark.find(line).is_some());
        if mark.is_none() && (self.knows_phase || self.met_item) {
            return Ok(());
        }
        let parsed = serde_json::from_slice::<Record>(line)
            .and_then(|record| Ok((serde_json::from_str::<Payload>(record.payload.get())?, record)));
        let (payload, record) = match (parsed, mark) {
            (Ok(parsed), _) => parsed,
            (Err(damage), Some(0 | 1)) => return Err(damage),
            (Err(_), _) => return Ok(()),
        };
        match (record.kind, payload.kind) {
            ("turn_context", _) => {
                self.phase(!self.met_item);
                if !self.met_turn {
                    self.settings(record.payload)?;
                    self.met_turn = true;
                }
            }
            ("event_msg", "thread_settings_applied") if !self.recorded.knows_tier => {
                self.settings(payload.thread_settings.unwrap_or(RawValue::NULL))?;
                self.recorded.knows_tier = true;
            }
            ("event_msg", "task_started") => self.phase(true),
            ("world_state", _) => self.recorded.tools.take_world_state(record.payload),
            ("response_item", "additional_tools") => self.recorded.tools.take_declaration(record.payload),
            ("response_item", _) => self.met_item = true,
            ("event_msg", "task_complete" | "turn_aborted") => self.phase(false),
            ("session_meta", _) => self.phase(self.recorded.settings.is_none()),
            ("compacted", _) => self.done = self.met_turn,
            _ => {}
        }
        Ok(())
    }

    fn phase(&mut self, starting: bool) {
        if !std::mem::replace(&mut self.knows_phase, true) {
            self.recorded.starting = starting;
        }
    }

    /// The newest record of either kind decides. The newest of the other kind adds what only that kind has.
    fn settings(&mut self, record: &RawValue) -> serde_json::Result<()> {
        let older: Settings = serde_json::from_str(record.get())?;
        match &mut self.recorded.settings {
            Some(newest) => {
                newest.model_provider_id = newest.model_provider_id.take().or(older.model_provider_id);
                newest.service_tier = newest.service_tier.take().or(older.service_tier);
                newest.multi_agent_version = newest.multi_agent_version.take().or(older.multi_agent_version);
                if newest.runtime_workspace_roots.is_none() && newest.cwd == older.cwd {
                    newest.runtime_workspace_roots = older.runtime_workspace_roots;
                }
            }
            none => *none = Some(older),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
