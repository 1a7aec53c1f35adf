//! Tells a Codex that is frozen from one that is only waiting for its model.

use std::time::Duration;

use serde_json::json;

use super::router::Router;
use crate::codex::protocol::{Call, ListLoadedThreads};

const INTERVAL: Duration = Duration::from_secs(4);
/// Counted and not timed, so that a pause of our own, as by Ctrl-Z, is not held against Codex.
const MISSED_PROBES: u32 = 4;

/// Returns once Codex has been silent for about 20 s, although we wait for it and have asked whether it is there.
pub async fn until_frozen(router: &Router) {
    let (mut before, mut missed) = (None, 0);
    while missed <= MISSED_PROBES {
        tokio::time::sleep(INTERVAL).await;
        let now = router.progress();
        missed = if now.is_some() && now == before { missed + 1 } else { 0 };
        if missed == 1 {
            // It passes the calls that wait their turn, and any reply to it will do.
            router.send(json!({ "id": "probe", "method": ListLoadedThreads::METHOD, "params": {} }).to_string());
        }
        before = now;
    }
}
