//! That the parent's guard hooks hold for a child, and how the question reaches those that read prompts.

use super::types::Delivery;
use crate::codex::child::hooks::{self, Guards};
use crate::codex::child::prompt_hook;
use crate::codex::connection::{Reach, version};
use crate::codex::parent::Parent;
use crate::codex::protocol::{ConfigTable, Hook};
use crate::side::Result;

/// The hooks that the parent runs, as far as they can be listed.
fn parents_hooks(parent: &Parent) -> Vec<Hook> {
    parent.live_hooks.clone().unwrap_or_else(|| hooks::as_overridden(&parent.hooks, &parent.launch.overrides))
}

/// Why a child with `config` would not have just `guards`, where that can be told before the fork.
pub fn guard_in_the_way(parent: &Parent, guards: Guards, config: &ConfigTable) -> Option<String> {
    let hooks = parents_hooks(parent);
    let loses_plugins =
        config.get("features.plugins") == false && parent.launch.config().get("features.plugins") != false;
    let of_plugin = guards.among(&hooks).into_iter().find_map(|hook| hook.plugin_id).filter(|_| loses_plugins);
    let may_approve = |hook: &Hook| hook.is_managed && !guards.include(&hook.event_name);
    match of_plugin {
        Some(plugin) => Some(format!("the plugin {plugin} has a guard hook, which would go with its tools")),
        None if guards == Guards::ForReadOnly && Guards::All.among(&hooks).iter().any(may_approve) => {
            Some("a managed hook could grant approvals to a read-only child".into())
        }
        None => None,
    }
}

/// Hooks from overrides show only in a list of the child's own, which only a modern Codex gives.
pub fn guards_to_verify(parent: &Parent, guards: Guards, config: &ConfigTable) -> Option<Vec<Hook>> {
    let guards = guards.among(&parents_hooks(parent));
    let has_unlisted = !hooks::defined_events(config).is_empty()
        || !config.get("plugins").is_null()
        || config.get("features.plugins") == true;
    let may_lack_one = hooks::first_missing(&guards, &hooks::as_overridden(&parent.hooks, config)).is_some();
    let may_be_off = !guards.is_empty() && config.get("features.hooks") == false;
    (parent.server_version >= version::MODERN && (has_unlisted || may_lack_one || may_be_off)).then_some(guards)
}

pub fn delivery(parent: &Parent, config: &ConfigTable) -> Result<Delivery> {
    let listed = hooks::on_prompt(&hooks::as_overridden(&parent.hooks, config));
    let has_unlisted = hooks::defined_events(config).iter().any(|event| hooks::is_prompt_event(event));
    if listed.is_empty() && !has_unlisted {
        Ok(Delivery::Injected(listed))
    } else if parent.server_version >= version::MODERN {
        Ok(Delivery::Input)
    } else if has_unlisted || parent.reach == Reach::Remote {
        Err(prompt_hook::cannot_run())
    } else {
        Ok(Delivery::Injected(listed))
    }
}
