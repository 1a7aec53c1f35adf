//! The largest inputs that btw takes. Anything larger is refused with [`ErrorCode::TooLarge`](super::ErrorCode).

use super::{Error, ErrorCode, Result};

pub(crate) const MIB: usize = 1 << 20;

/// Bytes in a question. Codex takes as many characters.
pub const QUESTION: usize = MIB;
/// Earlier exchanges in a follow-up.
pub const HISTORY_EXCHANGES: usize = 1_000;
/// Bytes in the earlier exchanges together.
pub const HISTORY: usize = 8 * MIB;
/// Bytes in the running prompt and its partial reply together.
pub const IN_FLIGHT: usize = 4 * MIB;
/// Images in a question.
pub const IMAGE_COUNT: usize = 16;
/// Bytes in the images together, before base64.
pub const IMAGES: usize = 24 * MIB;
/// Bytes in an answer.
pub const ANSWER: usize = 16 * MIB;
/// Bytes in one message from Codex or from a CLI backend.
pub const LINE: usize = 64 * MIB;
/// Bytes in one request to `btw serve`.
pub const REQUEST: usize = 48 * MIB;
/// Bytes in a transcript file.
pub const TRANSCRIPT: usize = 256 * MIB;

/// Refuses `size` bytes of `what` if that is over `limit`.
pub(crate) fn check(what: &str, size: usize, limit: usize, remedy: &str) -> Result<()> {
    if size > limit { Err(exceeded(what, limit, remedy)) } else { Ok(()) }
}

pub(crate) fn exceeded(what: &str, limit: usize, remedy: &str) -> Error {
    Error::new(ErrorCode::TooLarge, format!("{what} is over the limit of {} MiB. {remedy}", limit / MIB))
}
