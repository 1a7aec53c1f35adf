//! Everything that knows Codex's wire format and files. The rest of the crate sees only side events.

mod call_error;
mod child;
mod client;
mod expected;
mod fork;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod history;
mod hooks;
mod item;
mod keep;
mod link;
mod options;
mod overrides;
mod parent;
mod permissions;
mod plan;
mod prepared;
mod prompt_hook;
mod requests;
mod reverse_lines;
mod rollout;
mod router;
mod runtime;
mod stamps;
mod teller;
mod threads;
mod tools;
mod transport;
mod turn;
mod wire;

pub use history::{History, Message, Role};
pub use keep::Kept;
pub use link::{Login, Server};
pub use options::{CodexOptions, Connect};
pub(crate) use runtime::Codex;
pub use threads::Thread;
