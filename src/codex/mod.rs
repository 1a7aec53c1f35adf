//! Everything that knows Codex's wire format and files. The rest of the crate sees only side events.
//!
//! Each folder imports only from those before it: `protocol`, `connection`, `rollout`, `parent`, `child`, `threads`.

mod child;
mod connection;
#[cfg(feature = "openclaw")]
mod for_openclaw;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod parent;
mod protocol;
mod rollout;
mod runtime;
mod threads;

pub use child::Kept;
pub use connection::{CodexOptions, Connect, Server};
pub use parent::parse_override;
pub use protocol::Login;
pub(crate) use runtime::Codex;
pub use runtime::Outlook;
pub use threads::{History, Message, Role};
#[cfg(feature = "openclaw")]
pub(crate) use {for_openclaw::McpApproval, parent::split_option, protocol::ConfigTable};
