//! Which of the user's hooks run for a child. Guards stay on; those that report on the main task or drive it do not.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::overrides::Overrides;
use crate::side::{Error, Result};

const PROMPT: &str = "UserPromptSubmit";
/// The events at which a hook can stop what is sent or run. Any other, known or not, is turned off.
const GUARDS: [&str; 6] =
    [PROMPT, "PreModelRequest", "PostModelRequest", "PreToolUse", "PermissionRequest", "PostToolUse"];

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Hook {
    key: String,
    event_name: String,
    enabled: bool,
    trust_status: String,
    #[serde(default)]
    is_managed: bool,
    pub source_path: PathBuf,
    pub command: Option<String>,
    pub timeout_sec: Option<u64>,
}

impl Hook {
    fn runs(&self) -> bool {
        self.enabled && !matches!(self.trust_status.as_str(), "untrusted" | "modified")
    }
}

/// The protocol spells events in camel case and the config in Pascal case.
fn guards(event: &str) -> bool {
    GUARDS.iter().any(|guard| guard.eq_ignore_ascii_case(event))
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Hooks(Vec<Hook>);

impl Hooks {
    /// `scope` names either folders or a loaded thread.
    pub async fn list(client: &Client, scope: Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Listed {
            hooks: Vec<Hook>,
        }
        let page: super::wire::Page<Listed> = client.call("hooks/list", scope).await?;
        Ok(Self(page.data.into_iter().flat_map(|entry| entry.hooks).collect()))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Hook> {
        self.0.iter()
    }

    pub fn only_guard(&self) -> bool {
        self.running().all(|hook| guards(&hook.event_name))
    }

    pub fn on_prompt(&self) -> Vec<Hook> {
        self.running().filter(|hook| hook.event_name.eq_ignore_ascii_case(PROMPT)).cloned().collect()
    }

    /// Whether these run a guard that `others` do not.
    pub fn guard_more_than(&self, others: &Self) -> bool {
        self.running().any(|hook| guards(&hook.event_name) && !others.running().any(|other| other.key == hook.key))
    }

    /// Turns off every hook that is no guard, whether from a file or among the `overrides` themselves.
    pub fn silence(&self, overrides: &mut Overrides) -> Result<()> {
        for event in overrides.names_in("hooks").iter().filter(|name| *name != "state" && !guards(name)) {
            overrides.remove(&format!("hooks.{event}"));
        }
        for hook in self.0.iter().filter(|hook| !guards(&hook.event_name)) {
            if hook.is_managed && hook.runs() && hook.event_name == "stop" {
                let cause = "a managed Stop hook, which cannot be turned off, would receive the answer";
                return Err(Error::unsafe_fork(cause, "Ask your administrator to make it an ordinary hook."));
            }
            overrides.set_in("hooks.state", &hook.key, json!({ "enabled": false }));
        }
        Ok(())
    }

    fn running(&self) -> impl Iterator<Item = &Hook> {
        self.0.iter().filter(|hook| hook.runs())
    }
}

/// Whether `overrides` define a prompt hook, which no list shows.
pub(super) fn define_prompt_hook(overrides: &Overrides) -> bool {
    overrides.get(&format!("hooks.{PROMPT}")).and_then(Value::as_array).is_some_and(|hooks| !hooks.is_empty())
}

pub(super) fn blocked(reason: &str) -> Error {
    let message = format!("One of your Codex hooks blocked the question: {}. Reword it.", reason.trim_end_matches('.'));
    Error::new(crate::ErrorCode::NoAnswer, message)
}
