//! Forks a child that is as its parent or narrower, and leaves no trace, or fails.

use std::path::PathBuf;
use std::sync::Arc;

use super::handle::Child;
use super::hooks;
use super::plan::{Choices, Plan};
use crate::codex::connection::{CallError, Client, connection_lost};
use crate::codex::parent::{Parent, list_hooks};
use crate::codex::protocol::{ForkThread, Forked, ListHooks, ThreadInfo};
use crate::codex::rollout::{Depth, Settings};
use crate::side::{ChildSpec, Error, ErrorCode, Result};

const INVALID_REQUEST: i32 = -32600;

/// A child that has passed the check, and how to ask it.
pub struct Fork {
    pub child: Child,
    pub plan: Plan,
    /// The parent's, as it was forked.
    pub settings: Option<Settings>,
    /// The files that Codex and its hooks were configured from, beyond the usual places.
    pub sources: Vec<PathBuf>,
}

/// A child, or why Codex could not make that one. Another plan may still work.
pub type Attempt<T = Fork> = Result<std::result::Result<T, String>>;

pub async fn fork_for_question(client: &Arc<Client>, thread: ThreadInfo, spec: &ChildSpec) -> Result<Fork> {
    let parent = Parent::survey(client, thread, spec, Depth::Glance).await?;
    let default_provider = parent.launch.server_config.get("model_provider").as_str().unwrap_or("openai");
    let uses_it_as_it_is =
        parent.provider() == default_provider && parent.launch.overrides.get("model_providers").is_null();
    let login = async { if uses_it_as_it_is { client.check_login().await } else { Ok(()) } };
    Ok(tokio::try_join!(fork_by_whole_record(client, &parent, spec), login)?.0)
}

/// Codex takes far longer to load a long history than we do to read it, so the part that the glance skipped is read
/// meanwhile. It rarely changes the plan.
async fn fork_by_whole_record(client: &Arc<Client>, parent: &Parent, spec: &ChildSpec) -> Result<Fork> {
    let choices = Plan::for_question(parent, spec)?;
    let fork = best_child(client, parent, spec, choices.clone());
    if !parent.recorded.has_gap {
        return fork.await;
    }
    let (fork, whole) = tokio::join!(fork, parent.with_whole_record(client, spec));
    let whole = whole?;
    match Plan::for_question(&whole, spec)? {
        same if same == choices => fork,
        other => best_child(client, &whole, spec, other).await,
    }
}

async fn best_child(client: &Arc<Client>, parent: &Parent, spec: &ChildSpec, choices: Choices) -> Result<Fork> {
    let cause = match first_that_works(client, parent, choices).await? {
        Ok(fork) => return Ok(fork),
        Err(cause) => cause,
    };
    attempt(client, parent, Plan::without_tools(parent, spec, &cause)?).await?.map_err(refusal)
}

pub async fn first_that_works(client: &Arc<Client>, parent: &Parent, choices: Choices) -> Attempt {
    let (plans, mut cause) = match choices {
        Ok(plans) => (plans, String::new()),
        Err(cause) => (Vec::new(), cause),
    };
    for plan in plans {
        match attempt(client, parent, plan).await? {
            Ok(fork) => return Ok(Ok(fork)),
            Err(reason) => cause = reason,
        }
    }
    Ok(Err(cause))
}

pub fn refusal(cause: String) -> Error {
    let remedy = if cause.contains("Model provider") {
        "Name the options that defined it: --profile NAME, or -c KEY=VALUE."
    } else if cause.contains("hook") {
        "Put the thread's hooks in Codex's config file, or pass them in `config`."
    } else if cause.contains("configuration") {
        "Mend that in Codex's config, or in the options that you passed."
    } else if cause.contains("rights") {
        "Send a message in that thread, then try again."
    } else {
        "Update btw and Codex."
    };
    Error::unsafe_fork(cause, remedy)
}

/// Carries out `plan`, and checks what came of it.
async fn attempt(client: &Arc<Client>, parent: &Parent, plan: Plan) -> Attempt {
    // Detached, so that a reply which comes after we gave up still becomes a child and is released.
    let call = call_fork(client.clone(), plan.fork.clone());
    let checked = client.detach(call).await.map_err(|_| connection_lost())??;
    let (child, granted) = match checked.and_then(|(child, reply)| Ok((child, plan.required.check(reply)?))) {
        Ok(checked) => checked,
        Err(cause) => return Ok(Err(cause)),
    };
    if let Some(guards) = &plan.required.guards {
        let running = list_hooks(client, ListHooks::OfChild(&child.id)).await?;
        if let Some(guard) = hooks::first_missing(guards, &running) {
            return Ok(Err(format!("the child would lose a {} hook of the thread's", guard.event_name)));
        }
        if let Some(reporter) = hooks::first_reporter(&running) {
            return Ok(Err(format!("a {} hook would run for the child", reporter.event_name)));
        }
    }
    let hook_files = parent.hooks.iter().map(|hook| hook.source_path.clone());
    let sources = hook_files.chain(granted.instruction_sources).chain(parent.profile_files.iter().cloned()).collect();
    Ok(Ok(Fork { child, plan, settings: parent.recorded.settings.clone(), sources }))
}

async fn call_fork(client: Arc<Client>, call: ForkThread) -> Attempt<(Child, Forked)> {
    let parent = call.thread_id.clone();
    match client.call(call).await {
        Ok(reply) if reply.thread.id.as_str() == parent.0 => {
            Err(Error::unsafe_fork("Codex made no separate thread", "Update btw and Codex."))
        }
        Ok(reply) => {
            Ok(Ok((Child::new(client, reply.thread.id.clone(), reply.thread.ephemeral == Some(false)), reply)))
        }
        Err(failure) => {
            let cause = match &failure {
                CallError::Refused { code: INVALID_REQUEST, message, .. } => {
                    Some(format!("Codex refused the child ({message})"))
                }
                _ => None,
            };
            let error = Error::from(failure);
            cause.filter(|_| error.code == ErrorCode::Unavailable).map(Err).ok_or(error)
        }
    }
}
