//! Counts the bytes that wait for one caller to read them, in whichever queue they are.

use tokio::sync::watch;

#[derive(Default)]
pub(super) struct Unread(watch::Sender<usize>);

/// A message's part of the count, until it is dropped.
pub(super) struct Share {
    total: watch::Sender<usize>,
    bytes: usize,
}

impl Unread {
    pub fn bytes(&self) -> usize {
        *self.0.borrow()
    }

    pub fn add(&self, bytes: usize) -> Share {
        self.0.send_modify(|total| *total += bytes);
        Share { total: self.0.clone(), bytes }
    }

    pub async fn until_below(&self, limit: usize) {
        self.0.subscribe().wait_for(|total| *total < limit).await.ok();
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.total.send_modify(|total| *total -= self.bytes);
    }
}
