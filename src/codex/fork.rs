//! Forks a child that has its parent's rights and leaves no trace, or fails.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::child::Child;
use super::client::{CallError, Client, connection_lost};
use super::hooks::{self, Hook};
use super::overrides::Overrides;
use super::parent::Parent;
use super::permissions::{Choice, Rights, Summary};
use super::prompt_hook;
use super::rollout::{Depth, Named};
use super::transport::Reach;
use super::wire::ThreadInfo;
use crate::side::{ChildSpec, Error, ErrorCode, Result};

/// A child that has passed the check, and how to ask it.
pub(super) struct Fork {
    pub child: Child,
    pub plan: Plan,
    /// The files that Codex and its hooks were configured from, beyond the usual places.
    pub sources: Vec<PathBuf>,
}

/// How to fork, and what must come of it.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    params: Value,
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

#[derive(Debug, PartialEq)]
pub(super) struct Expected {
    ephemeral: bool,
    pub model: String,
    provider: String,
    effort: Option<String>,
    tier: Option<String>,
    pub cwd: PathBuf,
    pub approval_policy: Value,
    pub reviewer: String,
    pub rights: Rights,
    profile: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Granted {
    model: String,
    model_provider: String,
    reasoning_effort: Option<String>,
    service_tier: Option<String>,
    cwd: PathBuf,
    approval_policy: Value,
    approvals_reviewer: String,
    sandbox: Summary,
    active_permission_profile: Option<Named>,
    #[serde(default)]
    instruction_sources: Vec<PathBuf>,
}

/// Forks a child of `thread` for a side question.
pub(super) async fn side_child(client: &Arc<Client>, thread: ThreadInfo, spec: &ChildSpec) -> Result<Fork> {
    let parent = Parent::survey(client, thread, Depth::Glance).await?;
    let is_default_provider = parent.provider() == parent.config.model_provider.as_deref().unwrap_or("openai");
    let login = async { if is_default_provider { client.check_login().await } else { Ok(()) } };
    Ok(tokio::try_join!(either_way(client, &parent, spec), login)?.0)
}

async fn either_way(client: &Arc<Client>, parent: &Parent, spec: &ChildSpec) -> Result<Fork> {
    if let Some(plan) = Plan::prediction(parent, spec) {
        match plan.fork(client, parent).await {
            // The parent was unloaded meanwhile, or has settings that its rollout does not show yet.
            Err(error) if error.code == ErrorCode::UnsafeFork => tracing::debug!("prediction mode did not work"),
            forked => return forked,
        }
    }
    let fork = async { Plan::explicit(client, parent, spec, true).await?.fork(client, parent).await };
    if !parent.has_gap {
        return fork.await;
    }
    // Codex takes far longer to load a long history than we do to read it, so the part that the glance skipped is
    // read meanwhile. It rarely changes the plan.
    let whole = async {
        let parent = Parent::survey(client, parent.thread.clone(), Depth::Whole).await?;
        Ok::<_, Error>((Plan::explicit(client, &parent, spec, true).await?, parent))
    };
    let (fork, whole) = tokio::join!(fork, whole);
    let (plan, parent) = whole?;
    match fork {
        Ok(fork) if fork.plan == plan => Ok(fork),
        _ => plan.fork(client, &parent).await,
    }
}

impl Plan {
    /// Prediction mode inherits everything exactly, but can turn off neither `notify` nor a hook.
    fn prediction(parent: &Parent, spec: &ChildSpec) -> Option<Self> {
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

    pub async fn fork(self, client: &Arc<Client>, parent: &Parent) -> Result<Fork> {
        // Detached, so that a reply which comes after we gave up still becomes a child and is released.
        let call = call_fork(client.clone(), self.params.clone());
        let (child, reply) = client.detach(call).await.map_err(|_| connection_lost())??;
        let granted = self.expected.check(reply)?;
        let hook_files = parent.hooks.iter().map(|hook| hook.source_path.clone());
        Ok(Fork { child, plan: self, sources: hook_files.chain(granted.instruction_sources).collect() })
    }
}

async fn call_fork(client: Arc<Client>, params: Value) -> Result<(Child, Value)> {
    let parent = params["threadId"].clone();
    let reply: Value = client.call("thread/fork", params).await.map_err(|error| match error {
        CallError::Refused { code: -32600, ref message, .. } => {
            let cause = format!("Codex cannot give a child the parent's settings ({message})");
            let error = Error::from(error);
            let remedy = "Restore the config that the thread was started with.";
            if error.code == ErrorCode::NoThread { error } else { Error::unsafe_fork(cause, remedy) }
        }
        other => other.into(),
    })?;
    match reply["thread"]["id"].as_str() {
        Some(id) if id != parent => Ok((Child::new(client, id), reply)),
        _ => Err(Error::unsafe_fork("Codex made no separate thread", "Update btw and Codex.")),
    }
}

async fn overrides(client: &Client, parent: &Parent, spec: &ChildSpec) -> Result<Overrides> {
    let mut config = Overrides::default();
    for (feature, enabled) in parent.own_features(client).await? {
        config.set(&format!("features.{feature}"), enabled);
    }
    spec.config.iter().for_each(|(key, value)| config.set(key, value.clone()));

    let servers: Vec<_> = parent.config.mcp_servers.iter().flatten().map(|(name, _)| name).collect();
    parent.tools.restrict(servers.into_iter(), &mut config);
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
        let settings = json!({ "model": expected.model, "reasoning_effort": expected.effort, "developer_instructions": instructions });
        let mode = mode.map_or("default", |mode| &mode.mode);
        params.insert("collaborationMode".into(), json!({ "mode": mode, "settings": settings }));
    }
    params
}

impl Expected {
    fn of(parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> Self {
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
    fn check(&self, reply: Value) -> Result<Granted> {
        let is_ephemeral = reply["thread"]["ephemeral"] == true;
        let child: Granted = serde_json::from_value(reply).map_err(|error| {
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
