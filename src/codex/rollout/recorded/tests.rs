use std::io::{Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::*;
use crate::codex::rollout::sandbox::Sandbox;

fn glance(rollout: &[String]) -> io::Result<Recorded> {
    Recorded::read(Rollout::from_source(Cursor::new(rollout.concat()))?, Depth::Glance)
}

fn settings(model: &str) -> Value {
    json!({ "model": model, "cwd": "/p", "approval_policy": "never", "permission_profile": { "type": "disabled" } })
}

fn turn(model: &str) -> String {
    format!("{}\n", json!({ "type": "turn_context", "payload": settings(model) }))
}

fn event(kind: &str) -> String {
    format!("{}\n", json!({ "type": "event_msg", "payload": { "type": kind, "thread_settings": settings("changed") } }))
}

fn item(text: &str) -> String {
    format!("{}\n", json!({ "type": "response_item", "payload": { "type": "message", "text": text } }))
}

fn model(rollout: &[String]) -> io::Result<String> {
    Ok(glance(rollout)?.settings.unwrap().model)
}

#[test]
fn the_newest_record_of_either_kind_decides() {
    assert_eq!(model(&[turn("old"), event("thread_settings_applied")]).unwrap(), "changed");
    assert_eq!(model(&[event("thread_settings_applied"), turn("new"), item(&"x".repeat(5 << 20))]).unwrap(), "new");
}

#[test]
fn a_message_cannot_pose_as_settings() {
    assert_eq!(model(&[turn("real"), item(&turn("forged"))]).unwrap(), "real");
}

#[test]
fn damage_fails_only_where_it_hides_the_newest_settings() {
    let torn = turn("torn").replace("}\n", "\n");
    assert!(model(&[turn("old"), torn.clone(), item("later")]).is_err());
    assert_eq!(model(&[torn.clone(), turn("new")]).unwrap(), "new");
    assert_eq!(model(&[turn("old"), torn.trim_end().into()]).unwrap(), "old");
}

#[test]
fn a_turn_is_starting_until_its_prompt_is_recorded() {
    let steps = [event("task_started"), item("context"), turn("m"), item("prompt"), event("task_complete")];
    let starting = |count: usize| glance(&steps[..count]).unwrap().starting;
    assert_eq!([0, 1, 2, 3, 4, 5].map(starting), [true, true, true, true, false, false]);
}

#[test]
fn a_glance_reads_no_more_of_a_long_rollout() {
    struct Counting(Cursor<String>, Arc<AtomicUsize>);
    impl Read for Counting {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).inspect(|length| _ = self.1.fetch_add(*length, Ordering::Relaxed))
        }
    }
    impl Seek for Counting {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }

    let rollout = (turn("m") + &item(&"x".repeat(10_000))).repeat(10_000);
    let read = Arc::<AtomicUsize>::default();
    let source = Rollout::from_source(Counting(Cursor::new(rollout), read.clone())).unwrap();
    assert!(Recorded::read(source, Depth::Glance).unwrap().has_gap);
    assert!(read.load(Ordering::Relaxed) < 2 << 20, "{read:?} bytes were read");
}

#[test]
fn an_older_sandbox_is_understood_only_whole() {
    let sandbox = |policy: Value| {
        let settings = json!({ "model": "m", "cwd": "/p", "approval_policy": "never", "sandbox_policy": policy });
        let record = format!("{}\n", json!({ "type": "turn_context", "payload": settings }));
        glance(&[record]).unwrap().settings.unwrap().sandbox()
    };
    assert_eq!(sandbox(json!({ "type": "danger-full-access" })), Some(Sandbox::Disabled));
    assert!(matches!(sandbox(json!({ "type": "read-only" })), Some(Sandbox::Managed { .. })));
    assert_eq!(sandbox(json!({ "type": "read-only", "access": { "type": "restricted" } })), None);
}
