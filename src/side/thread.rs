//! A conversation that can be asked about, and how a person names one.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Error, ErrorCode, Result};

/// The end of an id, because Codex's ids start with the time.
const SHORT_ID: usize = 8;
const MATCHES_SHOWN: usize = 10;

/// A conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    /// What questions name it by.
    pub id: String,
    /// Its name, or the start of its first message.
    pub title: String,
    /// The folder that it works in.
    pub cwd: PathBuf,
    /// When it was last active, in seconds since the Unix epoch.
    pub updated_at: u64,
    /// How it is doing.
    pub state: State,
    /// What it is doing, what it waits for, or why it stopped, in one line.
    pub activity: Option<String>,
    /// When that began, in seconds since the Unix epoch.
    pub since: u64,
    /// The Git branch that it works on.
    pub branch: Option<String>,
    /// For a sub-agent, the thread that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<String>,
}

/// How a [`Thread`] is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// A turn is running.
    Working,
    /// It waits for an approval or for the user. Only a server that holds the thread can tell.
    Waiting,
    /// Its last turn finished.
    #[default]
    Idle,
    /// Its last turn was stopped.
    Interrupted,
    /// Its last turn ended in an error.
    Failed,
    /// Its last turn never ended, and no process holds the thread.
    Dead,
}

impl State {
    /// Whether a turn is under way.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Working | Self::Waiting)
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Idle => "idle",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
            Self::Dead => "dead",
        })
    }
}

impl Thread {
    /// Enough of the id to name this thread to `btw -t`.
    pub fn short_id(&self) -> &str {
        self.id.get(self.id.len().saturating_sub(SHORT_ID)..).unwrap_or(&self.id)
    }

    /// The one of `threads` that `which` names: by the start or end of its id, or by words of its title.
    pub(crate) fn named<'a>(which: &str, threads: &'a [Self]) -> Result<&'a Self> {
        let wanted = which.trim().to_lowercase();
        let fits_wholly = |thread: &&Self| thread.id == wanted || thread.title.to_lowercase() == wanted;
        let fits_partly = |thread: &&Self| {
            let title = thread.title.to_lowercase();
            let has_words = wanted.split_whitespace().all(|word| title.contains(word));
            has_words || thread.id.starts_with(&wanted) || thread.id.ends_with(&wanted)
        };
        let mut matches: Vec<_> = threads.iter().filter(fits_wholly).collect();
        if matches.is_empty() && !wanted.is_empty() {
            matches.extend(threads.iter().filter(fits_partly));
        }
        match matches.as_slice() {
            [only] => Ok(only),
            [] => Err(Error::new(
                ErrorCode::NoThread,
                format!("No thread's id or title matches {which:?}. `btw threads --all` lists them."),
            )),
            several => {
                let mut message = format!("{} threads match {which:?}. Name one by its id:", several.len());
                for thread in several.iter().take(MATCHES_SHOWN) {
                    message += &format!("\n  {}  {}", thread.id, thread.title);
                }
                Err(Error::invalid_input(message))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(which: &str) -> Result<String> {
        let threads = [("01aa-1111", "Fix login"), ("01aa-2222", "Fix login tests"), ("01bb-3333", "Write the docs")];
        let threads = threads.map(|(id, title)| Thread { id: id.into(), title: title.into(), ..Thread::default() });
        Thread::named(which, &threads).map(|thread| thread.id.clone())
    }

    #[test]
    fn either_end_of_an_id_or_words_of_a_title_name_a_thread() {
        for which in ["01BB", "3333", "docs write", " 01bb-3333 "] {
            assert_eq!(named(which).unwrap(), "01bb-3333", "{which}");
        }
        assert_eq!(named("fix LOGIN").unwrap(), "01aa-1111");
    }

    #[test]
    fn several_matches_are_listed_and_none_is_said() {
        let several = named("login").unwrap_err();
        assert_eq!(several.code, ErrorCode::InvalidInput);
        assert!(several.message.contains("01aa-1111") && several.message.contains("01aa-2222"));
        for which in ["deploy", "aa-11", ""] {
            assert_eq!(named(which).unwrap_err().code, ErrorCode::NoThread, "{which}");
        }
    }
}
