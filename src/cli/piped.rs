//! Text that is piped into btw, to go with the question.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use super::args::Usage;
use super::output::note;

/// A log tells what it is about at its start, and what went wrong at its end.
const HEAD: usize = 32 << 10;
const TAIL: usize = 128 << 10;
const QUIET_WAIT: Duration = Duration::from_millis(500);

/// A terminal, `/dev/null` and a socket are not read: they may never end.
pub fn is_pipe_or_file() -> bool {
    let stdin = io::stdin().as_fd().try_clone_to_owned().and_then(|stdin| File::from(stdin).metadata());
    stdin.is_ok_and(|stdin| stdin.is_file() || stdin.file_type().is_fifo())
}

/// All of stdin, or both its ends. `None` if it is blank.
pub async fn read() -> anyhow::Result<Option<String>> {
    let mut reading = tokio::task::spawn_blocking(|| both_ends(io::stdin()));
    let read = match tokio::time::timeout(QUIET_WAIT, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            note("Waiting for the piped input to end. To ask without it, add </dev/null.");
            reading.await
        }
    };
    let (text, left_out) =
        read?.map_err(|error| Usage(format!("Cannot read stdin: {error}. To ask without it, add </dev/null.")))?;
    if left_out > 0 {
        note(&format!(
            "The piped input is too large. Its first {} KiB and last {} KiB are sent.",
            HEAD >> 10,
            TAIL >> 10
        ));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

/// The text, and how many bytes were left out of its middle.
fn both_ends(mut source: impl Read) -> io::Result<(String, usize)> {
    let (mut head, mut tail, mut left_out) = (Vec::new(), VecDeque::new(), 0);
    source.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
    while io::copy(&mut source.by_ref().take(TAIL as u64), &mut tail)? > 0 {
        left_out += tail.drain(..tail.len().saturating_sub(TAIL)).len();
    }
    if left_out > 0 {
        head.extend(format!("\n[… {left_out} bytes left out …]\n").bytes());
    }
    head.extend(tail);
    Ok((String::from_utf8_lossy(&head).into_owned(), left_out))
}
