//! A program that we start and that never outlives us.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::task::AbortOnDropHandle;

use super::observed::trees_below;

/// btw's own secrets, which are no business of the programs that it starts.
const OUR_SECRETS: [&str; 3] = ["BTW_TOKEN", "BTW_CODEX_TOKEN", "BTW_API_KEY"];
const STDERR_KEPT: usize = 2 << 10;

/// Leads a process group of its own, so Ctrl-C reaches only us. Dropping it kills the whole group.
pub(crate) struct Process {
    child: Box<dyn ChildWrapper>,
    stderr: AbortOnDropHandle<String>,
    killed: bool,
}

pub(crate) struct Exit {
    /// `None` if the program had to be killed.
    pub status: Option<ExitStatus>,
    /// The last of what it wrote to stderr.
    pub stderr: String,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        for name in OUR_SECRETS {
            command.env_remove(name);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            return Err(io::Error::other("the program has no pipes"));
        };
        let stderr = AbortOnDropHandle::new(tokio::spawn(last_words(stderr)));
        Ok((Self { child, stderr, killed: false }, stdin, stdout))
    }

    /// Gives the program `grace` to exit by itself, then kills whatever is left of its group.
    pub async fn finish(mut self, grace: Duration) -> Exit {
        let status = tokio::time::timeout(grace, self.child.inner_mut().wait()).await.ok().and_then(Result::ok);
        if let Some(pid) = self.child.id().filter(|_| status.is_none()) {
            // A program that is stuck cannot end what it has started in groups of their own, as Codex does commands.
            kill_descendants(pid);
        }
        self.kill();
        self.child.inner_mut().wait().await.ok();
        // A descendant outside the group may hold the pipe open.
        let stderr = tokio::time::timeout(Duration::from_millis(100), &mut self.stderr).await;
        Exit { status, stderr: stderr.ok().and_then(Result::ok).unwrap_or_default() }
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            // It fails only if the group is empty already.
            self.child.start_kill().ok();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn kill_descendants(root: u32) {
    let descendants = trees_below(root).into_iter().flatten();
    for pid in descendants.filter_map(|process| Pid::from_raw(process.pid.try_into().ok()?)) {
        // It fails only if the process has ended meanwhile.
        kill_process(pid, Signal::KILL).ok();
    }
}

/// Drains `stderr`, so that a flood never blocks the program, and returns its end.
async fn last_words(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::with_capacity(4 * STDERR_KEPT);
    while stderr.read_buf(&mut kept).await.is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    String::from_utf8_lossy(&kept).trim().to_owned()
}
