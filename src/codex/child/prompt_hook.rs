//! Runs the user's `UserPromptSubmit` hooks for a Codex that cannot do so without a trace.
//!
//! Codex shows those hooks only a turn's input, and 0.154 copies that input into its log. So there the question is
//! injected, and the hooks get it from us, by Codex's hook protocol.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::hooks::blocked;
use crate::codex::connection::{CodexOptions, INSTALL};
use crate::codex::protocol::Hook;
use crate::process::Process;
use crate::side::{Error, Result, limits};

const BLOCK: i32 = 2;

pub struct Prompt<'a> {
    pub text: &'a str,
    pub child: &'a str,
    pub cwd: &'a Path,
    pub model: &'a str,
}

pub fn cannot_run() -> Error {
    let cause = "this Codex would log the question on its way to your UserPromptSubmit hook, and btw cannot run that \
                 hook in its place";
    Error::unsafe_fork(cause, &format!("Update Codex with `{INSTALL}`."))
}

/// Fails unless `hook` ran and let the prompt pass.
pub async fn run(hook: &Hook, prompt: &Prompt<'_>, options: &CodexOptions) -> Result<()> {
    let mut command = Command::new(options.path_variable("SHELL").unwrap_or("/bin/sh".into()));
    command.arg("-lc").arg(hook.command.as_ref().ok_or_else(cannot_run)?);
    command.current_dir(prompt.cwd).env_clear().envs(options.env.iter().cloned());
    let input = json!({
        "hook_event_name": "UserPromptSubmit",
        "prompt": prompt.text,
        "session_id": prompt.child,
        "turn_id": prompt.child,
        "transcript_path": null,
        "cwd": prompt.cwd,
        "model": prompt.model,
        "permission_mode": "default",
    });

    let patience = Duration::from_secs(hook.timeout_sec.unwrap_or(600));
    let (process, mut stdin, stdout) = Process::spawn(command).map_err(|_| cannot_run())?;
    let (mut output, mut stdout) = (Vec::new(), stdout.take(limits::MIB as u64));
    // A hook may well exit without reading its input.
    let write = async move { stdin.write_all(input.to_string().as_bytes()).await.ok() };
    let (_, _, exit) = tokio::join!(write, stdout.read_to_end(&mut output), process.finish(patience));

    let verdict: Value = serde_json::from_slice(&output).unwrap_or_default();
    let reason = verdict["reason"].as_str().or(verdict["stopReason"].as_str()).unwrap_or("no reason given");
    match exit.status.and_then(|status| status.code()) {
        Some(BLOCK) => Err(blocked(&exit.stderr)),
        // The shell's own codes for a program that it could not run.
        None | Some(126 | 127) => Err(cannot_run()),
        Some(0) if verdict["decision"] == "block" || verdict["continue"] == false => Err(blocked(reason)),
        Some(_) => Ok(()),
    }
}
