//! Reaching a Codex app-server, routing what it says, and reaching it again when it is gone.

mod call_error;
mod client;
mod connector;
mod files;
mod last_will;
mod liveness;
mod options;
mod pump;
mod router;
mod server_request;
mod transport;
pub mod version;

pub use self::call_error::{CallError, connection_lost, too_large};
pub use self::client::Client;
pub use self::connector::{Connector, Server};
pub use self::files::{list_folder, read_file};
pub use self::options::{CodexOptions, Connect};
pub use self::router::Incoming;
#[cfg(any(test, fuzzing))]
pub use self::router::Router;
pub use self::server_request::ServerRequest;
#[cfg(feature = "openclaw")]
pub use self::server_request::is_about_mcp_tool;
pub use self::transport::{INSTALL, Reach};
