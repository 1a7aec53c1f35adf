//! A fork that names each of the parent's settings, since a plain one would take them from the config file.

use serde_json::json;

use super::guards::{delivery, guard_in_the_way, guards_to_verify};
use super::tools;
use super::types::{Choices, Plan};
use crate::codex::child::check::{RequiredSettings, Requirements};
use crate::codex::child::hooks::Guards;
use crate::codex::child::rights::{READ_ONLY, Rights};
use crate::codex::connection::{Reach, version};
use crate::codex::parent::Parent;
use crate::codex::protocol::{ConfigTable, ForkSettings, ForkThread, NamedSettings, SandboxChoice, Tool, TurnSettings};
use crate::side::{ChildSpec, Error, Result};

pub fn with_rights(parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> Result<Choices> {
    let mut required = match requirements(parent, spec, ephemeral) {
        Ok(required) => required,
        Err(cause) => return Ok(Err(cause)),
    };
    let guards = if spec.read_only { Guards::ForReadOnly } else { Guards::All };
    let mut config = overrides(parent, guards)?;
    let unproven = tools::keep_only_proven(parent, &mut config);
    if spec.read_only {
        tools::bind_to_reading(parent, &mut config);
    }
    if parent.reach != Reach::Own {
        tools::forbid_sub_agents(&mut config);
    }
    tools::keep_prefix(parent, &mut config);
    if let Some(cause) = guard_in_the_way(parent, guards, &config) {
        return Ok(Err(cause));
    }
    required.guards = guards_to_verify(parent, guards, &config);

    let (delivery, notice) = (delivery(parent, &config)?, tools::notice(&unproven));
    let plan = |(sandbox, config): (SandboxChoice, ConfigTable)| {
        let mut required = required.clone();
        if let Some(settings) = &mut required.settings {
            settings.profile = if let SandboxChoice::Profile(name) = &sandbox { Some(name.clone()) } else { None };
        }
        let (fork, turn) = (fork(parent, &required, sandbox, config), turn(parent, &required));
        Plan { fork, turn, delivery: delivery.clone(), required, notice: notice.clone() }
    };
    Ok(sandboxes(parent, &required, config).map(|sandboxes| sandboxes.into_iter().map(plan).collect()))
}

pub fn without_tools(parent: &Parent, spec: &ChildSpec, cause: &str) -> Result<Plan> {
    let mut config = overrides(parent, Guards::OfMessages)?;
    Tool::allowed_by(&parent.launch.config()).iter().for_each(|tool| tool.turn_off(&mut config));
    if let Some(cause) = guard_in_the_way(parent, Guards::OfMessages, &config) {
        return Err(Error::unsafe_fork(cause, "Move that hook to Codex's config file."));
    }
    let recorded_effort = parent.recorded.settings.as_ref().and_then(|settings| settings.effort.as_ref());
    if let Some(effort) = spec.effort.as_ref().or(recorded_effort) {
        config.set("model_reasoning_effort", effort.as_str());
    }
    let required =
        Requirements { guards: guards_to_verify(parent, Guards::OfMessages, &config), ..basics(parent, spec, true) };
    Ok(Plan {
        delivery: delivery(parent, &config)?,
        fork: fork(parent, &required, SandboxChoice::Profile(READ_ONLY.into()), config),
        turn: TurnSettings { environments: Some([]), ..TurnSettings::default() },
        required,
        notice: Some(format!("Answering without tools, because {cause}.")),
    })
}

/// What a child with the parent's rights must be like, or why that is not known.
pub fn requirements(parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> std::result::Result<Requirements, String> {
    let recorded = parent.recorded.settings.as_ref();
    let (recorded, rights) =
        recorded.zip(recorded.and_then(Rights::of)).ok_or("Codex's record shows no rights that btw can read")?;
    if parent.may_be_stale {
        return Err("the thread may have been given other rights, which Codex records only with its next turn".into());
    }
    if let Some(option) = &parent.launch.stated.ignores {
        return Err(format!("the thread's Codex runs with {option}, which a child cannot do"));
    }
    // A model that reviews approvals may grant one to a read-only child, and an older Codex logs what it reads.
    let must_ask_us = spec.read_only || ephemeral && parent.server_version < version::DISCREET_REVIEWER;
    let settings = RequiredSettings {
        effort: spec.effort.clone().or_else(|| recorded.effort.clone()),
        tier: recorded.service_tier.clone().filter(|tier| tier != "default"),
        approval_policy: recorded.approval_policy.clone(),
        reviewer: if must_ask_us { "user".into() } else { recorded.approvals_reviewer.clone() },
        profile: rights.name.clone(),
        rights: if spec.read_only { rights.read_only(parent.rules.as_deref()) } else { rights },
    };
    Ok(Requirements { settings: Some(settings), ..basics(parent, spec, ephemeral) })
}

fn basics(parent: &Parent, spec: &ChildSpec, ephemeral: bool) -> Requirements {
    let recorded = parent.recorded.settings.as_ref();
    let model = recorded.map(|settings| &settings.model).or(parent.thread.model.as_ref());
    Requirements {
        ephemeral,
        provider: parent.provider().to_owned(),
        model: spec.model.as_ref().or(model).cloned(),
        cwd: recorded.map_or(&parent.thread.cwd, |settings| &settings.cwd).clone(),
        settings: None,
        guards: None,
    }
}

/// The parent's own overrides, and those that leave no trace.
fn overrides(parent: &Parent, guards: Guards) -> Result<ConfigTable> {
    let mut config = parent.launch.overrides.clone();
    for (feature, enabled) in &parent.own_features {
        // A feature with settings of its own is a table.
        let has_settings = config.get("features")[feature].is_object();
        config.set(&format!("features.{feature}{}", if has_settings { ".enabled" } else { "" }), *enabled);
    }
    if let Some(personality) = parent.recorded.settings.as_ref().and_then(|settings| settings.personality.as_ref()) {
        config.set("personality", personality.as_str());
    }
    if parent.launch.server_config.get("features.hooks") == false && config.get("features.hooks") == true {
        let cause = "the thread has hooks on where Codex's config has them off, so that they cannot be listed";
        return Err(Error::unsafe_fork(cause, "Remove features.hooks = false from that config."));
    }
    guards.silence_others(&parent.hooks, &mut config)?;
    config.set("notify", json!([]));
    // Codex would tell the model that a running parent's turn was interrupted.
    config.set("agents.interrupt_message", false);
    // A snapshot runs the user's shell start-up files on every fork. Without one, a command gets a login shell.
    config.set("features.shell_snapshot", false);
    config.set("thread_unload_delay_secs", 0);
    Ok(config)
}

/// The ways to ask for the required sandbox, each with the overrides that it needs.
fn sandboxes(
    parent: &Parent,
    required: &Requirements,
    mut config: ConfigTable,
) -> std::result::Result<Vec<(SandboxChoice, ConfigTable)>, String> {
    let Some(settings) = &required.settings else { return Ok(Vec::new()) };
    if let Some(effort) = &settings.effort {
        config.set("model_reasoning_effort", effort.as_str());
    }
    // A profile that no config defines may be an administrator's, which cannot be spelt out and cannot be widened.
    let is_undefined =
        |name: &&String| !name.starts_with(':') && parent.launch.config().get("permissions")[name].is_null();
    let by_name = settings.rights.name.as_ref().filter(is_undefined);
    let by_name = by_name.map(|name| (SandboxChoice::Profile(name.clone()), config.clone()));
    match settings.rights.request(&required.cwd, &mut config) {
        Ok(sandbox) => Ok(by_name.into_iter().chain([(sandbox, config)]).collect()),
        Err(cause) => by_name.map(|only| vec![only]).ok_or(cause),
    }
}

fn fork(parent: &Parent, required: &Requirements, sandbox: SandboxChoice, config: ConfigTable) -> ForkThread {
    let settings = required.settings.as_ref();
    let tier = settings.and_then(|settings| settings.tier.clone());
    let must_unset_tier = parent.recorded.knows_tier && !parent.launch.config().get("service_tier").is_null();
    let named = NamedSettings {
        model: required.model.clone(),
        model_provider: required.provider.clone(),
        cwd: required.cwd.clone(),
        approval_policy: settings.map(|settings| settings.approval_policy.clone()),
        approvals_reviewer: settings.map(|settings| settings.reviewer.clone()),
        service_tier: (tier.is_some() || must_unset_tier).then_some(tier),
        runtime_workspace_roots: parent
            .recorded
            .settings
            .as_ref()
            .and_then(|recorded| recorded.runtime_workspace_roots.clone()),
        sandbox,
    };
    let settings = ForkSettings::Named(Box::new(named));
    ForkThread {
        thread_id: parent.thread.id.clone(),
        ephemeral: required.ephemeral,
        exclude_turns: true,
        settings,
        config,
    }
}

fn turn(parent: &Parent, required: &Requirements) -> TurnSettings {
    let effort = required.settings.as_ref().and_then(|settings| settings.effort.as_ref());
    let mode = parent.recorded.settings.as_ref().and_then(|recorded| recorded.collaboration_mode.as_ref());
    let instructions = mode.and_then(|mode| mode.settings.developer_instructions.as_ref());
    // A mode is also the only way to unset an effort that the config has and the parent does not.
    let must_unset_effort = effort.is_none() && !parent.launch.config().get("model_reasoning_effort").is_null();
    let collaboration_mode = (instructions.is_some() || must_unset_effort).then(|| {
        let settings =
            json!({ "model": required.model, "reasoning_effort": effort, "developer_instructions": instructions });
        json!({ "mode": mode.map_or("default", |mode| &mode.mode), "settings": settings })
    });
    TurnSettings {
        sandbox_policy: required.settings.as_ref().and_then(|settings| settings.rights.turn_policy()),
        environments: parent.recorded.tools.lacks_local_environment().then_some([]),
        collaboration_mode,
    }
}
