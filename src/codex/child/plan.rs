//! The two ways to ask Codex for a child.

use serde_json::json;

use super::check::Requirements;
use super::{hooks, prompt_hook};
use crate::codex::connection::Reach;
use crate::codex::parent::Parent;
use crate::codex::protocol::{ForkSettings, ForkThread, Hook, NamedSettings, Overrides, SandboxChoice, TurnSettings};
use crate::side::{ChildSpec, Error, Result};

/// How to fork, and what must come of it.
#[derive(Debug, PartialEq)]
pub struct Plan {
    pub fork: ForkThread,
    pub turn: TurnSettings,
    pub delivery: Delivery,
    pub required: Requirements,
}

/// How the question gets into the child.
#[derive(Debug, PartialEq)]
pub enum Delivery {
    /// As an injected item, which no Codex logs. These prompt hooks have to let it pass first.
    Injected(Vec<Hook>),
    /// As the turn's input, so that Codex shows it to the prompt hooks.
    Input,
}

impl Plan {
    /// Prediction mode inherits everything exactly, but can turn off neither `notify` nor a hook.
    pub fn prediction(parent: &Parent, spec: &ChildSpec) -> Option<Self> {
        let hooks = parent.live_hooks.as_ref()?;
        let unchanged = *spec == ChildSpec { thread_id: spec.thread_id.clone(), ..ChildSpec::default() };
        let quiet = parent.config.notify.as_ref().is_none_or(Vec::is_empty) && hooks::are_all_guards(hooks);
        let mut config = Overrides::default();
        config.set("thread_unload_delay_secs", 0);
        let has_prompt_hook = !hooks::on_prompt(hooks).is_empty();
        (unchanged && quiet).then(|| Self {
            fork: ForkThread {
                thread_id: parent.thread.id.clone(),
                ephemeral: true,
                exclude_turns: true,
                settings: ForkSettings::Inherited { experimental_prediction_mode: true },
                config,
            },
            turn: TurnSettings::default(),
            delivery: if has_prompt_hook { Delivery::Input } else { Delivery::Injected(Vec::new()) },
            required: Requirements::of(parent, spec, true),
        })
    }

    /// Names each of the parent's settings, since a plain fork would take them from the config file.
    pub fn explicit(parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> Result<Self> {
        let mut required = Requirements::of(parent, spec, ephemeral);
        let mut config = overrides(parent, spec)?;
        if let Some(effort) = &required.effort {
            config.set("model_reasoning_effort", effort.as_str());
        }
        let sandbox = required.rights.request(&required.cwd, &mut config)?;
        required.profile = match &sandbox {
            SandboxChoice::Mode(_) => None,
            SandboxChoice::Profile(name) => Some(name.clone()),
        };
        let names_tier = required.tier.is_some() || parent.knows_tier && parent.config.service_tier.is_some();
        let settings = ForkSettings::Named(Box::new(NamedSettings {
            model: required.model.clone(),
            model_provider: required.provider.clone(),
            cwd: required.cwd.clone(),
            approval_policy: required.approval_policy.clone(),
            approvals_reviewer: required.reviewer.clone(),
            service_tier: names_tier.then(|| required.tier.clone()),
            runtime_workspace_roots: parent.settings.runtime_workspace_roots.clone(),
            sandbox,
        }));
        Ok(Self {
            delivery: delivery(parent, &config)?,
            fork: ForkThread { thread_id: parent.thread.id.clone(), ephemeral, exclude_turns: true, settings, config },
            turn: turn_settings(parent, &required),
            required,
        })
    }
}

fn overrides(parent: &Parent, spec: &ChildSpec) -> Result<Overrides> {
    let mut config = Overrides::default();
    for (feature, enabled) in &parent.own_features {
        config.set(&format!("features.{feature}"), *enabled);
    }
    spec.config.iter().for_each(|(key, value)| config.set(key, value.clone()));

    parent.tools.restrict(parent.config.mcp_servers.iter().flat_map(|servers| servers.keys()), &mut config);
    if parent.settings.multi_agent_version.as_deref() == Some("disabled") {
        config.set("agents.enabled", false);
    }
    if let Some(personality) = &parent.settings.personality {
        config.set("personality", personality.as_str());
    }

    let is_given_hooks = !config.names_in("hooks").is_empty();
    if !is_given_hooks && parent.live_hooks.as_ref().is_some_and(|live| hooks::guard_more_than(live, &parent.hooks)) {
        let cause = "the thread has guard hooks of its own, which this child would lose";
        return Err(Error::unsafe_fork(cause, "Pass them in `config`, or put them in Codex's config file."));
    }
    hooks::silence(&parent.hooks, &mut config)?;
    config.set("notify", json!([]));
    // Codex would tell the model that a running parent's turn was interrupted.
    config.set("agents.interrupt_message", false);
    // A snapshot runs the user's shell start-up files on every fork. Without one, a command gets a login shell.
    config.set("features.shell_snapshot", false);
    config.set("thread_unload_delay_secs", 0);
    Ok(config)
}

fn delivery(parent: &Parent, config: &Overrides) -> Result<Delivery> {
    let (listed, unlisted) = (hooks::on_prompt(&parent.hooks), hooks::define_prompt_hook(config));
    if listed.is_empty() && !unlisted {
        Ok(Delivery::Injected(listed))
    } else if parent.server_is_modern {
        Ok(Delivery::Input)
    } else if unlisted || parent.reach == Reach::Remote {
        Err(prompt_hook::cannot_run())
    } else {
        Ok(Delivery::Injected(listed))
    }
}

fn turn_settings(parent: &Parent, required: &Requirements) -> TurnSettings {
    let mut turn = TurnSettings {
        sandbox_policy: required.rights.turn_policy(),
        environments: parent.tools.lacks_local_environment().then_some([]),
        collaboration_mode: None,
    };
    let mode = parent.settings.collaboration_mode.as_ref();
    let instructions = mode.and_then(|mode| mode.settings.developer_instructions.as_ref());
    // A mode is also the only way to unset an effort that the config has and the parent does not.
    if instructions.is_some() || required.effort.is_none() && parent.config.model_reasoning_effort.is_some() {
        let settings = json!({
            "model": required.model,
            "reasoning_effort": required.effort,
            "developer_instructions": instructions,
        });
        let mode = mode.map_or("default", |mode| &mode.mode);
        turn.collaboration_mode = Some(json!({ "mode": mode, "settings": settings }));
    }
    turn
}
