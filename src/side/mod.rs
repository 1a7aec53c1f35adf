//! What a side question is, whichever runtime answers it: its input, its events and its errors.

mod answer;
pub(crate) mod boundary;
mod channel;
mod command;
mod error;
mod event;
mod image;
pub mod limits;
mod main_task;
mod markdown;
mod question;
mod reporter;
mod request;
mod subject;
mod text;
mod thread;
mod transcript;

pub use answer::Answer;
pub use channel::{Channel, ChannelMessage};
pub use command::Command;
pub(crate) use error::without_json;
pub use error::{Error, ErrorCode, Result};
pub(crate) use event::STOPPED;
pub use event::{Activity, ActivityKind, Delta, Event, Outcome, ToolStatus, Usage};
pub use image::Image;
pub(crate) use main_task::{MainTask, RunningTool};
pub use markdown::is_too_deep;
pub use question::{ApiKey, ChildSpec, Exchange, InFlight, Profile, Question, Runtime};
pub(crate) use reporter::Reporter;
pub(crate) use request::Decision;
pub use request::{Request, RequestKind};
pub(crate) use subject::Subject;
pub(crate) use text::{clip, excerpt, quote};
pub use thread::{State, Thread};
pub(crate) use transcript::{Answerer, Effort, Model, Provider, UserRecord, describe_call, parse_json, text_of};
pub use transcript::{Transcript, TranscriptError};
