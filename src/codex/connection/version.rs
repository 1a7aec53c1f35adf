//! The Codex versions at which something changes for us.

use semver::Version;

use super::transport::INSTALL;
use crate::side::{Error, Result};

pub const OLDEST: Version = Version::new(0, 154, 0);
/// The first version known to keep the history out of its log when a model reviews an approval.
pub const DISCREET_REVIEWER: Version = Version::new(0, 166, 0);
/// The first version known to have prediction mode, to keep a turn's input out of its log, and to record other rights
/// as soon as a thread is resumed with them.
pub const MODERN: Version = Version::new(0, 177, 0);

/// The version in a user agent such as `btw/0.177.4 (Debian; x86_64)`, if we support it.
pub fn of_user_agent(user_agent: &str) -> Result<Version> {
    let named = user_agent.split_once('/').and_then(|(_, rest)| rest.split_whitespace().next());
    match named.and_then(|text| Version::parse(text).ok()) {
        // A build from source says 0.0.0. What is safe on the oldest Codex is safe on any.
        Some(version) if version >= OLDEST || version == Version::new(0, 0, 0) => Ok(version),
        _ => Err(Error::unavailable(format!(
            "Codex {} is too old: btw needs {OLDEST} or newer. Update it with `{INSTALL}`.",
            named.unwrap_or("of an unknown version"),
        ))),
    }
}
