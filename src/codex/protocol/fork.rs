//! The call that makes a child, and what its reply says of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, ChildId, ConfigTable, ThreadId};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ForkThread {
    pub thread_id: ThreadId,
    pub ephemeral: bool,
    /// Keeps the reply small.
    pub exclude_turns: bool,
    #[serde(flatten)]
    pub settings: ForkSettings,
    pub config: ConfigTable,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ForkSettings {
    Inherited { experimental_prediction_mode: bool },
    Named(Box<NamedSettings>),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NamedSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub model_provider: String,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_policy: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals_reviewer: Option<String>,
    /// `Some(None)` unsets the config's tier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_tier: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_workspace_roots: Option<Vec<PathBuf>>,
    #[serde(flatten)]
    pub sandbox: SandboxChoice,
}

/// How a fork names its sandbox.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum SandboxChoice {
    #[serde(rename = "sandbox")]
    Mode(&'static str),
    #[serde(rename = "permissions")]
    Profile(String),
}

/// Only the child's id has to be understood at once, so that a child that fails its check is still released.
#[derive(Deserialize)]
pub struct Forked {
    pub thread: ForkedThread,
    /// Reads as [`Granted`].
    #[serde(flatten)]
    pub settings: Value,
}

#[derive(Deserialize)]
pub struct ForkedThread {
    pub id: ChildId,
    pub ephemeral: Option<bool>,
}

impl Call for ForkThread {
    const METHOD: &'static str = "thread/fork";
    type Reply = Forked;
}

/// What the fork's reply says of the child.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Granted {
    pub model: String,
    pub model_provider: String,
    pub reasoning_effort: Option<String>,
    pub service_tier: Option<String>,
    pub cwd: PathBuf,
    pub approval_policy: Value,
    pub approvals_reviewer: String,
    pub sandbox: SandboxSummary,
    pub active_permission_profile: Option<Named>,
    #[serde(default)]
    pub instruction_sources: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Named {
    pub id: String,
}

/// A child's sandbox, as the fork's reply sums it up. Read denials do not show here.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SandboxSummary {
    DangerFullAccess,
    ExternalSandbox {
        network_access: Network,
    },
    ReadOnly {
        network_access: bool,
    },
    WorkspaceWrite {
        writable_roots: Vec<PathBuf>,
        network_access: bool,
        exclude_tmpdir_env_var: bool,
        exclude_slash_tmp: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    Restricted,
    Enabled,
}
