//! What a child must be like, and the check of Codex's reply against that.

use std::path::PathBuf;

use serde_json::Value;

use super::rights::Rights;
use crate::codex::protocol::{Forked, Granted, Hook};

#[derive(Debug, Clone, PartialEq)]
pub struct Requirements {
    pub ephemeral: bool,
    pub provider: String,
    pub model: Option<String>,
    pub cwd: PathBuf,
    /// `None` for a child without tools, for which they do not matter.
    pub settings: Option<RequiredSettings>,
    /// If its hooks have to be checked, the guards that it must run.
    pub guards: Option<Vec<Hook>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RequiredSettings {
    pub effort: Option<String>,
    pub tier: Option<String>,
    pub approval_policy: Value,
    pub reviewer: String,
    pub rights: Rights,
    pub profile: Option<String>,
}

impl Requirements {
    /// Codex ignores fields that it does not know, so only its reply shows what the child really got. The error says
    /// what is wrong.
    pub fn check(&self, reply: Forked) -> Result<Granted, String> {
        let child: Granted = serde_json::from_value(reply.settings)
            .map_err(|error| format!("Codex's description of the child is not understood ({error})"))?;
        let mut checks = vec![
            ("storage", reply.thread.ephemeral == Some(self.ephemeral)),
            ("folder", child.cwd == self.cwd),
            ("model", self.model.as_ref().is_none_or(|model| *model == child.model)),
            ("provider", child.model_provider == self.provider),
        ];
        checks.extend(self.settings.iter().flat_map(|settings| settings.checks(&child)));
        match checks.into_iter().find(|(_, holds)| !holds) {
            Some((setting, _)) => Err(format!("Codex did not give the child the {setting} that it must have")),
            None => Ok(child),
        }
    }
}

impl RequiredSettings {
    fn checks(&self, child: &Granted) -> [(&'static str, bool); 6] {
        let child_profile = child.active_permission_profile.as_ref().map(|profile| &profile.id);
        let reviewer = |name: &str| name.replace("guardian_subagent", "auto_review");
        [
            ("sandbox", self.rights.cover(&child.sandbox, &child.cwd)),
            ("permission profile", self.profile.is_none() || child_profile == self.profile.as_ref()),
            ("approval policy", child.approval_policy == self.approval_policy),
            ("approval reviewer", reviewer(&child.approvals_reviewer) == reviewer(&self.reviewer)),
            ("effort", self.effort.is_none() || child.reasoning_effort == self.effort),
            // Codex drops a tier that the model does not offer.
            ("service tier", self.tier.is_none() || child.service_tier.is_none() || child.service_tier == self.tier),
        ]
    }
}
