//! Which thread a question is about: by default, by name, or every live one.

use std::path::Path;
use std::time::SystemTime;

use super::list::{self, by_recency, describe, fetch, in_folders};
use crate::codex::connection::{Client, Reach};
use crate::codex::parent::{Presence, read_thread};
use crate::codex::protocol::{ListLoadedThreads, ListThreads, ThreadId, ThreadInfo};
use crate::codex::rollout::LastTurn;
use crate::project::Project;
use crate::side::{Error, ErrorCode, Result, Thread};

/// So many of a folder's newest threads are looked at, since some may be kept chats.
const CANDIDATES: usize = 10;
/// So many of the newest threads are searched for a name.
const SEARCHED: usize = 10_000;

/// The default thread of `folder`, and the live threads of its project.
pub async fn default_and_live(client: &Client, project: &Project, folder: &Path) -> Result<(Thread, Vec<Thread>)> {
    let asked_at = SystemTime::now();
    let mut open = by_recency(client, list::open(client, Some(project)).await, asked_at).await;
    let live = live_among(&open);
    open.retain(can_be_default);
    Ok((by_default(client, project, folder, &open, asked_at).await?, live))
}

/// The order is: live here; open here; from the main checkout, live elsewhere in the repository; the rest here; the
/// rest of the repository. Within each, the most recently active wins.
async fn by_default(
    client: &Client,
    project: &Project,
    folder: &Path,
    open: &[Presence],
    asked_at: SystemTime,
) -> Result<Thread> {
    let mut here = Vec::new();
    for above in &project.upwards {
        here.extend(open.iter().filter(|open| open.thread.cwd == *above).map(|open| (describe(open), true)));
        if here.is_empty() {
            let stored =
                fetch(client, in_folders(ListThreads::top_level(CANDIDATES), Some(std::slice::from_ref(above))))
                    .await?;
            here.extend(candidates(client, stored, asked_at).await.iter().map(|stored| (describe(stored), false)));
        }
        if !here.is_empty() {
            break;
        }
    }
    let live_elsewhere = open.iter().find(|open| project.is_repository() && open.state().is_live()).map(describe);
    let live_here = here.iter().find(|(thread, _)| thread.state.is_live()).map(|(thread, _)| thread.clone());
    let nearby = match (live_here, here.into_iter().next()) {
        (Some(live), _) => Some(live),
        (None, Some((open, true))) if !is_left_behind(client, &open).await? => Some(open),
        (None, _) if project.is_main_checkout && live_elsewhere.is_some() => live_elsewhere,
        (None, Some((newest, is_open))) if is_open || is_left_behind(client, &newest).await? => {
            let cause = format!(
                "The newest Codex thread here has had no turn yet (for the one before it, use -t {})",
                newest.short_id()
            );
            return Err(Error::no_thread(cause));
        }
        (None, newest) => newest.map(|(thread, _)| thread),
    };
    if let Some(thread) = nearby {
        return Ok(thread);
    }
    let rest = list::of_project(client, Some(project), Some(&project.folders()), CANDIDATES).await?;
    let none = || Error::no_thread(format!("There is no Codex thread in {} yet", folder.display()));
    candidates(client, rest, asked_at).await.first().map(describe).ok_or_else(none)
}

/// A whole id names any thread. Anything else is looked for in `project` first.
pub async fn by_name(client: &Client, project: &Project, which: &str) -> Result<Thread> {
    let (asked_at, which) = (SystemTime::now(), which.trim());
    let mut id = which.to_lowercase();
    if !ThreadId::is_well_formed(which) {
        id = match search(client, Some(project), which).await {
            Err(error) if error.code == ErrorCode::NoThread => search(client, None, which).await?,
            found => found?,
        };
    }
    Ok(describe(&Presence::of(client, read_thread(client, &ThreadId(id)).await?, asked_at).await))
}

/// The working and waiting threads of `project`, or of all folders.
pub async fn live(client: &Client, project: Option<&Project>) -> Vec<Thread> {
    let asked_at = SystemTime::now();
    live_among(&by_recency(client, list::open(client, project).await, asked_at).await)
}

/// A sub-agent is left to its parent, if that is live too.
fn live_among(open: &[Presence]) -> Vec<Thread> {
    let live: Vec<_> = open.iter().filter(|open| open.state().is_live()).map(describe).collect();
    let has_live_parent = |thread: &Thread| live.iter().any(|other| Some(&other.id) == thread.parent_id.as_ref());
    live.iter().filter(|thread| !has_live_parent(thread)).cloned().collect()
}

async fn search(client: &Client, project: Option<&Project>, which: &str) -> Result<String> {
    let folders = project.map(Project::folders);
    let (open, stored, sub_agents) = tokio::try_join!(
        async { Ok(list::open(client, project).await) },
        list::of_project(client, project, folders.as_deref(), SEARCHED),
        fetch(client, in_folders(ListThreads::sub_agents(SEARCHED), folders.as_deref())),
    )?;
    let mut seen = std::collections::HashSet::new();
    let all = open.iter().chain(&stored).chain(&sub_agents).filter(|thread| seen.insert(&thread.id));
    Ok(Thread::named(which, &all.map(list::named).collect::<Vec<_>>())?.id.clone())
}

/// Those of `threads` that can be the default, the most recently active first.
async fn candidates(client: &Client, threads: Vec<ThreadInfo>, asked_at: SystemTime) -> Vec<Presence> {
    let mut all = by_recency(client, threads, asked_at).await;
    all.retain(can_be_default);
    all
}

fn can_be_default(presence: &Presence) -> bool {
    let is_only_kept = presence.progress.last_turn == LastTurn::Kept && !presence.state().is_live();
    presence.thread.spawned_by().is_none() && !is_only_kept
}

/// Whether the user has begun another thread in the folder of `thread` since that came to rest, as `/new` does. The
/// new one has had no turn, so only a server that holds it knows of it.
async fn is_left_behind(client: &Client, thread: &Thread) -> Result<bool> {
    if client.reach == Reach::Own {
        return Ok(false);
    }
    let loaded = client.call(ListLoadedThreads {}).await?;
    // Codex's ids sort by age.
    for id in loaded.data.iter().filter(|id| id.0 > thread.id) {
        let is_successor = read_thread(client, id).await.is_ok_and(|other| {
            let is_blank = other.path.is_some_and(|rollout| !rollout.exists()) && other.preview.is_empty();
            is_blank && other.cwd == thread.cwd && other.created_at >= thread.updated_at
        });
        if is_successor {
            return Ok(true);
        }
    }
    Ok(false)
}
