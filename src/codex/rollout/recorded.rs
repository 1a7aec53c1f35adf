//! Reads a thread's settings, and what shows of its tools.
//!
//! Codex records everything anew after each compaction, so the reader goes from the end back to the last one.

use std::io;
use std::sync::LazyLock;
use std::time::SystemTime;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::file::Rollout;
use super::record::Record;
use super::settings::Settings;
use super::tools::ToolEvidence;

/// How much of each end of a file a glance takes in.
const GLANCE: u64 = 512 << 10;

/// A line without any of these tells nothing, and is not parsed. Quotes inside text are escaped and never match.
static SETTINGS_MARKS: LazyLock<Vec<Finder>> = LazyLock::new(|| marks(&["turn_context", "thread_settings_applied"]));
static OTHER_MARKS: LazyLock<Vec<Finder>> =
    LazyLock::new(|| marks(&["world_state", "additional_tools", "compacted", "item_completed"]));

fn marks(kinds: &[&str]) -> Vec<Finder<'static>> {
    kinds.iter().map(|kind| Finder::new(&format!("\"{kind}\"")).into_owned()).collect()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Depth {
    /// The newest settings and both ends of each file, at a cost that does not grow with it.
    Glance,
    Whole,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recorded {
    pub settings: Option<Settings>,
    /// When the newest settings were written. `None` if only a predecessor has them, so that they may be outdated.
    pub settings_written: Option<SystemTime>,
    pub tools: ToolEvidence,
    /// Whether a `thread_settings_applied` record was met. Only those name the provider and the tier.
    pub knows_tier: bool,
    /// Whether a turn has begun whose prompt is not recorded yet.
    pub starting: bool,
    /// Whether a glance skipped the middle of a file.
    pub has_gap: bool,
}

#[derive(Default)]
struct Reader {
    recorded: Recorded,
    /// Whether the last turn has recorded an item. Its context is recorded before its settings, and its prompt after.
    met_item: bool,
    /// Whether `starting` is settled.
    knows_phase: bool,
    met_turn: bool,
    in_predecessor: bool,
    done: bool,
}

impl Recorded {
    pub fn read(rollout: Rollout, depth: Depth) -> io::Result<Self> {
        let mut reader = Reader::default();
        let mut next = Some(rollout);
        while let Some(mut rollout) = next {
            reader.take_file(&mut rollout, depth)?;
            reader.phase(rollout.end == 0);
            reader.in_predecessor = true;
            next = if reader.done { None } else { rollout.predecessor() };
        }
        Ok(reader.recorded)
    }
}

impl Reader {
    fn take_file(&mut self, rollout: &mut Rollout, depth: Depth) -> io::Result<()> {
        let end = rollout.end;
        let mut lines = rollout.lines_before(end);
        let mut terminated = false;
        while !self.done
            && let Some(line) = lines.next_line()?
        {
            let taken = self.take(line);
            // What follows the last newline may be half written. Damage further back matters only if it hides the
            // newest settings.
            if std::mem::replace(&mut terminated, true) && self.recorded.settings.is_none() {
                taken?;
            }
            let position = lines.position();
            if depth == Depth::Glance && self.met_turn && position > GLANCE && end - position > GLANCE {
                self.recorded.has_gap = true;
                lines = rollout.lines_before(GLANCE);
            }
        }
        Ok(())
    }

    /// Takes in one line. Lines come newest first, so the first word on anything stands.
    fn take(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let has_any = |marks: &[Finder]| marks.iter().any(|mark| mark.find(line).is_some());
        let may_be_settings = has_any(&SETTINGS_MARKS);
        if self.knows_phase && !may_be_settings && !has_any(&OTHER_MARKS) {
            return Ok(());
        }
        let record = match Record::parse(line) {
            Ok(record) => record,
            Err(damage) => return if may_be_settings { Err(damage) } else { Ok(()) },
        };
        match (record.kind, record.subkind) {
            ("turn_context", _) => {
                self.phase(!self.met_item);
                if !self.met_turn {
                    self.settings(record.payload, &record)?;
                    self.met_turn = true;
                }
            }
            ("event_msg", "thread_settings_applied") if !self.recorded.knows_tier => {
                #[derive(Deserialize)]
                struct Applied<'a> {
                    #[serde(borrow)]
                    thread_settings: &'a RawValue,
                }
                self.settings(serde_json::from_str::<Applied>(record.payload.get())?.thread_settings, &record)?;
                self.recorded.knows_tier = true;
            }
            ("event_msg", "item_completed") => {
                self.phase(false);
                self.recorded.tools.take_item(record.payload);
            }
            ("event_msg", "task_started") => self.phase(true),
            ("event_msg", "task_complete" | "turn_aborted") => self.phase(false),
            ("world_state", _) => self.recorded.tools.take_world_state(record.payload),
            ("response_item", "additional_tools") => self.recorded.tools.take_declaration(record.payload),
            ("response_item", _) => self.met_item = true,
            ("session_meta", _) => {
                let continues_another = record.payload.get().contains("\"history_base\"");
                self.phase(self.recorded.settings.is_none() && !continues_another);
            }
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

    /// The newest record of either kind decides.
    fn settings(&mut self, settings: &RawValue, record: &Record) -> serde_json::Result<()> {
        let settings = Settings::parse(settings)?;
        match &mut self.recorded.settings {
            Some(newest) => newest.complete_from(settings),
            None => {
                self.recorded.settings = Some(settings);
                self.recorded.settings_written = record.written().filter(|_| !self.in_predecessor);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
