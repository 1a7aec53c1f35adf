//! Why a call to Codex failed, and what that means to whoever asked.

use crate::side::{Error, ErrorCode, limits};

const OVERLOADED: i32 = -32001;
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
        const ABOUT_PARENT: [&str; 4] = ["thread/read", "thread/fork", "hooks/list", "experimentalFeature/list"];
        match &error {
            CallError::Closed { .. } => connection_lost(),
            CallError::Refused { code: TOO_LARGE, .. } => too_large(),
            CallError::Refused { code, message, .. } if is_passing(*code, message) => {
                Self::new(ErrorCode::Busy, "Codex is overloaded. Ask again in a moment.")
            }
            CallError::Refused { method, message, .. }
                if ABOUT_PARENT.contains(method) && NO_THREAD.iter().any(|sign| message.contains(sign)) =>
            {
                Self::new(
                    ErrorCode::NoThread,
                    "Codex has no thread with this id that has had a turn. `btw threads --all` lists those that it has.",
                )
            }
            CallError::Refused { .. } => Self::unavailable(format!("{error}. Ask again once that is resolved.")),
            CallError::Unusable { .. } => Self::unavailable(format!("{error}. If that happens again, update btw.")),
        }
    }
}

/// Whether a refusal means that Codex did nothing, and that the same call will work in a moment.
pub fn is_passing(code: i32, message: &str) -> bool {
    // On 0.154, the index of a thread that is busy in another process lags behind its rollout.
    code == OVERLOADED || message.contains("is behind durable rollout")
}

pub fn connection_lost() -> Error {
    Error::unavailable("The connection to Codex was lost. Ask again, and btw will reconnect.")
}

pub fn too_large() -> Error {
    limits::exceeded("A message from Codex", limits::LINE, "Ask for less at once.")
}
