//! Ask an agent something on the side, without disturbing its run or adding to its context.
//!
//! btw forks a Codex thread into an ephemeral child that has the parent's rights, marks the inherited history as
//! reference only, streams the child's answer and discards it. This is all that a Gateway needs:
//!
//! ```no_run
//! use btw::{Btw, Event, Options, Question};
//!
//! # async fn side_question(thread_id: &str) {
//! let btw = Btw::new(Options::default());
//! let question = Question::new(thread_id, "Which file are you editing?");
//! let mut answer = btw.ask(Question { forward_requests: true, ..question });
//!
//! while let Some(event) = answer.next().await {
//!     match event {
//!         Event::Delta(text) => print!("{}", text.delta),
//!         Event::Activity(activity) => eprintln!("{}", activity.text),
//!         Event::Request(request) => request.decline(),
//!         Event::Result(outcome) => println!("\nerror: {:?}", outcome.error),
//!     }
//! }
//! btw.close().await;
//! # }
//! ```
//!
//! With `default-features = false` you get only this. The feature `service` adds the JSON-RPC API, and `direct` adds
//! the runtime that calls a model provider.

#![warn(missing_docs)]

mod btw;
mod codex;
mod lines;
#[cfg(feature = "openclaw")]
#[doc(hidden)]
pub mod openclaw;
mod process;
mod project;
#[cfg(feature = "service")]
pub mod service;
mod side;
mod transcript;

pub use btw::{Btw, Options};
#[cfg(fuzzing)]
pub use codex::fuzz;
pub use codex::{CodexOptions, Connect, History, Kept, Login, Message, Outlook, Role, Server, parse_override};
pub use side::{
    Activity, ActivityKind, Answer, ApiKey, Channel, ChannelMessage, ChildSpec, Command, Delta, Error, ErrorCode,
    Event, Exchange, Image, InFlight, Outcome, Profile, Question, Request, RequestKind, Result, Runtime, State, Thread,
    ToolStatus, Transcript, TranscriptError, Usage, is_too_deep, limits,
};
pub use transcript::ClaudeCode;

/// Makes a property test quick and repeatable. `PROPTEST_CASES` runs it for longer.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
