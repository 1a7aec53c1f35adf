//! A sandbox as a rollout records it.

use std::path::PathBuf;

use serde::Deserialize;

use crate::codex::protocol::Network;

/// An unknown kind fails to parse, on purpose.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Profile {
    Disabled,
    /// Whoever started Codex has sandboxed all of it.
    External {
        network: Network,
    },
    Managed {
        file_system: FileSystem,
        network: Network,
    },
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FileSystem {
    Unrestricted,
    Restricted { entries: Vec<Entry>, glob_scan_max_depth: Option<u32> },
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Entry {
    pub path: Place,
    pub access: Access,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Place {
    Path { path: PathBuf },
    GlobPattern { pattern: String },
    Special { value: Special },
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Special {
    Root,
    Minimal,
    Tmpdir,
    SlashTmp,
}

/// In the order in which Codex lets one override another on the same path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
    #[serde(alias = "none")]
    Deny,
}
