//! The folders that belong with a folder: those above it in its project, and its repository with all its worktrees.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

/// Codex can only be asked for exact folders, so a repository's are named to it, the shallowest first.
const MOST_FOLDERS: usize = 300;
const BUILD_FOLDERS: [&str; 2] = ["node_modules", "target"];

pub struct Project {
    /// The folder itself, then each one above it in the project.
    pub upwards: Vec<PathBuf>,
    /// The repository's main checkout and its worktrees. Empty outside a repository.
    checkouts: Vec<PathBuf>,
    pub is_main_checkout: bool,
}

impl Project {
    /// A project never reaches up into the user's `home` or the root.
    pub fn around(folder: &Path, home: Option<&Path>) -> Self {
        let is_too_wide = |above: &Path| above.parent().is_none() || Some(above) == home;
        let mut project = Self { upwards: Vec::new(), checkouts: Vec::new(), is_main_checkout: false };
        for above in folder.ancestors().take_while(|above| *above == folder || !is_too_wide(above)) {
            project.upwards.push(above.to_owned());
            if let Some(git) = git_folder(above) {
                let common = linked(&git.join("commondir"), "");
                project.is_main_checkout = common.is_none();
                project.checkouts = checkouts(common.as_ref().unwrap_or(&git), above);
                break;
            }
        }
        project
    }

    pub fn is_repository(&self) -> bool {
        !self.checkouts.is_empty()
    }

    /// A repository inside this one is another project.
    pub fn contains(&self, folder: &Path) -> bool {
        let is_ours = |above: &Path| self.checkouts.iter().any(|checkout| checkout == above);
        let root = || folder.ancestors().find(|above| is_ours(above) || git_folder(above).is_some());
        self.upwards.iter().any(|above| above == folder)
            || self.checkouts.iter().any(|checkout| folder.starts_with(checkout)) && root().is_some_and(is_ours)
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        let (mut found, mut unread) = (self.upwards.clone(), VecDeque::from(self.checkouts.clone()));
        found.extend(self.checkouts.iter().cloned());
        while found.len() < MOST_FOLDERS
            && let Some(folder) = unread.pop_front()
        {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let is_source = entry
                    .file_name()
                    .to_str()
                    .is_some_and(|name| !name.starts_with('.') && !BUILD_FOLDERS.contains(&name));
                if found.len() < MOST_FOLDERS && is_source && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    found.push(entry.path());
                    unread.push_back(entry.path());
                }
            }
        }
        found
    }
}

/// The branch that is checked out in `folder` now. `None` outside a repository, and `Some(None)` if it is on none.
pub fn current_branch(folder: &Path) -> Option<Option<String>> {
    let head = fs::read_to_string(folder.ancestors().find_map(git_folder)?.join("HEAD")).ok()?;
    Some(head.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned))
}

/// Git's own folder for the checkout at `root`. Codex's sandbox puts empty ones in place while a command runs.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    if git.join("HEAD").exists() { Some(git) } else { linked(&git, "gitdir:") }
}

fn checkouts(common: &Path, own: &Path) -> Vec<PathBuf> {
    let worktrees = common.join("worktrees").read_dir().into_iter().flatten().flatten();
    let git_files = worktrees.filter_map(|worktree| linked(&worktree.path().join("gitdir"), ""));
    let main = common.ends_with(".git").then(|| common.to_owned());
    let others = main.into_iter().chain(git_files).filter_map(|git| Some(git.parent()?.to_owned()));
    [own.to_owned()].into_iter().chain(others.filter(|other| other != own)).collect()
}

/// The path that Git has written into `file`, after `label`.
fn linked(file: &Path, label: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    file.parent()?.join(text.strip_prefix(label)?.trim()).canonicalize().ok()
}
