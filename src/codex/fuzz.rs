//! What must hold for any bytes from Codex. `.fuzz/` drives these, and the tests below run them on damaged fixtures.

use std::io::Cursor;

use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;

use super::child::Rights;
use super::connection::{Reach, Router};
use super::parent::CommandLine;
use super::protocol::{ConfigTable, SandboxSummary};
use super::rollout::{CallPhase, Depth, Detail, Progress, Recorded, Rollout};
use crate::lines;

/// jsonrpsee, which dies of anything else, gets only valid replies, and one at most to each call.
pub fn line_reader(bytes: &[u8]) {
    const CALLS: usize = 8;
    let (outgoing, mut sent) = mpsc::unbounded_channel();
    let router = Router::new(outgoing, Reach::Own);
    (0..CALLS).for_each(|id| router.send_call(format!(r#"{{"id":{id}}}"#)).expect("a valid call"));
    let inbox = router.open(&serde_json::from_value("CHILD".into()).expect("a valid id"));

    let lines: Vec<_> = lines::read(bytes, 600).collect().now_or_never().expect("a slice never blocks");
    let mut answered = [false; CALLS];
    for reply in lines.into_iter().filter_map(|line| router.dispatch(line)) {
        let reply: jsonrpsee::types::Response<&serde_json::value::RawValue> =
            serde_json::from_str(&reply).expect("a valid reply");
        let id = *reply.id.as_number().expect("a numeric id") as usize;
        assert!(!std::mem::replace(&mut answered[id], true));
    }
    drop(inbox);
    while let Ok(message) = sent.try_recv() {
        assert!(!message.contains('\n') && !message.ends_with(r#""result":{"decision":"accept"}}"#));
    }
}

/// Whatever is read from a rollout, a read-only child gets no sandbox that writes or connects.
pub fn rollout_reader(bytes: &[u8]) {
    let rollout = || Rollout::from_source(Cursor::new(bytes.to_vec())).expect("memory can be read");
    let progress = Progress::read(rollout(), Detail::Calls).expect("damage is passed over");
    assert!(progress.calls.iter().all(|call| call.phase != CallPhase::Over));

    let Ok(Recorded { settings: Some(settings), .. }) = Recorded::read(rollout(), Depth::Glance) else { return };
    let Some(rights) = Rights::of(&settings) else { return };
    rights.request(&settings.cwd, &mut ConfigTable::default()).ok();

    let narrowed = rights.read_only(None);
    let workspace = SandboxSummary::WorkspaceWrite {
        writable_roots: Vec::new(),
        network_access: false,
        exclude_tmpdir_env_var: true,
        exclude_slash_tmp: true,
    };
    let wider = [SandboxSummary::DangerFullAccess, SandboxSummary::ReadOnly { network_access: true }, workspace];
    assert!(wider.iter().all(|sandbox| !narrowed.cover(sandbox, &settings.cwd)));
}

/// Whatever is on a command line, nothing after `--` is taken for an option.
pub fn command_line_reader(bytes: &[u8]) {
    let mut args: Vec<_> = String::from_utf8_lossy(bytes).split(['\0', ' ']).map(str::to_owned).collect();
    let alone = CommandLine::parse(&args);
    args.extend(["--", "-p", "other"].map(String::from));
    assert_eq!(CommandLine::parse(&args).profile, alone.profile);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_fixtures_break_no_reader() {
        let tape = std::fs::read_to_string(btw_lab::tape::path(btw_lab::NEW, "approval")).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for (who, reader) in
            [("codex", line_reader as fn(&[u8])), ("rollout", rollout_reader), ("btw", command_line_reader)]
        {
            let lines = tape.lines().filter_map(|line| line.strip_prefix(&format!("{{\"{who}\":"))?.strip_suffix('}'));
            let whole = lines.collect::<Vec<_>>().join("\n").into_bytes();
            for _ in 0..300 {
                let mut damaged = whole.clone();
                for _ in 0..random.usize(..10) {
                    let (at, from) = (random.usize(..damaged.len() - 40), random.usize(..whole.len() - 40));
                    damaged.splice(at..at + random.usize(..10), whole[from..from + random.usize(..10)].iter().copied());
                }
                reader(&damaged);
            }
        }
    }
}
