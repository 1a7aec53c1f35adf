//! Gathers what a thread's state depends on, and for a question also its processes and its sub-agents.

use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};

use super::owner::{Holder, Ownership};
use super::state::{Presence, running_tool};
use crate::codex::connection::Client;
use crate::codex::protocol::{ListThreads, ListTurns, ThreadInfo};
use crate::codex::rollout::{CallPhase, Detail, LastTurn, Progress, Rollout, UnlistedCall};
use crate::process::{self, Observed};
use crate::side::{MainTask, State, excerpt};

const AT_ONCE: usize = 4;
const MOST_SUB_AGENTS: usize = 20;
/// What Codex wraps a command in.
const SANDBOX_PROGRAMS: [&str; 3] = ["codex", "bwrap", "sandbox-exec"];

impl Presence {
    /// `thread` was read just after `asked_at`.
    pub async fn of(client: &Client, thread: ThreadInfo, asked_at: SystemTime) -> Self {
        let (progress, ownership) =
            tokio::join!(progress(client, &thread, Detail::Calls), Ownership::of(client, &thread.id));
        Self { thread, asked_at, progress, ownership }
    }

    /// The same for many, of which only those that are held have their calls read.
    pub async fn of_each(client: &Client, threads: Vec<ThreadInfo>, asked_at: SystemTime) -> Vec<Self> {
        let ids: Vec<_> = threads.iter().map(|thread| thread.id.clone()).collect();
        let ownerships = Ownership::of_each(client, &ids).await;
        let each = stream::iter(threads.into_iter().zip(ownerships)).map(|(thread, ownership)| async move {
            let detail = if matches!(ownership.holder, Holder::Nobody) { Detail::Turn } else { Detail::Calls };
            Self { progress: progress(client, &thread, detail).await, thread, asked_at, ownership }
        });
        each.buffered(AT_ONCE).collect().await
    }
}

/// What the model is told of the parent.
pub async fn main_task(client: &Client, thread: ThreadInfo, asked_at: SystemTime) -> MainTask {
    let id = thread.id.clone();
    let own = async {
        let presence = Presence::of(client, thread, asked_at).await;
        let task = presence.main_task();
        if presence.progress.calls.is_empty() {
            return task;
        }
        tokio::task::spawn_blocking(move || with_processes(&presence)).await.unwrap_or(task)
    };
    let sub_agents = async {
        let call = ListThreads { ancestor_thread_id: Some(&id), ..ListThreads::sub_agents(MOST_SUB_AGENTS) };
        // The block claims only what is known, so it can do without them.
        let threads = client.call(call).await.map(|page| page.data).unwrap_or_default();
        if threads.is_empty() {
            return Vec::new();
        }
        let describe = |agent: Presence| -> (String, State) { (excerpt(agent.thread.title(), 100), agent.state()) };
        Presence::of_each(client, threads, asked_at).await.into_iter().map(describe).collect()
    };
    let (task, sub_agents) = tokio::join!(own, sub_agents);
    MainTask { sub_agents, ..task }
}

async fn progress(client: &Client, thread: &ThreadInfo, detail: Detail) -> Progress {
    // Codex's index is quicker than unpacking a compressed rollout, or than fetching one from another machine.
    if let Some(path) = thread.path.clone().filter(|path| client.is_in_sight() && path.exists())
        && let Ok(Ok(progress)) =
            tokio::task::spawn_blocking(move || Progress::read(Rollout::open(&path)?, detail)).await
    {
        return progress;
    }
    let last_turn = ListTurns { thread_id: &thread.id, cursor: None, limit: 1, items_view: "notLoaded" };
    let Some(turn) = client.call(last_turn).await.ok().and_then(|mut page| page.data.pop()) else {
        return Progress::default();
    };
    let time = |seconds: u64| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
    let last_turn = match (turn.status.as_str(), turn.completed_at) {
        ("completed", _) => LastTurn::Finished,
        ("failed", _) => LastTurn::Failed(turn.error.map(|error| error.message).unwrap_or_default()),
        ("interrupted", Some(_)) => LastTurn::Interrupted,
        // Another process's running turn shows as interrupted, with no end.
        _ => LastTurn::Unfinished,
    };
    let (turn_started, last_event) = (turn.started_at.and_then(time), turn.completed_at.and_then(time));
    Progress { last_turn, turn_started, last_event, ..Progress::default() }
}

/// The main task with each command's processes. They also show which commands an interrupt has left running.
fn with_processes(presence: &Presence) -> MainTask {
    let mut task = presence.main_task();
    let Some(owner) = presence.ownership.owner() else { return task };
    let mut trees = process::trees_below(owner.process.pid);
    let is_this_threads =
        |process: &Observed| process.variable("CODEX_THREAD_ID") == Some(presence.thread.id.0.as_ref());
    trees.retain(|tree| tree.iter().any(is_this_threads));

    let may_run = |call: &&UnlistedCall| presence.is_running(call) || call.phase == CallPhase::Aborted;
    let calls: Vec<_> = presence.progress.calls.iter().filter(may_run).collect();
    task.tools.clear();
    for call in calls.iter().rev() {
        let is_only_one = calls.len() == 1 && trees.len() == 1 && call.phase != CallPhase::Aborted;
        let runs =
            |command: &str| trees.iter().position(|tree| is_only_one || tree.iter().any(|one| runs(one, command)));
        let tree = call.command.as_deref().and_then(runs).map(|index| trees.swap_remove(index));
        if tree.is_some() || call.phase != CallPhase::Aborted {
            let mut tool = running_tool(call);
            let is_the_commands = |one: &Observed| !SANDBOX_PROGRAMS.iter().any(|name| one.name.starts_with(name));
            tool.processes =
                tree.into_iter().flatten().filter(is_the_commands).map(|one| (one.name, one.cpu_time)).collect();
            task.tools.insert(0, tool);
        }
    }
    task
}

/// A shell has the command among its arguments, unless it has replaced itself with the command's only program.
fn runs(process: &Observed, command: &str) -> bool {
    process.args.iter().any(|arg| arg.contains(command.trim())) || shlex::split(command).as_ref() == Some(&process.args)
}
