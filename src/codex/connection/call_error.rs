//! Why a call to Codex failed, and what that means to whoever asked.

use crate::side::{Error, ErrorCode, limits};

pub const OVERLOADED: i32 = -32001;
/// The code of the refusal that stands in for a reply over the line limit.
pub const TOO_LARGE: i32 = -32099;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("the connection to Codex closed during {method}")]
    Closed { method: &'static str },
    #[error("Codex refused {method}: {message}")]
    Refused { method: &'static str, code: i32, message: String },
    #[error("Codex gave no usable reply to {method}: {cause}")]
    Unusable { method: &'static str, cause: String },
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        const NO_THREAD: [&str; 4] = ["no rollout found", "thread not loaded", "invalid thread id", "thread not found"];
        match &error {
            CallError::Closed { .. } => connection_lost(),
            CallError::Refused { code: TOO_LARGE, .. } => too_large(),
            CallError::Refused { code: OVERLOADED, .. } => {
                Self::new(ErrorCode::Busy, "Codex is overloaded. Ask again in a moment.")
            }
            CallError::Refused { method: "thread/read" | "thread/fork", message, .. }
                if NO_THREAD.iter().any(|sign| message.contains(sign)) =>
            {
                Self::no_thread("Codex has no such thread, or it has had no turn yet")
            }
            _ => Self::unavailable(format!("{error}. Run `btw doctor` to check the set-up.")),
        }
    }
}

pub fn connection_lost() -> Error {
    Error::unavailable("The connection to Codex was lost. Ask again, and btw will reconnect.")
}

pub fn too_large() -> Error {
    limits::exceeded("A message from Codex", limits::LINE, "Ask for less at once.")
}
