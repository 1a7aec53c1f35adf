//! Other programs: those that we start, and those that we only look at.

mod observed;
mod spawned;

pub(crate) use self::observed::{Observed, describe, is_still_running, trees_below};
pub(crate) use self::spawned::Process;
