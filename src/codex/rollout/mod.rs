//! The only reader of a rollout, the file in which Codex records a thread.
//!
//! The format is Codex's own and may change, so whatever cannot be understood counts as not known.

mod appended;
mod file;
mod progress;
mod record;
mod recorded;
mod reverse_lines;
pub mod sandbox;
mod settings;
mod tool_call;
mod tools;

pub use self::appended::appended_items;
pub use self::file::Rollout;
pub use self::progress::{Detail, LastTurn, Progress, UnlistedCall};
pub use self::recorded::{Depth, Recorded};
pub use self::settings::Settings;
pub use self::tool_call::CallPhase;
