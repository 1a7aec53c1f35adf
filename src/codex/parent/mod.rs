//! What can be known of the thread that is asked about. Everything here only reads.
//!
//! A rollout is the parent's record, not the parent. It lacks the profile, the overrides and the present moment. The
//! process that holds the thread, its owner, has them.

mod command_line;
mod file_versions;
mod launch;
mod owner;
mod presence;
mod record;
mod server_view;
mod state;
mod survey;

#[cfg(any(test, fuzzing))]
pub use self::command_line::CommandLine;
pub use self::command_line::parse_override;
pub use self::file_versions::FileVersions;
#[cfg(test)]
pub use self::launch::Launch;
pub use self::owner::{Holder, Ownership, held_threads, lock_path, running_program};
pub use self::presence::main_task;
pub use self::server_view::{list_hooks, read_thread};
pub use self::state::Presence;
pub use self::survey::Parent;
#[cfg(feature = "openclaw")]
pub use self::{command_line::split_option, record::settled_record};
