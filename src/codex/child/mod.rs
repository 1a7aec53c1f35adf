//! The child: how it is planned, forked, checked, asked, kept and released.

mod check;
mod fork;
mod handle;
mod hooks;
mod keep;
mod open_requests;
mod plan;
mod prepared;
mod prompt_hook;
mod rights;
mod turn;
mod turn_report;

pub use self::fork::fork_for_question;
pub use self::keep::{Kept, keep};
pub use self::prepared::PreparedChildren;
#[cfg(any(test, fuzzing))]
pub use self::rights::Rights;
pub use self::turn::run_turn;
