//! Real programs around a scripted model, for btw's tests, benchmarks and demo.
//!
//! Only the model is made up. Every program runs with a clean environment and a home of its own, and talks to
//! loopback alone. Nothing here uses btw's code, so it can judge it. Anything unexpected panics.

pub mod browser;
pub mod install;
pub mod model;
pub mod openclaw;
pub mod peer;
pub mod processes;
pub mod provider;
pub mod rpc;
pub mod soak;
pub mod tape;

mod acts;
mod host;
mod served;
mod terminal;
mod world;

use std::time::{Duration, Instant};

pub use host::{Host, daemon_socket};
pub use install::{NEW, OLD, VERSIONS};
pub use model::{Gate, Model, Reply};
pub use served::{Served, ask, events_of, join, result_of};
pub use terminal::Terminal;
pub use world::{World, files_holding};

/// How long anything may take on a busy machine before a test calls it stuck.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Waits until `look` finds something.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep((started.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(100))).await;
    }
}

/// Waits until `holds`.
pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, async || holds().then_some(())).await;
}
