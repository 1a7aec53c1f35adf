//! The threads that can be asked about: listing them, choosing one, and reading its history.

pub mod choose;
pub mod history;
pub mod list;

pub use self::history::{History, Message, Role};
pub use self::list::Thread;
