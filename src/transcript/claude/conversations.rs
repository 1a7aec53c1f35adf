//! Lists Claude Code's conversations, and chooses among them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::home::{self, off_the_runtime};
use super::parent::Parent;
use super::record::Opening;
use crate::project::Project;
use crate::side::{Error, ErrorCode, Result, Thread};

/// The conversations of Claude Code, read from its own folder: `CLAUDE_CONFIG_DIR`, else `~/.claude`. Ask one with
/// [`Runtime::Claude`](crate::Runtime::Claude) and its id as the question's thread. Nothing here starts a program.
#[derive(Debug, Clone, Copy, Default)]
pub struct ClaudeCode;

/// A conversation, before its file's end has been read.
struct Found {
    file: home::File,
    opening: Opening,
    owner: Option<home::Owner>,
}

impl ClaudeCode {
    /// Up to `limit` conversations, live ones first and then the most recently active. With a `folder`: those of its
    /// repository and that repository's worktrees, or outside a repository those of the nearest folder that has any.
    pub async fn threads(self, folder: Option<&Path>, limit: u32) -> Result<Vec<Thread>> {
        let (folder, limit) = (folder.map(Path::to_owned), limit.max(1) as usize);
        off_the_runtime(move || {
            let found = find(folder.as_deref().map(project).as_ref());
            let open = found.iter().filter(|found| found.owner.is_some()).count();
            let mut threads = describe(found.into_iter().take(open.saturating_add(limit)));
            threads.truncate(limit);
            Ok(threads)
        })
        .await
    }

    /// The working and waiting conversations of `folder`'s repository, or of all folders.
    pub async fn live_threads(self, folder: Option<&Path>) -> Result<Vec<Thread>> {
        let folder = folder.map(Path::to_owned);
        off_the_runtime(move || {
            let open = find(folder.as_deref().map(project).as_ref()).into_iter().filter(|found| found.owner.is_some());
            Ok(describe(open).into_iter().filter(|thread| thread.state.is_live()).collect())
        })
        .await
    }

    /// The conversation that a question from `folder` is about by default: a live one if there is one nearby.
    pub async fn latest_thread(self, folder: &Path) -> Result<Thread> {
        let folder = folder.to_owned();
        off_the_runtime(move || {
            let none = || Error::no_thread(format!("There is no Claude Code conversation in {} yet", folder.display()));
            by_default(&project(&folder)).ok_or_else(none)
        })
        .await
    }

    /// The conversation that `which` names: its id, a unique start or end of that, or words of its title. Those of
    /// `folder`'s repository are searched first.
    pub async fn find_thread(self, folder: &Path, which: &str) -> Result<Thread> {
        let (folder, which) = (folder.to_owned(), which.to_owned());
        off_the_runtime(move || {
            for project in [Some(project(&folder)), None] {
                match Thread::named(&which, &describe(find(project.as_ref()))) {
                    Err(error) if error.code == ErrorCode::NoThread => {}
                    found => return found.cloned(),
                }
            }
            Err(Parent::unknown(&which))
        })
        .await
    }
}

fn project(folder: &Path) -> Project {
    Project::around(&folder.canonicalize().unwrap_or(folder.to_owned()), std::env::home_dir().as_deref())
}

/// The conversations of `project`, or all. Open ones come first, and then the newest.
fn find(project: Option<&Project>) -> Vec<Found> {
    let mut owners = home::owners();
    let files = home::files(project.map(Project::folders).as_deref()).into_iter();
    let read =
        |file: home::File| Some(Found { opening: Opening::read(&file.path)?, owner: owners.remove(&file.id), file });
    let mut found: Vec<_> = files.filter_map(read).collect();
    if let Some(project) = project {
        let nearest = nearest(project, &found).filter(|_| !project.is_repository());
        found.retain(|found| nearest.map_or_else(|| project.contains(found.cwd()), |nearest| found.cwd() == nearest));
    }
    found.sort_by_key(|found| (found.owner.is_none(), Reverse(found.file.modified)));
    found
}

/// "Here": the folder itself, else the nearest above it that has a conversation.
fn nearest<'a>(project: &'a Project, found: &[Found]) -> Option<&'a PathBuf> {
    project.upwards.iter().find(|folder| found.iter().any(|found| found.cwd() == *folder))
}

fn describe(found: impl IntoIterator<Item = Found>) -> Vec<Thread> {
    let mut threads: Vec<_> = found.into_iter().filter_map(Found::thread).collect();
    threads.sort_by_key(|thread| (!thread.state.is_live(), Reverse(thread.updated_at)));
    threads
}

/// The order is: live here; open here; from the main checkout, live elsewhere in the repository; the rest here; the
/// rest of the repository. Within each, the most recently active wins.
fn by_default(project: &Project) -> Option<Thread> {
    let found = find(Some(project));
    let here = nearest(project, &found);
    let (near, far): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| Some(found.cwd()) == here);
    let split = |found: Vec<Found>| found.into_iter().partition::<Vec<_>, _>(|found| found.owner.is_some());
    let ((open_here, rest_here), (open_elsewhere, rest_elsewhere)) = (split(near), split(far));
    let newest = |found: Vec<Found>| found.into_iter().find_map(Found::thread);

    let elsewhere = describe(open_elsewhere).into_iter().next();
    let live_elsewhere = elsewhere.clone().filter(|thread| project.is_main_checkout && thread.state.is_live());
    let open = describe(open_here).into_iter().next().or(live_elsewhere);
    open.or_else(|| newest(rest_here)).or(elsewhere).or_else(|| newest(rest_elsewhere))
}

impl Found {
    fn cwd(&self) -> &PathBuf {
        self.owner.as_ref().map_or(&self.opening.cwd, |owner| &owner.session.cwd)
    }

    fn thread(self) -> Option<Thread> {
        Parent::read(self.file, self.opening, self.owner).ok().map(|parent| parent.thread())
    }
}
