//! What a side question is, whichever runtime answers it: its input, its events and its errors.

mod answer;
pub(crate) mod boundary;
mod channel;
mod command;
mod error;
mod event;
mod image;
pub mod limits;
mod question;
mod reporter;
mod request;
mod subject;
mod transcript;

pub use answer::Answer;
pub use channel::{Channel, ChannelMessage};
pub use command::Command;
pub use error::{Error, ErrorCode, Result};
pub use event::{Activity, ActivityKind, Delta, Event, Outcome, Usage};
pub use image::Image;
pub use question::{ChildSpec, Exchange, InFlight, Question, Runtime};
pub(crate) use reporter::Reporter;
pub(crate) use request::Decision;
pub use request::{Request, RequestKind};
pub(crate) use subject::Subject;
pub use transcript::{Transcript, TranscriptError};

/// The start of `text` on one line, with an ellipsis if there is more than `chars` characters of it.
pub(crate) fn excerpt(text: &str, chars: usize) -> String {
    let mut flat = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut excerpt: String = flat.by_ref().take(chars).collect();
    if flat.next().is_some() {
        excerpt.push('…');
    }
    excerpt
}
