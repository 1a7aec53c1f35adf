//! What goes over the wire to and from a Codex app-server.
//!
//! The types are written by hand and take only the fields that we use, so that a newer Codex can add what it likes.

mod child_calls;
mod config_table;
mod fork;
mod hook;
mod ids;
mod item;
mod notice;
mod server_calls;
mod thread_calls;
mod tool;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::child_calls::*;
pub use self::config_table::ConfigTable;
pub use self::fork::*;
pub use self::hook::{Hook, ListHooks};
pub use self::ids::{ChildId, ThreadId};
pub use self::item::{AgentMessage, Change, Item, TurnItem};
pub use self::notice::{MUTED, Notice, TURN_COMPLETED, Tokens, Turn, TurnError};
pub use self::server_calls::*;
pub use self::thread_calls::*;
pub use self::tool::Tool;

/// A call to Codex. The value is its params.
pub trait Call: Serialize + Sync {
    const METHOD: &'static str;
    type Reply: DeserializeOwned;
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub data: Vec<T>,
    pub next_cursor: Option<String>,
}
