//! What a question is about.

use schemars::JsonSchema;
use serde::Deserialize;

/// What answers a question about a [`Transcript`](super::Transcript).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Runtime {
    /// One fresh run of the Claude Code CLI
    Claude,
    /// One streaming call to a model provider
    Direct,
}
