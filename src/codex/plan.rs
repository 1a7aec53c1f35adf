//! The two ways to ask Codex for a child.

use serde_json::{Map, Value, json};

use super::client::Client;
use super::expected::Expected;
use super::hooks::{self, Hook};
use super::overrides::Overrides;
use super::parent::Parent;
use super::permissions::Choice;
use super::prompt_hook;
use super::transport::Reach;
use crate::side::{ChildSpec, Error, Result};

/// How to fork, and what must come of it.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    pub params: Value,
    /// What only `turn/start` can set.
    pub turn_params: Map<String, Value>,
    pub delivery: Delivery,
    pub expected: Expected,
}

/// How the question gets into the child.
#[derive(Debug, PartialEq)]
pub(super) enum Delivery {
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
        let quiet = parent.config.notify.as_ref().is_none_or(Vec::is_empty) && hooks.only_guard();
        (unchanged && quiet).then(|| Self {
            params: json!({
                "threadId": parent.thread.id,
                "ephemeral": true,
                "excludeTurns": true,
                "experimentalPredictionMode": true,
                "config": { "thread_unload_delay_secs": 0 },
            }),
            turn_params: Map::new(),
            delivery: if hooks.on_prompt().is_empty() { Delivery::Injected(Vec::new()) } else { Delivery::Input },
            expected: Expected::of(parent, spec, true),
        })
    }

    /// Names each of the parent's settings, since a plain fork would take them from the config file.
    pub async fn explicit(client: &Client, parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> Result<Self> {
        let mut expected = Expected::of(parent, spec, ephemeral);
        let mut config = overrides(client, parent, spec).await?;
        let mut params = json!({
            "threadId": parent.thread.id,
            "ephemeral": ephemeral,
            "excludeTurns": true,
            "model": expected.model,
            "modelProvider": expected.provider,
            "cwd": expected.cwd,
            "approvalPolicy": expected.approval_policy,
            "approvalsReviewer": expected.reviewer,
        });
        if expected.tier.is_some() || parent.knows_tier && parent.config.service_tier.is_some() {
            params["serviceTier"] = json!(expected.tier);
        }
        if let Some(roots) = &parent.settings.runtime_workspace_roots {
            params["runtimeWorkspaceRoots"] = json!(roots);
        }
        if let Some(effort) = &expected.effort {
            config.set("model_reasoning_effort", effort.as_str());
        }
        expected.profile = match expected.rights.request(&expected.cwd, &mut config)? {
            Choice::Mode(mode) => {
                params["sandbox"] = json!(mode);
                None
            }
            Choice::Profile(name) => {
                params["permissions"] = json!(name);
                Some(name)
            }
        };
        let delivery = delivery(client, parent, &config)?;
        params["config"] = json!(config);
        Ok(Self { params, turn_params: turn_params(parent, &expected), delivery, expected })
    }
}

async fn overrides(client: &Client, parent: &Parent, spec: &ChildSpec) -> Result<Overrides> {
    let mut config = Overrides::default();
    for (feature, enabled) in parent.own_features(client).await? {
        config.set(&format!("features.{feature}"), enabled);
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
    if !is_given_hooks && parent.live_hooks.as_ref().is_some_and(|live| live.guard_more_than(&parent.hooks)) {
        let cause = "the thread has guard hooks of its own, which this child would lose";
        return Err(Error::unsafe_fork(cause, "Pass them in `config`, or put them in Codex's config file."));
    }
    parent.hooks.silence(&mut config)?;
    config.set("notify", json!([]));
    // Codex would tell the model that a running parent's turn was interrupted.
    config.set("agents.interrupt_message", false);
    // A snapshot runs the user's shell start-up files on every fork. Without one, a command gets a login shell.
    config.set("features.shell_snapshot", false);
    config.set("thread_unload_delay_secs", 0);
    Ok(config)
}

fn delivery(client: &Client, parent: &Parent, config: &Overrides) -> Result<Delivery> {
    let (listed, unlisted) = (parent.hooks.on_prompt(), hooks::define_prompt_hook(config));
    if listed.is_empty() && !unlisted {
        Ok(Delivery::Injected(listed))
    } else if client.is_modern() {
        Ok(Delivery::Input)
    } else if unlisted || client.reach == Reach::Remote {
        Err(prompt_hook::cannot_run())
    } else {
        Ok(Delivery::Injected(listed))
    }
}

fn turn_params(parent: &Parent, expected: &Expected) -> Map<String, Value> {
    let mut params = Map::new();
    if let Some(policy) = expected.rights.turn_policy() {
        params.insert("sandboxPolicy".into(), policy);
    }
    if parent.tools.lacks_local_environment() {
        params.insert("environments".into(), json!([]));
    }
    let mode = parent.settings.collaboration_mode.as_ref();
    let instructions = mode.and_then(|mode| mode.settings.developer_instructions.as_ref());
    // A mode is also the only way to unset an effort that the config has and the parent does not.
    if instructions.is_some() || expected.effort.is_none() && parent.config.model_reasoning_effort.is_some() {
        let settings = json!({
            "model": expected.model,
            "reasoning_effort": expected.effort,
            "developer_instructions": instructions,
        });
        let mode = mode.map_or("default", |mode| &mode.mode);
        params.insert("collaborationMode".into(), json!({ "mode": mode, "settings": settings }));
    }
    params
}
