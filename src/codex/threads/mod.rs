//! The threads that can be asked about: listing them, choosing one, and following its history.

pub mod choose;
pub mod history;
pub mod list;
mod watch;

pub use self::history::{History, Message, Role};
pub use self::watch::Watch;
