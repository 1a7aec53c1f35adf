//! Which of the user's hooks run for a child. Guards stay on; those that report on the main task or drive it do not.

use serde_json::json;

use crate::codex::protocol::{ConfigTable, Hook};
use crate::side::{Error, ErrorCode, Result};

const PROMPT: &str = "UserPromptSubmit";
const PERMISSION: &str = "PermissionRequest";
/// The events at which a hook can stop what is sent, and what is run. Any other, known or not, is turned off.
const MESSAGE_GUARDS: [&str; 3] = [PROMPT, "PreModelRequest", "PostModelRequest"];
const TOOL_GUARDS: [&str; 3] = ["PreToolUse", PERMISSION, "PostToolUse"];

/// The hooks that a kind of child runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Guards {
    All,
    /// A hook could grant an approval, which a read-only child must never get.
    ForReadOnly,
    /// For a child without tools.
    OfMessages,
}

impl Guards {
    /// The protocol spells events in camel case and the config in Pascal case.
    pub fn include(self, event: &str) -> bool {
        let is = |name: &str| name.eq_ignore_ascii_case(event);
        let guards_tools = match self {
            Self::All => TOOL_GUARDS.into_iter().any(is),
            Self::ForReadOnly => TOOL_GUARDS.into_iter().any(is) && !is(PERMISSION),
            Self::OfMessages => false,
        };
        guards_tools || MESSAGE_GUARDS.into_iter().any(is)
    }

    /// Those of `hooks` that such a child has to run.
    pub fn among(self, hooks: &[Hook]) -> Vec<Hook> {
        hooks.iter().filter(|hook| hook.runs() && self.include(&hook.event_name)).cloned().collect()
    }

    /// Turns off every other hook, whether `listed` or among the `overrides` themselves.
    pub fn silence_others(self, listed: &[Hook], overrides: &mut ConfigTable) -> Result<()> {
        for event in defined_events(overrides).iter().filter(|event| !self.include(event)) {
            overrides.remove(&format!("hooks.{event}"));
        }
        for hook in listed.iter().filter(|hook| !self.include(&hook.event_name)) {
            if hook.is_managed && hook.runs() && hook.event_name == "stop" {
                let cause = "a managed Stop hook, which cannot be turned off, would receive the answer";
                return Err(Error::unsafe_fork(cause, "Ask your administrator to make it an ordinary hook."));
            }
            overrides.set_at(&["hooks", "state", &hook.key], json!({ "enabled": false }));
        }
        Ok(())
    }
}

/// `listed` as they are for a thread with `overrides`, which can trust and enable them.
pub fn as_overridden(listed: &[Hook], overrides: &ConfigTable) -> Vec<Hook> {
    let mut hooks = listed.to_vec();
    for hook in &mut hooks {
        let state = &overrides.get("hooks.state")[&hook.key];
        if overrides.get("bypass_hook_trust") == true || state["trusted_hash"] == hook.current_hash {
            hook.trust_status = "trusted".into();
        }
        hook.enabled = state["enabled"].as_bool().unwrap_or(hook.enabled);
    }
    hooks
}

/// The events for which `overrides` define hooks, which no list of a folder's hooks shows.
pub fn defined_events(overrides: &ConfigTable) -> Vec<String> {
    let defined =
        overrides.entries("hooks").filter(|(_, hooks)| hooks.as_array().is_some_and(|hooks| !hooks.is_empty()));
    defined.map(|(event, _)| event.clone()).collect()
}

pub fn is_prompt_event(event: &str) -> bool {
    event.eq_ignore_ascii_case(PROMPT)
}

pub fn on_prompt(hooks: &[Hook]) -> Vec<Hook> {
    hooks.iter().filter(|hook| hook.runs() && is_prompt_event(&hook.event_name)).cloned().collect()
}

/// The first of `guards` that `hooks` do not run, wherever those are defined.
pub fn first_missing<'a>(guards: &'a [Hook], hooks: &[Hook]) -> Option<&'a Hook> {
    let is_run = |guard: &Hook| {
        hooks.iter().any(|hook| {
            hook.runs() && (&hook.event_name, &hook.current_hash) == (&guard.event_name, &guard.current_hash)
        })
    };
    guards.iter().find(|guard| !is_run(guard))
}

/// The first of `hooks` that would report on the child or drive it, and that is ours to turn off.
pub fn first_reporter(hooks: &[Hook]) -> Option<&Hook> {
    hooks.iter().find(|hook| hook.runs() && !hook.is_managed && !Guards::All.include(&hook.event_name))
}

pub fn blocked(reason: &str) -> Error {
    let message = format!("One of your Codex hooks blocked the question: {}. Reword it.", reason.trim_end_matches('.'));
    Error::new(ErrorCode::NoAnswer, message)
}
