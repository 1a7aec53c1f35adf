//! The parent's sandbox: how to ask for it again, and how to tell that a child has no more.

use std::path::Path;

use serde_json::{Value, json};

use crate::codex::protocol::{Network, Overrides, SandboxChoice, SandboxSummary};
use crate::codex::rollout::Settings;
use crate::codex::rollout::sandbox::{Access, Entry, FileSystem, Place, Profile, Special};
use crate::side::{Error, Result};

/// The name of a profile that exists only in a child's config.
const REPLICA: &str = "btw-side";

/// The most that a child may do.
#[derive(Debug, Clone, PartialEq)]
pub struct Rights {
    entries: Vec<Entry>,
    glob_depth: Option<u32>,
    network: bool,
    /// No sandbox of Codex's own.
    unconfined: bool,
    external: bool,
    name: Option<String>,
}

impl Rights {
    pub fn of(parent: &Settings, read_only: bool) -> Self {
        let everything = || vec![Entry { path: Place::Special { value: Special::Root }, access: Access::Write }];
        let (entries, glob_depth, network) = match &parent.permission_profile {
            Profile::Managed { file_system: FileSystem::Restricted { entries, glob_scan_max_depth }, network } => {
                (entries.clone(), *glob_scan_max_depth, *network)
            }
            Profile::Managed { network, .. } | Profile::External { network } => (everything(), None, *network),
            Profile::Disabled => (everything(), None, Network::Enabled),
        };
        let mut rights = Self {
            entries,
            glob_depth,
            network: network == Network::Enabled,
            unconfined: parent.permission_profile == Profile::Disabled,
            external: matches!(parent.permission_profile, Profile::External { .. }),
            name: parent.active_permission_profile.as_ref().map(|profile| profile.id.clone()),
        };
        if read_only {
            rights.entries.iter_mut().filter(|e| e.access == Access::Write).for_each(|e| e.access = Access::Read);
            rights = Self { network: false, unconfined: false, external: false, name: None, ..rights };
        }
        rights
    }

    /// Chooses how to ask for these rights, and adds what that needs to `overrides`.
    pub fn request(&self, cwd: &Path, overrides: &mut Overrides) -> Result<SandboxChoice> {
        let writes = self.entries.iter().any(|entry| entry.access == Access::Write);
        match self.name.as_deref() {
            Some(built_in) if built_in.starts_with(':') && !self.limits_reading() => {
                Ok(SandboxChoice::Profile(built_in.into()))
            }
            // The name carries the network rules, which are not recorded. Without network, a profile that lists what
            // may be read is safer copied: the config's may list more by now, and the fork's reply would not show it.
            Some(name) if !name.starts_with(':') && (self.network || self.has(Special::Root, Access::Read)) => {
                self.spell_out(name, overrides)
            }
            _ if self.unconfined => Ok(SandboxChoice::Mode("danger-full-access")),
            _ if self.limits_reading() => self.spell_out(REPLICA, overrides),
            // An external sandbox can only be named when the turn starts.
            _ if self.external || !writes && !self.network => Ok(SandboxChoice::Mode("read-only")),
            _ if self.may_write(cwd) && !self.has(Special::Root, Access::Write) => {
                let roots: Vec<_> = self.writable_paths().filter(|path| *path != cwd).collect();
                let workspace = json!({
                    "writable_roots": roots,
                    "network_access": self.network,
                    "exclude_tmpdir_env_var": !self.has(Special::Tmpdir, Access::Write),
                    "exclude_slash_tmp": !self.has(Special::SlashTmp, Access::Write),
                });
                overrides.set("sandbox_workspace_write", workspace);
                Ok(SandboxChoice::Mode("workspace-write"))
            }
            _ => self.spell_out(REPLICA, overrides),
        }
    }

    /// The `sandboxPolicy` that the child's turn needs, if the fork could not ask for it.
    pub fn turn_policy(&self) -> Option<Value> {
        let network = if self.network { "enabled" } else { "restricted" };
        self.external.then(|| json!({ "type": "externalSandbox", "networkAccess": network }))
    }

    /// Whether a child in `cwd` with this sandbox can write and connect only where the parent can.
    pub fn cover(&self, child: &SandboxSummary, cwd: &Path) -> bool {
        let everywhere = self.has(Special::Root, Access::Write);
        let (writes_covered, network) = match child {
            SandboxSummary::DangerFullAccess => (everywhere && !self.limits_reading(), true),
            SandboxSummary::ExternalSandbox { network_access } => (everywhere, *network_access == Network::Enabled),
            SandboxSummary::ReadOnly { network_access } => (true, *network_access),
            SandboxSummary::WorkspaceWrite {
                writable_roots,
                network_access,
                exclude_tmpdir_env_var,
                exclude_slash_tmp,
            } => {
                let covered = self.may_write(cwd)
                    && writable_roots.iter().all(|root| self.may_write(root))
                    && (*exclude_tmpdir_env_var || self.has(Special::Tmpdir, Access::Write))
                    && (*exclude_slash_tmp || self.has(Special::SlashTmp, Access::Write));
                (covered || everywhere, *network_access)
            }
        };
        writes_covered && (self.network || !network)
    }

    /// Defines the profile `name` entry by entry, since the config may have lost a denial since the parent started.
    fn spell_out(&self, name: &str, overrides: &mut Overrides) -> Result<SandboxChoice> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|entry| entry.access);
        let mut filesystem = serde_json::Map::new();
        for entry in entries {
            let access = match entry.access {
                Access::Read => "read",
                Access::Write => "write",
                Access::Deny => "deny",
            };
            filesystem.insert(entry.path.config_key()?, access.into());
        }
        filesystem.extend(self.glob_depth.map(|depth| ("glob_scan_max_depth".to_owned(), depth.into())));
        let mut profile = json!({ "filesystem": filesystem });
        if name == REPLICA || !self.network {
            profile["network"] = json!({ "enabled": self.network });
        }
        overrides.set_in("permissions", name, profile);
        Ok(SandboxChoice::Profile(name.to_owned()))
    }

    fn limits_reading(&self) -> bool {
        let reads_root = self.has(Special::Root, Access::Read) || self.has(Special::Root, Access::Write);
        !reads_root || self.entries.iter().any(|entry| entry.access == Access::Deny)
    }

    fn has(&self, value: Special, access: Access) -> bool {
        self.entries.contains(&Entry { path: Place::Special { value }, access })
    }

    fn may_write(&self, path: &Path) -> bool {
        self.writable_paths().any(|root| path.starts_with(root))
    }

    fn writable_paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter_map(|entry| match (&entry.path, entry.access) {
            (Place::Path { path }, Access::Write) => Some(path.as_path()),
            _ => None,
        })
    }
}

impl Place {
    fn config_key(&self) -> Result<String> {
        match self {
            Self::Special { value: Special::Root } => Ok(":root".into()),
            Self::Special { value: Special::Minimal } => Ok(":minimal".into()),
            Self::Special { value: Special::Tmpdir } => Ok(":tmpdir".into()),
            Self::Special { value: Special::SlashTmp } => Ok(":slash_tmp".into()),
            Self::GlobPattern { pattern } => Ok(pattern.clone()),
            Self::Path { path } => {
                let key = path.to_string_lossy();
                if key.contains(['*', '?', '[', ']']) {
                    let cause = format!("Codex would read the sandbox path {key} as a pattern");
                    return Err(Error::unsafe_fork(cause, "Use a folder without *, ? or brackets in its name."));
                }
                Ok(key.into_owned())
            }
        }
    }
}
