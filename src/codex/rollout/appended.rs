//! Reads what a thread has added to its history since a child was forked from it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::record::Record;
use super::settings::Settings;

/// Beyond this, a new fork is as quick.
const LARGEST: u64 = 1 << 20;
/// The events that change neither what the model sees nor what the thread may do.
const PASSING_EVENTS: [&str; 5] = ["task_started", "task_complete", "turn_aborted", "item_completed", "token_count"];

/// The history items after byte `start`. `None` if anything else has happened, such as a compaction, a change of
/// `settings` or a record that we do not know.
pub fn appended_items(rollout: &Path, start: u64, settings: &Settings) -> Option<Vec<Box<RawValue>>> {
    #[derive(Deserialize)]
    struct WorldState {
        state: BTreeMap<String, IgnoredAny>,
    }

    let (mut file, mut bytes) = (File::open(rollout).ok()?, Vec::new());
    let length = file.metadata().ok()?.len().checked_sub(start).filter(|length| *length <= LARGEST)?;
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(length).read_to_end(&mut bytes).ok()?;

    let mut items = Vec::new();
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let record = Record::parse(line).ok()?;
        match (record.kind, record.subkind) {
            ("response_item", "additional_tools") => return None,
            ("response_item", _) => items.push(record.payload.to_owned()),
            ("event_msg", event) if PASSING_EVENTS.contains(&event) => {}
            ("token_usage_record", _) => {}
            ("turn_context", _) if Settings::parse(record.payload).ok()?.are_as(settings) => {}
            ("world_state", _) if record.payload_as::<WorldState>()?.state.keys().eq(["command_sessions"]) => {}
            _ => return None,
        }
    }
    Some(items)
}
