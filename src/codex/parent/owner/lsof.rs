//! Who holds a lock, on macOS and wherever else there is `lsof`.
//!
//! There it does not show locks, but Codex has the file open for writing only while it holds it.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

/// Named in full, because a sandboxed command may be able to write to a folder on the PATH.
const PROGRAMS: [&str; 3] = ["/usr/sbin/lsof", "/usr/bin/lsof", "/usr/local/sbin/lsof"];

pub fn writers(locks: &[&Path]) -> io::Result<Vec<Option<u32>>> {
    let program = PROGRAMS.into_iter().find(|program| Path::new(program).exists()).ok_or(io::ErrorKind::NotFound)?;
    let user = rustix::process::geteuid().as_raw().to_string();
    let mut lsof = Command::new(program);
    // Looking into every process would take many times as long.
    lsof.args(["-w", "-n", "-P", "-F", "pfan", "-a", "-c", "codex", "-u", &user, "--"]).args(locks);
    let output = lsof.env_clear().stdin(Stdio::null()).output()?;
    // It exits with 1 also when a file is merely not open.
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(io::Error::other("lsof failed"));
    }

    let mut writers = vec![None; locks.len()];
    let (mut pid, mut writes) = (None, false);
    for field in String::from_utf8_lossy(&output.stdout).lines() {
        match field.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().ok(),
            Some(("f", _)) => writes = false,
            Some(("a", access)) => writes = matches!(access, "w" | "u"),
            Some(("n", name)) if writes => {
                // The name may have other links resolved than ours has.
                if let Some(index) = locks.iter().position(|lock| lock.file_name() == Path::new(name).file_name()) {
                    writers[index] = pid;
                }
            }
            _ => {}
        }
    }
    Ok(writers)
}
