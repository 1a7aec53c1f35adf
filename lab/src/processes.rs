//! Looks at and signals the processes that a test has started.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::install::run;

#[derive(Debug, Clone)]
pub struct Process {
    pub pid: u32,
    pub command: String,
}

/// The living descendants of `root`.
pub fn below(root: u32) -> Vec<Process> {
    let mut children: HashMap<u32, Vec<Process>> = HashMap::new();
    for line in run(Command::new("ps").args(["-A", "-ww", "-o", "pid=,ppid=,stat=,args="])).lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if !words[2].starts_with('Z') {
            let process = Process { pid: words[0].parse().unwrap(), command: words[3..].join(" ") };
            children.entry(words[1].parse().unwrap()).or_default().push(process);
        }
    }
    let (mut found, mut next) = (children.remove(&root).unwrap_or_default(), 0);
    while let Some(process) = found.get(next) {
        found.extend(children.remove(&process.pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// The Codex app-server that `root` has started.
pub fn codex_below(root: u32) -> Option<u32> {
    below(root).into_iter().find(|process| process.command.contains("app-server")).map(|process| process.pid)
}

pub fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

pub fn signal(pid: u32, name: &str) {
    Command::new("sh").arg("-c").arg(format!("kill -{name} {pid}")).output().unwrap();
}

/// Kills `root` and all below it. Codex's sandbox can outlive a Codex that is killed as a command starts.
pub fn kill_tree(root: u32) {
    let below = below(root);
    signal(root, "KILL");
    below.iter().for_each(|process| signal(process.pid, "KILL"));
}

/// The processes that have `home` as their home or work inside it, however they were orphaned. Linux only.
fn at_home_in(home: &Path) -> Vec<u32> {
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let variable = format!("HOME={}", home.display());
    let has_variable = |pid: &u32| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|entry| entry == variable.as_bytes())
    };
    // The sandbox in which Codex reads files has an empty environment.
    let works_inside =
        |pid: &u32| std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(home));
    pids.filter(|pid| has_variable(pid) || works_inside(pid)).collect()
}

pub fn kill_those_at_home_in(home: &Path) {
    at_home_in(home).into_iter().for_each(|pid| signal(pid, "KILL"));
}

/// A number from `/proc/PID/status`, such as `VmRSS` in KiB or `Threads`. Linux only.
pub fn status(pid: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// Linux only.
pub fn descriptors(pid: u32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}

/// Time spent on a CPU by the threads that `pid` has now. Linux only.
pub fn cpu_time(pid: u32) -> std::time::Duration {
    let tasks = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let stats = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("schedstat")).ok());
    std::time::Duration::from_nanos(stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum())
}
