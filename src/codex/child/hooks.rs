//! Which of the user's hooks run for a child. Guards stay on; those that report on the main task or drive it do not.

use serde_json::{Value, json};

use crate::codex::protocol::{Hook, Overrides};
use crate::side::{Error, ErrorCode, Result};

const PROMPT: &str = "UserPromptSubmit";
/// The events at which a hook can stop what is sent or run. Any other, known or not, is turned off.
const GUARDS: [&str; 6] =
    [PROMPT, "PreModelRequest", "PostModelRequest", "PreToolUse", "PermissionRequest", "PostToolUse"];

/// The protocol spells events in camel case and the config in Pascal case.
fn guards(event: &str) -> bool {
    GUARDS.iter().any(|guard| guard.eq_ignore_ascii_case(event))
}

pub fn are_all_guards(hooks: &[Hook]) -> bool {
    running(hooks).all(|hook| guards(&hook.event_name))
}

pub fn on_prompt(hooks: &[Hook]) -> Vec<Hook> {
    running(hooks).filter(|hook| hook.event_name.eq_ignore_ascii_case(PROMPT)).cloned().collect()
}

/// Whether `hooks` run a guard that `others` do not.
pub fn guard_more_than(hooks: &[Hook], others: &[Hook]) -> bool {
    running(hooks).any(|hook| guards(&hook.event_name) && !running(others).any(|other| other.key == hook.key))
}

/// Turns off every hook that is no guard, whether `listed` or among the `overrides` themselves.
pub fn silence(listed: &[Hook], overrides: &mut Overrides) -> Result<()> {
    for event in overrides.names_in("hooks").iter().filter(|name| *name != "state" && !guards(name)) {
        overrides.remove(&format!("hooks.{event}"));
    }
    for hook in listed.iter().filter(|hook| !guards(&hook.event_name)) {
        if hook.is_managed && hook.runs() && hook.event_name == "stop" {
            let cause = "a managed Stop hook, which cannot be turned off, would receive the answer";
            return Err(Error::unsafe_fork(cause, "Ask your administrator to make it an ordinary hook."));
        }
        overrides.set_in("hooks.state", &hook.key, json!({ "enabled": false }));
    }
    Ok(())
}

fn running(hooks: &[Hook]) -> impl Iterator<Item = &Hook> {
    hooks.iter().filter(|hook| hook.runs())
}

/// Whether `overrides` define a prompt hook, which no list shows.
pub fn define_prompt_hook(overrides: &Overrides) -> bool {
    overrides.get(&format!("hooks.{PROMPT}")).and_then(Value::as_array).is_some_and(|hooks| !hooks.is_empty())
}

pub fn blocked(reason: &str) -> Error {
    let message = format!("One of your Codex hooks blocked the question: {}. Reword it.", reason.trim_end_matches('.'));
    Error::new(ErrorCode::NoAnswer, message)
}
