//! btw as a JSON-RPC 2.0 service, on lines of text or on a WebSocket. Both serve the same module.

mod api;
mod caller;
mod guard;
mod lines;
mod messages;
mod methods;
mod socket;
mod unread;

pub use api::schema;
pub use lines::serve_lines;
pub use socket::Socket;
#[cfg(feature = "openclaw")]
pub(crate) use {lines::serve_lines_with, messages::failed, messages::parse};
