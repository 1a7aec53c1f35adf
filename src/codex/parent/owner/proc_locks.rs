//! Who holds a lock, on Linux.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use procfs::process::{FDInfo, FDPermissions, FDTarget, Process};
use procfs::{Lock, LockKind, LockType, ProcError, ProcResult};

pub fn writers(locks: &[&Path]) -> ProcResult<Vec<Option<u32>>> {
    let mut held = procfs::locks()?;
    held.retain(|lock| lock.lock_type == LockType::FLock && matches!(lock.kind, LockKind::Write));
    Ok(locks.iter().map(|path| writer(path, &held)).collect())
}

fn writer(path: &Path, held: &[Lock]) -> Option<u32> {
    let file = path.metadata().ok()?;
    // Only the inode narrows the search, since some file systems give another device here than to `stat`.
    let mut candidates = held.iter().filter(|lock| lock.inode == file.ino()).filter_map(|lock| lock.pid);
    let writes = |pid: &i32| {
        let is_for_writing = |descriptor: &FDInfo| {
            let has_the_name =
                matches!(&descriptor.target, FDTarget::Path(open) if open.file_name() == path.file_name());
            let open = || Path::new(&format!("/proc/{pid}/fd/{}", descriptor.fd)).metadata();
            has_the_name
                && descriptor.mode().contains(FDPermissions::WRITE)
                && open().is_ok_and(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
        };
        match Process::new(*pid).and_then(|process| process.fd()) {
            Ok(descriptors) => descriptors.flatten().any(|descriptor| is_for_writing(&descriptor)),
            // Another user's Codex, perhaps. It holds the thread, but is never taken for its owner.
            Err(ProcError::PermissionDenied(_)) => is_another_users(*pid),
            Err(_) => false,
        }
    };
    candidates.find(writes)?.try_into().ok()
}

fn is_another_users(pid: i32) -> bool {
    let status = Process::new(pid).and_then(|process| process.status());
    status.is_ok_and(|status| status.euid != rustix::process::geteuid().as_raw())
}
