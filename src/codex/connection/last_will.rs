//! Stops our children on a shared server if we are killed.
//!
//! Codex lets a turn run on when its client goes, and nothing of ours runs after SIGKILL. So a shell holds a copy of
//! our socket, and when its input ends, it sends the last messages that we left with it.

use std::os::fd::OwnedFd;
use std::process::Stdio;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

use super::router::Router;
use crate::codex::protocol::{Call, ChildId, Interrupt, StopCommands};

/// Each line is a `printf` format. It is sent several times, since an interrupt can miss a turn that is just starting.
const EXECUTOR: &str = r#"
while IFS= read -r line; do will=$line; done
[ -z "$will" ] || for attempt in 1 2 3 4; do printf "$will" || break; sleep 0.25; done"#;

/// Keeps the will current for as long as this runs. Dropping it ends the shell without a word.
pub async fn maintain(socket: OwnedFd, router: &Router) -> std::io::Result<()> {
    router.children_changed.notified().await;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", EXECUTOR]).env_clear().env("PATH", "/usr/bin:/bin");
    // A group of its own, so that a signal from the terminal spares it.
    command.process_group(0).kill_on_drop(true).stdin(Stdio::piped()).stdout(socket).stderr(Stdio::null());
    let mut executor = command.spawn()?;
    let input = executor.stdin.as_mut().ok_or(std::io::ErrorKind::BrokenPipe)?;
    loop {
        let will: String = router.children().iter().map(stop).collect();
        input.write_all(format!("{will}\n").as_bytes()).await?;
        router.children_changed.notified().await;
    }
}

fn stop(thread_id: &ChildId) -> String {
    escaped_frame(Interrupt { thread_id, turn_id: "" }) + &escaped_frame(StopCommands { thread_id })
}

fn escaped_frame<C: Call>(call: C) -> String {
    let message = json!({ "id": uuid::Uuid::new_v4().to_string(), "method": C::METHOD, "params": call });
    let mut frame = Frame::message(message.to_string(), OpCode::Data(Data::Text), true);
    frame.header_mut().mask = Some([0; 4]);
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    frame.format(&mut bytes).ok();
    bytes.iter().map(|byte| format!("\\{byte:03o}")).collect()
}
