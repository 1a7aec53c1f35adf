//! Forks a child that has its parent's rights and leaves no trace, or fails.

use std::path::PathBuf;
use std::sync::Arc;

use super::handle::Child;
use super::plan::Plan;
use crate::codex::connection::{CallError, Client, connection_lost};
use crate::codex::parent::Parent;
use crate::codex::protocol::{ForkThread, Forked, ThreadInfo};
use crate::codex::rollout::Depth;
use crate::side::{ChildSpec, Error, ErrorCode, Result};

/// A child that has passed the check, and how to ask it.
pub struct Fork {
    pub child: Child,
    pub plan: Plan,
    /// The files that Codex and its hooks were configured from, beyond the usual places.
    pub sources: Vec<PathBuf>,
}

/// Forks a child of `thread` for a side question.
pub async fn fork_for_question(client: &Arc<Client>, thread: ThreadInfo, spec: &ChildSpec) -> Result<Fork> {
    let parent = Parent::survey(client, thread, Depth::Glance).await?;
    let is_default_provider = parent.provider() == parent.config.model_provider.as_deref().unwrap_or("openai");
    let login = async { if is_default_provider { client.check_login().await } else { Ok(()) } };
    Ok(tokio::try_join!(fork_by_best_plan(client, &parent, spec), login)?.0)
}

async fn fork_by_best_plan(client: &Arc<Client>, parent: &Parent, spec: &ChildSpec) -> Result<Fork> {
    if let Some(plan) = Plan::prediction(parent, spec) {
        match make(client, parent, plan).await {
            // The parent was unloaded meanwhile, or has settings that its rollout does not show yet.
            Err(error) if error.code == ErrorCode::UnsafeFork => tracing::debug!("prediction mode did not work"),
            forked => return forked,
        }
    }
    let fork = async { make(client, parent, Plan::explicit(parent, spec, true)?).await };
    if !parent.has_gap {
        return fork.await;
    }
    // Codex takes far longer to load a long history than we do to read it, so the part that the glance skipped is
    // read meanwhile. It rarely changes the plan.
    let whole = async {
        let parent = Parent::survey(client, parent.thread.clone(), Depth::Whole).await?;
        Ok::<_, Error>((Plan::explicit(&parent, spec, true)?, parent))
    };
    let (fork, whole) = tokio::join!(fork, whole);
    let (plan, parent) = whole?;
    match fork {
        Ok(fork) if fork.plan == plan => Ok(fork),
        _ => make(client, &parent, plan).await,
    }
}

/// Carries out `plan`, and checks what came of it.
pub async fn make(client: &Arc<Client>, parent: &Parent, plan: Plan) -> Result<Fork> {
    // Detached, so that a reply which comes after we gave up still becomes a child and is released.
    let call = call_fork(client.clone(), plan.fork.clone());
    let (child, reply) = client.detach(call).await.map_err(|_| connection_lost())??;
    let granted = plan.required.check(reply)?;
    let hook_files = parent.hooks.iter().map(|hook| hook.source_path.clone());
    Ok(Fork { child, plan, sources: hook_files.chain(granted.instruction_sources).collect() })
}

async fn call_fork(client: Arc<Client>, call: ForkThread) -> Result<(Child, Forked)> {
    let parent = call.thread_id.clone();
    let reply = client.call(call).await.map_err(|error| match error {
        CallError::Refused { code: -32600, ref message, .. } => {
            let cause = format!("Codex cannot give a child the parent's settings ({message})");
            let error = Error::from(error);
            let remedy = "Restore the config that the thread was started with.";
            if error.code == ErrorCode::NoThread { error } else { Error::unsafe_fork(cause, remedy) }
        }
        other => other.into(),
    })?;
    if reply.thread.id.as_str() == parent.0 {
        return Err(Error::unsafe_fork("Codex made no separate thread", "Update btw and Codex."));
    }
    Ok((Child::new(client, reply.thread.id.clone(), reply.thread.ephemeral == Some(false)), reply))
}
