//! Finds the thread that a command is about.

use std::time::Duration;

use btw::{Btw, ClaudeCode, ErrorCode, Question, Thread};

use super::output::note;

/// Puts a whole id in place of the thread as the user named it, or did not, and says which it is.
pub async fn resolve(btw: &Btw, question: &mut Question) -> btw::Result<()> {
    question.validate()?;
    let is_whole_id = |which: &String| uuid::Uuid::try_parse(which).is_ok_and(|id| id.to_string() == *which);
    if question.transcript.is_some() || question.thread_id.as_ref().is_some_and(is_whole_id) {
        return Ok(());
    }
    let folder = std::env::current_dir().unwrap_or_default();
    let is_claude = question.runtime.is_some();
    let find = async {
        match &question.thread_id {
            Some(which) if is_claude => Ok((ClaudeCode.find_thread(&folder, which).await?, Vec::new())),
            None if is_claude => {
                tokio::try_join!(ClaudeCode.latest_thread(&folder), ClaudeCode.live_threads(Some(&folder)))
            }
            Some(which) => Ok((btw.find_thread(&folder, which).await?, Vec::new())),
            None => btw.latest_and_live_threads(&folder).await,
        }
    };
    let (thread, live) = in_time(question.timeout(), find).await?;
    note(&format!("Asking thread {}", label(&thread)));
    let or_all = if is_claude { "" } else { ", or all with --each" };
    for other in live.iter().filter(|other| other.id != thread.id) {
        note(&format!("Also live: {}. Ask it with -t {}{or_all}.", label(other), other.short_id()));
    }
    question.thread_id = Some(thread.id);
    Ok(())
}

pub async fn in_time<T>(limit: Duration, call: impl Future<Output = btw::Result<T>>) -> btw::Result<T> {
    let message = "Codex did not answer in time. Run `btw doctor`, or allow more time.".into();
    tokio::time::timeout(limit, call).await.unwrap_or(Err(btw::Error { code: ErrorCode::Timeout, message }))
}

pub fn label(thread: &Thread) -> String {
    let branch = thread.branch.as_ref().map(|branch| format!(", {branch}")).unwrap_or_default();
    format!("{} ({}{branch}): {}", thread.id, thread.state, thread.title)
}
