//! Claude Code's own folder: its conversation files, and its notes on the processes that hold them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

use crate::process::{self, Observed};
use crate::side::{Error, Result, parse_json};

/// Claude Code cuts a long folder name short.
const COMPARED_LETTERS: usize = 80;

pub(super) struct File {
    pub id: String,
    pub path: PathBuf,
    pub modified: SystemTime,
}

/// The running Claude Code that holds a conversation.
pub(super) struct Owner {
    pub process: Observed,
    pub session: Session,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Session {
    pid: u32,
    session_id: String,
    /// In milliseconds since the Unix epoch.
    started_at: u64,
    pub cwd: PathBuf,
    /// `busy`, `waiting` or `idle`.
    pub status: Option<String>,
    pub waiting_for: Option<String>,
}

/// Reading files and processes blocks.
pub(super) async fn off_the_runtime<T: Send + 'static>(read: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let stopped = |_| Error::unavailable("btw stopped while it read Claude Code's files. Ask again.");
    tokio::task::spawn_blocking(read).await.map_err(stopped)?
}

fn named_home() -> Option<PathBuf> {
    env::var_os("CLAUDE_CONFIG_DIR").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn home() -> PathBuf {
    let home = named_home().unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".claude"));
    std::path::absolute(&home).unwrap_or(home)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The conversation files that may be from one of `folders` or from below it, or all of them.
pub(super) fn files(folders: Option<&[PathBuf]>) -> Vec<File> {
    // A project's folder is named after its path, with dashes for everything but ASCII letters and digits.
    let letters = |path: &OsStr| -> String {
        path.to_string_lossy().chars().filter(char::is_ascii_alphanumeric).take(COMPARED_LETTERS).collect()
    };
    let wanted: Option<Vec<_>> = folders.map(|folders| folders.iter().map(|folder| letters(folder.as_ref())).collect());
    let may_fit = |project: &PathBuf| {
        let name = letters(project.file_name().unwrap_or_default());
        wanted.as_ref().is_none_or(|wanted| wanted.iter().any(|start| name.starts_with(start)))
    };
    let projects = entries(&home().join("projects")).filter(may_fit);
    projects.flat_map(|project| entries(&project)).filter_map(File::at).collect()
}

/// The file of the conversation `id`.
pub(super) fn file(id: &str) -> Option<File> {
    // Only a real id may become part of a path.
    let name = format!("{}.jsonl", uuid::Uuid::try_parse(id).ok()?);
    let files = entries(&home().join("projects")).filter_map(|project| File::at(project.join(&name)));
    files.max_by_key(|file| file.modified)
}

impl File {
    fn at(path: PathBuf) -> Option<Self> {
        let id = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.to_owned();
        // Older versions keep their sub-agents here too, under other names.
        uuid::Uuid::try_parse(&id).ok()?;
        Some(Self { id, modified: fs::metadata(&path).ok()?.modified().ok()?, path })
    }
}

/// The owners by their conversation's id. These are the files that `claude agents` reads, which would take as long to
/// start as the fork itself.
pub(super) fn owners() -> HashMap<String, Owner> {
    let notes = entries(&home().join("sessions")).filter(|path| path.extension().is_some_and(|kind| kind == "json"));
    let owners = notes.filter_map(|path| Owner::of(parse_json(&fs::read(path).ok()?).ok()?));
    let mut owners: Vec<_> = owners.collect();
    // Of two terminals on one conversation, the one at work counts.
    owners.sort_by_key(|owner| owner.session.status.as_deref() != Some("idle"));
    owners.into_iter().map(|owner| (owner.session.session_id.clone(), owner)).collect()
}

/// Whether the user has accepted Claude Code's question about trusting one of `folders`.
pub(super) fn trusts(folders: &[PathBuf]) -> bool {
    let config = named_home().or_else(env::home_dir).unwrap_or_default().join(".claude.json");
    let projects = &read_json(&config).unwrap_or_default()["projects"];
    folders.iter().any(|folder| projects[&*folder.to_string_lossy()]["hasTrustDialogAccepted"] == true)
}

pub(super) fn read_json(path: &Path) -> Option<Value> {
    parse_json(&fs::read(path).ok()?).ok()
}

impl Owner {
    /// The last value that its command line gives to `flag`.
    pub fn option(&self, flag: &str) -> Option<&str> {
        let args = &self.process.args;
        args.iter().enumerate().rev().find_map(|(index, arg)| match arg.strip_prefix(flag)? {
            "" => Some(args.get(index + 1).map_or("", String::as_str)),
            rest => rest.strip_prefix('='),
        })
    }

    /// A note survives a kill, and a process that started after it was written only has the same pid.
    fn of(session: Session) -> Option<Self> {
        let noted = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(session.started_at))?;
        let process = process::describe(session.pid).filter(|process| process.started <= noted)?;
        Some(Self { process, session })
    }
}
