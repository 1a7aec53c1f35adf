//! Lists threads with their states.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, future, stream};

use crate::codex::connection::Client;
use crate::codex::parent::{Presence, held_threads, read_thread};
use crate::codex::protocol::{ListLoadedThreads, ListThreads, ThreadInfo};
use crate::project::{Project, current_branch};
use crate::side::{Result, State, Thread, excerpt};

/// So many of the newest threads of all folders are searched for those in a repository's remoter folders.
const NEWEST: usize = 50;
const AT_ONCE: usize = 4;

/// Up to `limit` threads of `project`, or of all folders: live ones first, then the most recently active. Each is
/// followed by its sub-agents, which do not count.
pub async fn list(client: &Client, project: Option<&Project>, limit: usize) -> Result<Vec<Thread>> {
    let asked_at = SystemTime::now();
    let folders = project.map(Project::folders);
    let (open, mut stored, sub_agents) = tokio::try_join!(
        async { Ok(open(client, project).await) },
        of_project(client, project, folders.as_deref(), limit),
        fetch(client, in_folders(ListThreads::sub_agents(limit), folders.as_deref())),
    )?;
    stored.splice(..0, open);
    // Outside a repository, only the nearest folder that has threads counts.
    if let Some(project) = project.filter(|project| !project.is_repository()) {
        let here = project.upwards.iter().find(|folder| stored.iter().any(|thread| thread.cwd == **folder));
        stored.retain(|thread| Some(&thread.cwd) == here);
    }
    let all = by_recency(client, stored.into_iter().chain(sub_agents).collect(), asked_at).await;
    let mut all: Vec<_> = all.iter().map(describe).collect();
    all.sort_by_key(|thread| (thread.state != State::Waiting, !thread.state.is_live()));
    Ok(nested(all, limit))
}

/// The threads of `project` that a process holds, and that have had a turn.
pub async fn open(client: &Client, project: Option<&Project>) -> Vec<ThreadInfo> {
    let ids = match client.is_in_sight() {
        true => held_threads(client.home.clone()).await.into_iter().map(|(id, _)| id).collect(),
        false => client.call(ListLoadedThreads {}).await.map(|page| page.data).unwrap_or_default(),
    };
    // One that has had no turn cannot be read from another process.
    let threads = stream::iter(ids).map(|id| async move { read_thread(client, &id).await.ok() }).buffered(AT_ONCE);
    let counts = |thread: &ThreadInfo| {
        let has_begun =
            thread.is_active() || !thread.title().is_empty() || thread.path.as_ref().is_some_and(|path| path.exists());
        has_begun
            && thread.path.is_some()
            && !thread.is_internal()
            && project.is_none_or(|project| project.contains(&thread.cwd))
    };
    threads.filter_map(|thread| future::ready(thread.filter(counts))).collect().await
}

/// The newest threads that Codex has stored for `project`, whose `folders` these are.
pub async fn of_project(
    client: &Client,
    project: Option<&Project>,
    folders: Option<&[PathBuf]>,
    limit: usize,
) -> Result<Vec<ThreadInfo>> {
    let named = in_folders(ListThreads::top_level(limit), folders);
    let remoter = async {
        match project.is_some_and(Project::is_repository) {
            true => fetch(client, ListThreads::top_level(NEWEST)).await,
            false => Ok(Vec::new()),
        }
    };
    let (mut threads, remoter) = tokio::try_join!(fetch(client, named.clone()), remoter)?;
    threads.extend(remoter);
    threads.retain(|thread| project.is_none_or(|project| project.contains(&thread.cwd)));
    if threads.is_empty() {
        // Codex's index lacks the rollouts that an older Codex wrote, or that were copied in, until it scans for them.
        threads = fetch(client, ListThreads { use_state_db_only: false, ..named }).await?;
        threads.retain(|thread| project.is_none_or(|project| project.contains(&thread.cwd)));
    }
    Ok(threads)
}

pub fn in_folders<'a>(call: ListThreads<'a>, folders: Option<&'a [PathBuf]>) -> ListThreads<'a> {
    ListThreads { cwd: folders.map(|folders| folders.iter().map(|folder| folder.to_string_lossy()).collect()), ..call }
}

/// As many pages as it takes to reach the call's limit.
pub async fn fetch(client: &Client, mut call: ListThreads<'_>) -> Result<Vec<ThreadInfo>> {
    let mut threads = Vec::new();
    loop {
        let page = client.call(call.clone()).await?;
        call.cursor = page.next_cursor.filter(|_| !page.data.is_empty());
        call.limit = call.limit.saturating_sub(page.data.len());
        threads.extend(page.data);
        if call.cursor.is_none() || call.limit == 0 {
            return Ok(threads);
        }
    }
}

/// Each of `threads` once, the most recently active first.
pub async fn by_recency(client: &Client, mut threads: Vec<ThreadInfo>, asked_at: SystemTime) -> Vec<Presence> {
    let mut seen = HashSet::new();
    threads.retain(|thread| seen.insert(thread.id.clone()));
    let mut all = Presence::of_each(client, threads, asked_at).await;
    all.sort_by_key(|presence| Reverse(last_active(presence)));
    all
}

pub fn describe(presence: &Presence) -> Thread {
    let (info, task) = (&presence.thread, presence.main_task());
    let (activity, since) = task.activity();
    let seconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    let updated_at = seconds(last_active(presence));
    // Codex records only the branch that a thread began on.
    let began_on = || info.git_info.as_ref().and_then(|git| git.branch.clone());
    let branch = presence.is_open().then(|| current_branch(&info.cwd)).flatten().unwrap_or_else(began_on);
    Thread { updated_at, state: task.state, activity, since: since.map_or(updated_at, seconds), branch, ..named(info) }
}

/// All that it takes to find a thread by name.
pub fn named(info: &ThreadInfo) -> Thread {
    Thread {
        id: info.id.0.clone(),
        title: excerpt(info.title(), 100),
        cwd: info.cwd.clone(),
        parent_id: info.spawned_by().map(str::to_owned),
        ..Thread::default()
    }
}

/// Codex's own figure is in whole seconds, and lags behind a running turn.
fn last_active(presence: &Presence) -> SystemTime {
    let indexed = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(presence.thread.updated_at));
    presence.progress.last_event.or(indexed).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The first `limit` families of `threads`, in which a sub-agent's place counts for its parent's too.
fn nested(threads: Vec<Thread>, limit: usize) -> Vec<Thread> {
    let parent_of = |thread: &Thread| threads.iter().find(|other| Some(&other.id) == thread.parent_id.as_ref());
    let mut roots: Vec<&Thread> = Vec::new();
    for thread in threads.iter().filter(|thread| thread.parent_id.is_none() || thread.state.is_live()) {
        let root =
            std::iter::successors(Some(thread), |below| parent_of(below)).take(threads.len()).last().unwrap_or(thread);
        if roots.len() < limit && roots.iter().all(|known| known.id != root.id) {
            roots.push(root);
        }
    }
    let mut rows = Vec::new();
    roots.reverse();
    while let Some(thread) = roots.pop().filter(|_| rows.len() < threads.len()) {
        rows.push(thread.clone());
        roots.extend(threads.iter().rev().filter(|other| other.parent_id.as_ref() == Some(&thread.id)));
    }
    rows
}
