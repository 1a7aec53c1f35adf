//! What a child must be like, and the check of Codex's reply against that.

use std::path::PathBuf;

use serde_json::Value;

use super::rights::Rights;
use crate::codex::parent::Parent;
use crate::codex::protocol::{Forked, Granted};
use crate::side::{ChildSpec, Error, Result};

#[derive(Debug, PartialEq)]
pub struct Requirements {
    pub ephemeral: bool,
    pub model: String,
    pub provider: String,
    pub effort: Option<String>,
    pub tier: Option<String>,
    pub cwd: PathBuf,
    pub approval_policy: Value,
    pub reviewer: String,
    pub rights: Rights,
    pub profile: Option<String>,
}

impl Requirements {
    pub fn of(parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> Self {
        let settings = &parent.settings;
        Self {
            ephemeral,
            model: spec.model.clone().unwrap_or_else(|| settings.model.clone()),
            provider: parent.provider().to_owned(),
            effort: spec.effort.clone().or_else(|| settings.effort.clone()),
            tier: settings.service_tier.clone().filter(|tier| tier != "default"),
            cwd: settings.cwd.clone(),
            approval_policy: settings.approval_policy.clone(),
            // A read-only child's approvals must come to us, to be declined, and not to a model that may grant them.
            reviewer: if spec.read_only { "user".into() } else { settings.approvals_reviewer.clone() },
            rights: Rights::of(settings, spec.read_only),
            profile: settings.active_permission_profile.as_ref().map(|profile| profile.id.clone()),
        }
    }

    /// Codex ignores fields that it does not know, so only its reply shows what the child really got.
    pub fn check(&self, reply: Forked) -> Result<Granted> {
        let is_ephemeral = reply.thread.ephemeral == Some(true);
        let child: Granted = serde_json::from_value(reply.settings).map_err(|error| {
            Error::unsafe_fork(format!("Codex's description of the child is not understood ({error})"), "Update btw.")
        })?;
        let child_profile = child.active_permission_profile.as_ref().map(|profile| &profile.id);
        let reviewer = |name: &str| name.replace("guardian_subagent", "auto_review");
        let checks = [
            ("storage", is_ephemeral == self.ephemeral),
            ("sandbox", self.rights.cover(&child.sandbox, &child.cwd)),
            ("permission profile", self.profile.is_none() || child_profile == self.profile.as_ref()),
            ("approval policy", child.approval_policy == self.approval_policy),
            ("approval reviewer", reviewer(&child.approvals_reviewer) == reviewer(&self.reviewer)),
            ("folder", child.cwd == self.cwd),
            ("model", child.model == self.model),
            ("provider", child.model_provider == self.provider),
            ("effort", self.effort.is_none() || child.reasoning_effort == self.effort),
            // Codex drops a tier that the model does not offer.
            ("service tier", self.tier.is_none() || child.service_tier.is_none() || child.service_tier == self.tier),
        ];
        match checks.into_iter().find(|(_, holds)| !holds) {
            Some((setting, _)) => Err(Error::unsafe_fork(
                format!("Codex did not give the child the {setting} that it must have"),
                "Restore the config that the thread was started with, or start a new thread.",
            )),
            None => Ok(child),
        }
    }
}
