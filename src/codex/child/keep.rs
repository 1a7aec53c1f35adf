//! Turns a side chat into an ordinary Codex thread.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::check::Requirements;
use super::fork::{self, Fork};
use super::plan::Plan;
use crate::codex::connection::Client;
use crate::codex::parent::{Parent, read_thread};
use crate::codex::protocol::{Overrides, SandboxChoice, SetName};
use crate::codex::rollout::Depth;
use crate::side::boundary::{self, Message, Role};
use crate::side::{ChildSpec, Error, ErrorCode, Exchange, Result, excerpt};

const NOTE: &str =
    "This side chat is now a conversation of its own. The messages that follow are live: do what they ask.";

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
    let parent =
        Parent::survey(client, read_thread(client, &spec.thread_id.as_str().into()).await?, Depth::Whole).await?;
    let plan = Plan::explicit(&parent, spec, false)?;
    let options = resume_options(&plan.required)?;
    let Fork { mut child, .. } = fork::make(client, &parent, plan).await?;

    child.inject(boundary::side_chat(exchanges).chain([Message::new(Role::User, NOTE)])).await?;
    let name = format!("btw: {}", excerpt(&first.question, 60));
    client.call(SetName { thread_id: &child.id, name: &name }).await?;
    child.delete_on_release = false;
    let thread_id = child.id.as_str().to_owned();
    Ok(Kept { command: format!("codex resume {thread_id} {options}"), thread_id })
}

/// Spells out the thread's rights, because a bare `codex resume` would give it those of the config file.
fn resume_options(kept: &Requirements) -> Result<String> {
    let mut words = vec!["--cd".into(), kept.cwd.display().to_string()];
    let mut config = Overrides::default();
    match kept.rights.request(&kept.cwd, &mut config)? {
        SandboxChoice::Mode(mode) => words.extend(["--sandbox".into(), mode.into()]),
        SandboxChoice::Profile(name) => config.set("default_permissions", name),
    }
    config.set("approvals_reviewer", kept.reviewer.as_str());
    // Codex derives `untrusted` from the project's trust level, and refuses it as a setting.
    let policy = Some(("approval_policy", &kept.approval_policy)).filter(|(_, policy)| *policy != "untrusted");
    for (key, value) in config.iter().chain(policy) {
        words.extend(["-c".into(), format!("{key}={}", value.as_str().map_or_else(|| toml(value), str::to_owned))]);
    }
    shlex::try_join(words.iter().map(String::as_str)).map_err(|error| Error::unavailable(error.to_string()))
}

/// TOML spells all but tables as JSON does.
fn toml(value: &Value) -> String {
    let Value::Object(table) = value else { return value.to_string() };
    let entries: Vec<_> = table.iter().map(|(name, value)| format!("{}={}", json!(name), toml(value))).collect();
    format!("{{{}}}", entries.join(","))
}
