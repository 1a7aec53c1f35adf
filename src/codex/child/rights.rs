//! The parent's sandbox: how to ask for it again, and how to tell that a child has no more.

use std::path::Path;

use serde_json::{Value, json};

use crate::codex::protocol::{ConfigTable, Network, SandboxChoice, SandboxSummary};
use crate::codex::rollout::Settings;
use crate::codex::rollout::sandbox::{Access, Entry, FileSystem, Place, Sandbox, Special};

/// The name of a profile that exists only in a child's config.
const REPLICA: &str = "btw-side";
/// The built-in profile, which managed requirements allow where they refuse a sandbox mode.
pub const READ_ONLY: &str = ":read-only";

/// The most that a child may do.
#[derive(Debug, Clone, PartialEq)]
pub struct Rights {
    entries: Vec<Entry>,
    glob_depth: Option<u32>,
    network: bool,
    /// No sandbox of Codex's own.
    unconfined: bool,
    external: bool,
    pub name: Option<String>,
}

impl Rights {
    /// `None` if the parent's sandbox is of a kind that we do not know.
    pub fn of(parent: &Settings) -> Option<Self> {
        let sandbox = parent.sandbox()?;
        let everything = || vec![Entry { path: Place::Special { value: Special::Root }, access: Access::Write }];
        let (entries, glob_depth, network) = match &sandbox {
            Sandbox::Managed { file_system: FileSystem::Restricted { entries, glob_scan_max_depth }, network } => {
                (entries.clone(), *glob_scan_max_depth, *network)
            }
            Sandbox::Managed { network, .. } | Sandbox::External { network } => (everything(), None, *network),
            Sandbox::Disabled => (everything(), None, Network::Enabled),
        };
        Some(Self {
            entries,
            glob_depth,
            network: network == Network::Enabled,
            unconfined: sandbox == Sandbox::Disabled,
            external: matches!(sandbox, Sandbox::External { .. }),
            name: parent.active_permission_profile.as_ref().map(|profile| profile.id.clone()),
        })
    }

    /// These rights without writing and without the network. `rules` is a folder of command rules, if there is one.
    pub fn read_only(mut self, rules: Option<&Path>) -> Self {
        self.entries
            .iter_mut()
            .filter(|entry| entry.access == Access::Write)
            .for_each(|entry| entry.access = Access::Read);
        // A command that a rule allows runs outside the sandbox, unless that would lose a denial. Any denial will do.
        self.entries.extend(rules.map(|path| Entry { path: Place::Path { path: path.into() }, access: Access::Deny }));
        Self { network: false, unconfined: false, external: false, name: Some(READ_ONLY.into()), ..self }
    }

    /// Chooses how to ask for these rights, and adds what that needs to `overrides`. Else says why it cannot be done.
    pub fn request(&self, cwd: &Path, overrides: &mut ConfigTable) -> Result<SandboxChoice, String> {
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
        // For a thread without an environment, Codex lists /tmp among the roots.
        let is_tmp = |root: &Path| root == Path::new("/tmp") && self.has(Special::SlashTmp, Access::Write);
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
                    && writable_roots.iter().all(|root| self.may_write(root) || is_tmp(root))
                    && (*exclude_tmpdir_env_var || self.has(Special::Tmpdir, Access::Write))
                    && (*exclude_slash_tmp || self.has(Special::SlashTmp, Access::Write));
                (covered || everywhere, *network_access)
            }
        };
        writes_covered && (self.network || !network)
    }

    /// Defines the profile `name` entry by entry, since the config may have lost a denial since the parent started.
    fn spell_out(&self, name: &str, overrides: &mut ConfigTable) -> Result<SandboxChoice, String> {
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
        overrides.set_at(&["permissions", name], profile);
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
    fn config_key(&self) -> Result<String, String> {
        match self {
            Self::Special { value: Special::Root } => Ok(":root".into()),
            Self::Special { value: Special::Minimal } => Ok(":minimal".into()),
            Self::Special { value: Special::Tmpdir } => Ok(":tmpdir".into()),
            Self::Special { value: Special::SlashTmp } => Ok(":slash_tmp".into()),
            Self::GlobPattern { pattern } => Ok(pattern.clone()),
            Self::Path { path } => {
                let key = path.to_string_lossy();
                if key.contains(['*', '?', '[', ']']) {
                    return Err(format!("Codex would read the sandbox path {key} as a pattern"));
                }
                Ok(key.into_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_tmp_is_covered_only_if_the_parent_may_write_there() {
        let writable = |path| Entry { path, access: Access::Write };
        let parent = |entries| Rights {
            entries,
            glob_depth: None,
            network: false,
            unconfined: false,
            external: false,
            name: None,
        };
        let child = |root: &str| SandboxSummary::WorkspaceWrite {
            writable_roots: vec![root.into()],
            network_access: false,
            exclude_tmpdir_env_var: true,
            exclude_slash_tmp: true,
        };
        let cwd = Path::new("/project");
        let project = writable(Place::Path { path: cwd.into() });
        let with_tmp = parent(vec![project.clone(), writable(Place::Special { value: Special::SlashTmp })]);
        assert!(with_tmp.cover(&child("/tmp"), cwd));
        assert!(!with_tmp.cover(&child("/var/tmp"), cwd));
        assert!(!parent(vec![project]).cover(&child("/tmp"), cwd));
    }
}
