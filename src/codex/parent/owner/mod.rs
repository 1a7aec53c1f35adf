//! Finds the process that holds a thread, without touching the thread's lock.
//!
//! Codex holds a thread by locking a file that it has open for writing. A sandboxed command can lock a stale file too,
//! but cannot open it for writing, so only such a holder is believed.

#[cfg(target_os = "linux")]
mod linux;
mod lsof;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use semver::Version;
use tokio::io::AsyncReadExt;

use super::command_line::CommandLine;
use super::file_versions::FileVersions;
use crate::codex::connection::Client;
use crate::codex::protocol::ThreadId;
use crate::process::{self, Observed, Process};

const LOCKS: &str = "thread-writer-locks";

/// By lock file. Asking the system takes milliseconds, and an answer holds while the file and the process last.
static FOUND: LazyLock<Mutex<HashMap<PathBuf, Finding>>> = LazyLock::new(Mutex::default);

type Finding = (FileVersions, Arc<Owner>);

pub struct Owner {
    pub process: Observed,
    pub command_line: CommandLine,
    version: OnceLock<Option<Version>>,
}

#[derive(Clone, Default)]
pub enum Holder {
    Nobody,
    /// The lock is another user's, or is out of our sight.
    #[default]
    Unknown,
    Owner(Arc<Owner>),
}

#[derive(Clone, Default)]
pub struct Ownership {
    pub holder: Holder,
    /// When the thread was last taken, if its lock file is still there.
    pub taken: Option<SystemTime>,
}

impl Ownership {
    pub async fn of(client: &Client, thread: &ThreadId) -> Self {
        Self::of_each(client, std::slice::from_ref(thread)).await.pop().unwrap_or_default()
    }

    pub async fn of_each(client: &Client, threads: &[ThreadId]) -> Vec<Self> {
        let unknown = || vec![Self::default(); threads.len()];
        if !client.is_in_sight() {
            return unknown();
        }
        let locks: Vec<_> = threads.iter().map(|thread| lock_path(&client.home, thread)).collect();
        tokio::task::spawn_blocking(move || of_locks(&locks)).await.unwrap_or_else(|_| unknown())
    }

    pub fn owner(&self) -> Option<&Arc<Owner>> {
        if let Holder::Owner(owner) = &self.holder { Some(owner) } else { None }
    }
}

impl Owner {
    /// For people. It leaves out the values of overrides, which may be secrets.
    pub fn describe(&self) -> String {
        let CommandLine { profile, overrides, is_server, is_daemon, .. } = &self.command_line;
        let role = match (is_server, is_daemon) {
            (true, true) => "a shared app-server",
            (true, false) => "an app-server",
            (false, _) => "Codex's command line",
        };
        let profile = profile.iter().map(|name| format!(", profile {name}"));
        let options: String = profile.chain(overrides.dotted().iter().map(|(key, _)| format!(", {key}"))).collect();
        format!("process {}, {role}{options}", self.process.pid)
    }

    /// Its program, if that is Codex's command line and still on the disk.
    pub fn program(&self) -> Option<&Path> {
        let program = self.process.program.as_deref().filter(|program| program.is_file())?;
        let name = program.file_name()?.to_str()?;
        (name == "codex" || name.starts_with(&format!("codex-{}", std::env::consts::ARCH))).then_some(program)
    }

    pub async fn version(&self) -> Option<Version> {
        if let Some(known) = self.version.get() {
            return known.clone();
        }
        let mut command = tokio::process::Command::new(self.program()?);
        command.arg("--version").env_clear().envs(self.process.env.iter().cloned());
        let (process, _, stdout) = Process::spawn(command).ok()?;
        let (mut said, mut stdout) = (String::new(), stdout.take(100));
        tokio::join!(stdout.read_to_string(&mut said), process.finish(Duration::from_secs(10))).0.ok()?;
        self.version.get_or_init(|| Version::parse(said.split_whitespace().last()?).ok()).clone()
    }
}

pub fn lock_path(home: &Path, thread: &ThreadId) -> PathBuf {
    home.join(LOCKS).join(format!("{}.lock", thread.0))
}

/// The threads in `home` that some process holds, the most recently taken first.
pub async fn held_threads(home: PathBuf) -> Vec<(ThreadId, Ownership)> {
    let look = move || {
        let files = home.join(LOCKS).read_dir().into_iter().flatten().flatten();
        let ids = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".lock")?.to_owned()));
        let threads: Vec<_> = ids.filter(|id| ThreadId::is_well_formed(id)).map(ThreadId).collect();
        let locks: Vec<_> = threads.iter().map(|thread| lock_path(&home, thread)).collect();
        let mut held: Vec<_> = threads.into_iter().zip(of_locks(&locks)).collect();
        held.retain(|(_, ownership)| !matches!(ownership.holder, Holder::Nobody));
        held.sort_by_key(|(_, ownership)| std::cmp::Reverse(ownership.taken));
        held
    };
    tokio::task::spawn_blocking(look).await.unwrap_or_default()
}

/// The program that holds `thread`, or else the newest other thread. As it starts, a Codex of another version would
/// rewrite the built-in skills under those that are running.
pub async fn running_program(home: PathBuf, thread: Option<ThreadId>) -> Option<PathBuf> {
    let mut held = held_threads(home).await;
    held.sort_by_key(|(id, _)| Some(id) != thread.as_ref());
    held.iter().find_map(|(_, ownership)| ownership.owner()?.program().map(Path::to_owned))
}

fn of_locks(locks: &[PathBuf]) -> Vec<Ownership> {
    let mut ownerships: Vec<_> = locks.iter().map(|lock| without_asking(lock)).collect();
    let open: Vec<_> = (0..locks.len()).filter(|index| matches!(ownerships[*index].holder, Holder::Unknown)).collect();
    if open.is_empty() {
        return ownerships;
    }
    let paths: Vec<_> = open.iter().map(|index| locks[*index].as_path()).collect();
    let versions: Vec<_> = paths.iter().map(|path| FileVersions::of([path.to_path_buf()])).collect();
    let Ok(writers) = writers(&paths) else { return ownerships };

    let mut found = FOUND.lock();
    found.retain(|_, (version, _)| version.are_current());
    let mut owners = HashMap::new();
    for ((index, version), writer) in open.into_iter().zip(versions).zip(writers) {
        let owner = writer.map(|pid| owners.entry(pid).or_insert_with(|| describe(pid)).clone());
        ownerships[index].holder = match owner {
            None => Holder::Nobody,
            Some(None) => Holder::Unknown,
            Some(Some(owner)) => {
                found.insert(locks[index].clone(), (version, owner.clone()));
                Holder::Owner(owner)
            }
        };
    }
    ownerships
}

/// What the file alone tells, with what was found before.
fn without_asking(lock: &Path) -> Ownership {
    let taken = match lock.metadata() {
        Ok(file) => file.modified().ok(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ownership { holder: Holder::Nobody, taken: None };
        }
        Err(_) => None,
    };
    let found = FOUND.lock().get(lock).cloned();
    let found = found.filter(|(version, owner)| version.are_current() && process::is_still_running(&owner.process));
    Ownership { holder: found.map_or(Holder::Unknown, |(_, owner)| Holder::Owner(owner)), taken }
}

fn describe(pid: u32) -> Option<Arc<Owner>> {
    let process = process::describe(pid).filter(|process| !process.args.is_empty())?;
    Some(Arc::new(Owner { command_line: CommandLine::parse(&process.args), process, version: OnceLock::new() }))
}

/// For each lock, the process that holds it and has it open for writing.
fn writers(locks: &[&Path]) -> io::Result<Vec<Option<u32>>> {
    #[cfg(target_os = "linux")]
    if let Ok(writers) = linux::writers(locks) {
        return Ok(writers);
    }
    lsof::writers(locks)
}

#[cfg(test)]
mod tests;
