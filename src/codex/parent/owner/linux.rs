//! Who holds a lock, on Linux.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use procfs::process::{FDInfo, FDPermissions, FDTarget, Process};
use procfs::{LockKind, LockType, ProcError, ProcResult};

pub fn writers(locks: &[&Path]) -> ProcResult<Vec<Option<u32>>> {
    let mut writers = vec![None; locks.len()];
    // The kernel makes a reader of its table of locks wait for some 20 ms, so the likely holders are tried first.
    let mut likely = named_codex()?;
    while writers.contains(&None)
        && let Some(pid) = likely.next()
    {
        note_locks_of(pid, locks, &mut writers).ok();
    }
    if !writers.contains(&None) {
        return Ok(writers);
    }

    let mut held = procfs::locks()?;
    held.retain(|lock| lock.lock_type == LockType::FLock && matches!(lock.kind, LockKind::Write));
    for (index, path) in locks.iter().enumerate() {
        // Only the inode narrows the search, since some file systems give another device here than to `stat`.
        let inode = path.metadata().ok().filter(|_| writers[index].is_none()).map(|file| file.ino());
        let holders = held.iter().filter(|lock| Some(lock.inode) == inode).filter_map(|lock| lock.pid);
        for pid in holders {
            // Another user's Codex holds the thread too, but is never taken for its owner.
            if matches!(note_locks_of(pid, locks, &mut writers), Err(ProcError::PermissionDenied(_)))
                && is_another_users(pid)
            {
                writers[index] = pid.try_into().ok();
            }
        }
    }
    Ok(writers)
}

/// The newest first, more or less.
fn named_codex() -> ProcResult<impl Iterator<Item = i32>> {
    let pids: Vec<i32> =
        fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    Ok(pids.into_iter().rev().filter(|pid| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"codex\n")))
}

/// Enters `pid` as the writer of each of `locks` that it has open for writing and has locked.
fn note_locks_of(pid: i32, locks: &[&Path], writers: &mut [Option<u32>]) -> ProcResult<()> {
    for descriptor in Process::new(pid)?.fd()?.flatten() {
        let FDTarget::Path(open) = &descriptor.target else { continue };
        if let Some(index) = locks.iter().position(|lock| lock.file_name() == open.file_name())
            && holds(pid, &descriptor, locks[index])
        {
            writers[index] = pid.try_into().ok();
        }
    }
    Ok(())
}

fn holds(pid: i32, descriptor: &FDInfo, lock: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let open = identity(Path::new(&format!("/proc/{pid}/fd/{}", descriptor.fd)));
    let details = fs::read_to_string(format!("/proc/{pid}/fdinfo/{}", descriptor.fd)).unwrap_or_default();
    descriptor.mode().contains(FDPermissions::WRITE)
        && details.contains("FLOCK")
        && open.is_some()
        && open == identity(lock)
}

fn is_another_users(pid: i32) -> bool {
    let status = Process::new(pid).and_then(|process| process.status());
    status.is_ok_and(|status| status.euid != rustix::process::geteuid().as_raw())
}
