//! Decides which child to ask Codex for. Everything here is a pure function of the survey.

mod explicit;
mod guards;
#[cfg(test)]
mod tests;
mod tools;
mod types;

pub use self::types::{Choices, Delivery, Plan};
use super::hooks::{self, Guards};
use crate::codex::parent::Parent;
use crate::codex::protocol::{ConfigTable, ForkSettings, ForkThread, TurnSettings};
use crate::side::{ChildSpec, Result};

impl Plan {
    pub fn for_question(parent: &Parent, spec: &ChildSpec) -> Result<Choices> {
        let explicit = explicit::with_rights(parent, spec, true)?;
        Ok(match (Self::prediction(parent, spec), explicit) {
            (Some(prediction), explicit) => Ok([vec![prediction], explicit.unwrap_or_default()].concat()),
            (None, explicit) => explicit,
        })
    }

    pub fn for_keeping(parent: &Parent, spec: &ChildSpec) -> Result<Choices> {
        explicit::with_rights(parent, spec, false)
    }

    /// The child that still answers where none can have the parent's rights, because of `cause`.
    pub fn without_tools(parent: &Parent, spec: &ChildSpec, cause: &str) -> Result<Self> {
        explicit::without_tools(parent, spec, cause)
    }

    /// Prediction mode inherits everything exactly, but can turn off neither `notify` nor a hook.
    fn prediction(parent: &Parent, spec: &ChildSpec) -> Option<Self> {
        let live_hooks = parent.live_hooks.as_ref()?;
        let is_unchanged = !spec.read_only && spec.model.is_none() && spec.effort.is_none() && spec.config.is_empty();
        let has_no_notify = parent.launch.config().get("notify").as_array().is_none_or(Vec::is_empty);
        let notify_is_known = parent.launch.is_known && parent.config_is_as_loaded;
        let only_guards = live_hooks.iter().all(|hook| !hook.runs() || Guards::All.include(&hook.event_name));
        if !(is_unchanged && has_no_notify && notify_is_known && only_guards) {
            return None;
        }
        let mut config = ConfigTable::default();
        config.set("thread_unload_delay_secs", 0);
        let settings = ForkSettings::Inherited { experimental_prediction_mode: true };
        Some(Self {
            fork: ForkThread {
                thread_id: parent.thread.id.clone(),
                ephemeral: true,
                exclude_turns: true,
                settings,
                config,
            },
            turn: TurnSettings::default(),
            delivery: if hooks::on_prompt(live_hooks).is_empty() {
                Delivery::Injected(Vec::new())
            } else {
                Delivery::Input
            },
            required: explicit::requirements(parent, spec, true).ok()?,
            notice: None,
        })
    }
}
