//! A thread's settings, as a rollout records them.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::sandbox::{OlderSandbox, Sandbox};
use crate::codex::protocol::Named;

/// What a `turn_context` or `thread_settings_applied` record says.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Settings {
    pub model: String,
    pub cwd: PathBuf,
    pub approval_policy: Value,
    #[serde(default = "reviewed_by_user")]
    pub approvals_reviewer: String,
    permission_profile: Option<Value>,
    /// All that older rollouts say of the sandbox.
    sandbox_policy: Option<Value>,
    pub active_permission_profile: Option<Named>,
    #[serde(alias = "reasoning_effort")]
    pub effort: Option<String>,
    pub personality: Option<String>,
    pub collaboration_mode: Option<Mode>,
    pub model_provider_id: Option<String>,
    pub service_tier: Option<String>,
    #[serde(alias = "workspace_roots")]
    pub runtime_workspace_roots: Option<Vec<PathBuf>>,
    pub multi_agent_version: Option<String>,
}

impl Settings {
    pub fn parse(record: &RawValue) -> serde_json::Result<Self> {
        serde_json::from_str(record.get())
    }

    /// `None` if it is of a kind that we do not know.
    pub fn sandbox(&self) -> Option<Sandbox> {
        match (&self.permission_profile, &self.sandbox_policy) {
            (Some(profile), _) => Sandbox::deserialize(profile).ok(),
            (None, policy) => Some(OlderSandbox::deserialize(policy.as_ref()?).ok()?.in_folder(&self.cwd)),
        }
    }

    /// Whether a child made for `earlier` would be made the same for these.
    pub fn are_as(&self, earlier: &Self) -> bool {
        let rights = |of: &Self| (of.sandbox(), of.active_permission_profile.clone(), of.cwd.clone());
        let approvals = |of: &Self| (of.approval_policy.clone(), of.approvals_reviewer.clone());
        let model = |of: &Self| (of.model.clone(), of.effort.clone());
        rights(self) == rights(earlier) && approvals(self) == approvals(earlier) && model(self) == model(earlier)
    }

    /// Adds what only an `older` record of the other kind has.
    pub fn complete_from(&mut self, older: Self) {
        self.model_provider_id = self.model_provider_id.take().or(older.model_provider_id);
        self.service_tier = self.service_tier.take().or(older.service_tier);
        self.multi_agent_version = self.multi_agent_version.take().or(older.multi_agent_version);
        if self.runtime_workspace_roots.is_none() && self.cwd == older.cwd {
            self.runtime_workspace_roots = older.runtime_workspace_roots;
        }
    }
}

fn reviewed_by_user() -> String {
    "user".into()
}

/// Such as plan mode.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Mode {
    pub mode: String,
    pub settings: ModeSettings,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ModeSettings {
    pub developer_instructions: Option<String>,
}
