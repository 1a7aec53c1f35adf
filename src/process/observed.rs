//! What the system tells of this user's processes.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// It has no `Debug`, since its arguments and its environment may hold secrets.
pub(crate) struct Observed {
    pub pid: u32,
    pub name: String,
    pub program: Option<PathBuf>,
    pub args: Vec<String>,
    pub env: Vec<(OsString, OsString)>,
    /// Rounded down, by up to two seconds.
    pub started: SystemTime,
    pub cpu_time: Duration,
}

impl Observed {
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
    }
}

/// `None` if the process has ended, or is another user's.
pub(crate) fn describe(pid: u32) -> Option<Observed> {
    describe_all(&[Pid::from_u32(pid)]).pop()
}

pub(crate) fn is_still_running(process: &Observed) -> bool {
    let pid = Pid::from_u32(process.pid);
    let Some(system) = look(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing()) else { return false };
    system.process(pid).is_some_and(|now| now.status() != ProcessStatus::Zombie && start_of(now) == process.started)
}

/// Each child of `root`, followed by its own descendants.
pub(crate) fn trees_below(root: u32) -> Vec<Vec<Observed>> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for (pid, process) in look(ProcessesToUpdate::All, ProcessRefreshKind::nothing()).iter().flat_map(System::processes)
    {
        if let Some(parent) = process.parent() {
            children.entry(parent).or_default().push(*pid);
        }
    }
    let mut trees = Vec::new();
    for top in children.remove(&Pid::from_u32(root)).unwrap_or_default() {
        let (mut tree, mut next) = (vec![top], 0);
        while let Some(pid) = tree.get(next) {
            tree.extend(children.remove(pid).unwrap_or_default());
            next += 1;
        }
        trees.push(describe_all(&tree));
    }
    trees
}

fn describe_all(pids: &[Pid]) -> Vec<Observed> {
    let always = UpdateKind::Always;
    let details = ProcessRefreshKind::nothing().with_cpu().with_user(always);
    let system = look(ProcessesToUpdate::Some(pids), details.with_exe(always).with_cmd(always).with_environ(always));
    let us = rustix::process::geteuid().as_raw();
    let is_ours = |process: &&sysinfo::Process| {
        process.effective_user_id().is_some_and(|user| **user == us) && process.status() != ProcessStatus::Zombie
    };
    let observed = |process: &sysinfo::Process| Observed {
        pid: process.pid().as_u32(),
        name: process.name().to_string_lossy().into_owned(),
        program: process.exe().map(PathBuf::from),
        args: process.cmd().iter().map(|arg| arg.to_string_lossy().into_owned()).collect(),
        env: process.environ().iter().filter_map(|entry| split_variable(entry)).collect(),
        started: start_of(process),
        cpu_time: Duration::from_millis(process.accumulated_cpu_time()),
    };
    pids.iter().filter_map(|pid| system.as_ref()?.process(*pid)).filter(is_ours).map(observed).collect()
}

fn look(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, false, details.without_tasks());
    Some(system)
}

fn start_of(process: &sysinfo::Process) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(process.start_time())
}

fn split_variable(entry: &OsStr) -> Option<(OsString, OsString)> {
    let mut parts = entry.as_bytes().splitn(2, |byte| *byte == b'=').map(|part| OsStr::from_bytes(part).to_owned());
    parts.next().zip(parts.next())
}
