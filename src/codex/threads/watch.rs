//! Tells when a thread's history or state may have changed. Subscribing to it would be a write, so its files and its
//! owner are watched instead.

use std::time::Duration;

use crate::codex::connection::Client;
use crate::codex::parent::{FileVersions, Holder, Ownership, lock_path, read_thread};
use crate::codex::protocol::{ThreadId, ThreadInfo};
use crate::side::Result;

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// Every so many looks, a running turn's status and the owner are looked at too.
const CLOSER_LOOK: u32 = 3;
/// Of a Codex on another machine nothing can be seen, so a change is announced this often.
const REMOTE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Watch {
    thread: ThreadInfo,
    /// The rollout, and the lock, which Codex takes anew when an edit moves the thread to another rollout.
    files: FileVersions,
    ownership: Ownership,
    /// Codex indexes a record just after it writes it, so each change is announced twice.
    owes_echo: bool,
}

impl Watch {
    pub async fn start(client: &Client, id: &ThreadId) -> Result<Self> {
        let mut files = FileVersions::of([lock_path(&client.home, id)]);
        let (thread, ownership) = tokio::join!(read_thread(client, id), Ownership::of(client, id));
        let thread = thread?;
        files.add(thread.path.clone());
        Ok(Self { thread, files, ownership, owes_echo: true })
    }

    /// Waits for the next change. After an error, the next call announces one as soon as Codex answers again.
    pub async fn changed(&mut self, client: &Client) -> Result<()> {
        if !client.is_in_sight() {
            tokio::time::sleep(REMOTE_INTERVAL).await;
            return Ok(());
        }
        let is_echo = self.owes_echo;
        for look in 1_u32.. {
            tokio::time::sleep(LOOK_INTERVAL).await;
            if is_echo
                || client.router.is_closed()
                || !self.files.are_current()
                || look % CLOSER_LOOK == 0 && self.state_changed(client).await
            {
                break;
            }
        }
        self.owes_echo = true;
        let owes_echo = !is_echo || !self.files.are_current();
        *self = Self { owes_echo, ..Self::start(client, &self.thread.id).await? };
        Ok(())
    }

    /// An approval and a killed Codex leave no mark in a file.
    async fn state_changed(&self, client: &Client) -> bool {
        let id = &self.thread.id;
        let is_held = |ownership: &Ownership| !matches!(ownership.holder, Holder::Nobody);
        is_held(&self.ownership) && !is_held(&Ownership::of(client, id).await)
            || self.thread.is_active()
                && !read_thread(client, id).await.is_ok_and(|now| now.status == self.thread.status)
    }
}
