//! Turns a side chat into an ordinary Codex thread.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::fork::{self, Fork};
use super::plan::Plan;
use crate::codex::connection::Client;
use crate::codex::parent::{Parent, read_thread};
use crate::codex::protocol::{ForkSettings, SandboxChoice, SetName};
use crate::codex::rollout::Depth;
use crate::side::boundary::{self, Message, Role};
use crate::side::{ChildSpec, Error, ErrorCode, Exchange, Result, excerpt};

/// A side chat that has become a thread.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    /// The new thread.
    pub thread_id: String,
    /// The shell command that continues it.
    pub command: String,
}

pub async fn keep(client: &Arc<Client>, spec: &ChildSpec, exchanges: &[Exchange]) -> Result<Kept> {
    let Some(first) = exchanges.first() else {
        return Err(Error::new(ErrorCode::EmptyQuestion, "There is nothing to keep yet. Ask a side question first."));
    };
    Exchange::check_limits(exchanges)?;
    let thread = read_thread(client, &spec.thread_id.as_str().into()).await?;
    let parent = Parent::survey(client, thread, spec, Depth::Whole).await?;
    let kept = fork::first_that_works(client, &parent, Plan::for_keeping(&parent, spec)?).await?;
    let Fork { mut child, plan, .. } = kept.map_err(fork::refusal)?;
    let options = resume_options(&parent, &plan)?;

    child.inject(&[], boundary::side_chat(exchanges).chain([Message::new(Role::User, boundary::KEPT)])).await?;
    let name = format!("btw: {}", excerpt(&first.question, 60));
    client.call(SetName { thread_id: &child.id, name: &name }).await?;
    child.delete_on_release = false;
    let thread_id = child.id.as_str().to_owned();
    Ok(Kept { command: format!("codex resume {thread_id} {options}"), thread_id })
}

/// Spells out the thread's options and rights, because a bare `codex resume` would take them from the config file.
fn resume_options(parent: &Parent, plan: &Plan) -> Result<String> {
    let mut words = vec!["--cd".into(), plan.required.cwd.display().to_string()];
    words.extend(parent.launch.profile.iter().flat_map(|name| ["--profile".into(), name.clone()]));
    let mut config = parent.launch.stated.overrides.clone();
    if let (ForkSettings::Named(named), Some(required)) = (&plan.fork.settings, &plan.required.settings) {
        for key in ["permissions", "sandbox_workspace_write"] {
            if !plan.fork.config.get(key).is_null() {
                config.set(key, plan.fork.config.get(key).clone());
            }
        }
        match &named.sandbox {
            SandboxChoice::Mode(mode) => words.extend(["--sandbox".into(), mode.to_string()]),
            SandboxChoice::Profile(name) => config.set("default_permissions", name.as_str()),
        }
        config.set("approvals_reviewer", required.reviewer.as_str());
        // Codex derives `untrusted` from the project's trust level, and refuses it as a setting.
        if required.approval_policy != "untrusted" {
            config.set("approval_policy", required.approval_policy.clone());
        }
    }
    for (key, value) in config.dotted() {
        words.extend(["-c".into(), format!("{key}={}", toml(value))]);
    }
    shlex::try_join(words.iter().map(String::as_str)).map_err(|error| Error::unavailable(error.to_string()))
}

/// TOML spells all but tables as JSON does.
fn toml(value: &Value) -> String {
    match value {
        Value::Object(table) => {
            let entries: Vec<_> =
                table.iter().map(|(name, value)| format!("{}={}", json!(name), toml(value))).collect();
            format!("{{{}}}", entries.join(","))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(toml).collect::<Vec<_>>().join(",")),
        plain => plain.to_string(),
    }
}
