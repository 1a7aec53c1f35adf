//! A sandbox as a rollout records it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::codex::protocol::Network;

/// An unknown kind fails to parse, on purpose.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Sandbox {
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

/// The `sandbox_policy` of rollouts that have no `permission_profile`. An unknown field might limit reading.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum OlderSandbox {
    DangerFullAccess {},
    ReadOnly {
        #[serde(default)]
        network_access: bool,
    },
    WorkspaceWrite {
        #[serde(default)]
        writable_roots: Vec<PathBuf>,
        network_access: bool,
        exclude_tmpdir_env_var: bool,
        exclude_slash_tmp: bool,
    },
}

impl OlderSandbox {
    pub fn in_folder(self, cwd: &Path) -> Sandbox {
        let (writable, has_network) = match self {
            Self::DangerFullAccess {} => return Sandbox::Disabled,
            Self::ReadOnly { network_access } => (Vec::new(), network_access),
            Self::WorkspaceWrite { mut writable_roots, network_access, exclude_tmpdir_env_var, exclude_slash_tmp } => {
                writable_roots.push(cwd.to_owned());
                let mut places: Vec<_> = writable_roots.into_iter().map(|path| Place::Path { path }).collect();
                places.extend((!exclude_tmpdir_env_var).then_some(Place::Special { value: Special::Tmpdir }));
                places.extend((!exclude_slash_tmp).then_some(Place::Special { value: Special::SlashTmp }));
                (places, network_access)
            }
        };
        let mut entries = vec![Entry { path: Place::Special { value: Special::Root }, access: Access::Read }];
        entries.extend(writable.into_iter().map(|path| Entry { path, access: Access::Write }));
        Sandbox::Managed {
            file_system: FileSystem::Restricted { entries, glob_scan_max_depth: None },
            network: if has_network { Network::Enabled } else { Network::Restricted },
        }
    }
}
