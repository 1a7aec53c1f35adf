//! What the owner's command line and the caller say of the parent's options.

use std::time::{Duration, SystemTime};

use crate::codex::parent::command_line::CommandLine;
use crate::codex::protocol::{ConfigTable, ThreadInfo};
use crate::side::{ChildSpec, Error, Profile, Result};

const COMMAND_LINE_CLIENTS: [&str; 3] = ["codex-tui", "codex_exec", "codex_cli_rs"];
const GRAPHICAL_CLIENTS: [&str; 2] = ["codex_vscode", "Codex Desktop"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stated {
    /// `None` if nobody can say.
    pub profile: Option<Profile>,
    pub overrides: ConfigTable,
    /// Whether the parent has no other overrides.
    pub is_whole: bool,
    /// An option that makes the parent leave out files that a child would load.
    pub ignores: Option<String>,
}

impl Stated {
    /// `owner` is the command line of the thread's owner, and when that started.
    pub fn of(thread: &ThreadInfo, owner: Option<(&CommandLine, SystemTime)>, spec: &ChildSpec) -> Result<Self> {
        let from_caller = ConfigTable::from(&spec.config);
        let Some((command_line, started)) = owner else {
            // An app-server takes no profile, and a caller that began the thread itself would name one.
            let is_callers =
                spec.names_options() && !began_in(thread, &COMMAND_LINE_CLIENTS) && !began_in(thread, &["btw"]);
            let profile = spec.profile.clone().or((thread.is_loaded() || is_callers).then_some(Profile::None));
            return Ok(Self { profile, overrides: from_caller, is_whole: spec.names_options(), ignores: None });
        };

        let profile = command_line.profile.clone().map_or(Profile::None, Profile::Named);
        if spec.profile.as_ref().is_some_and(|named| *named != profile) {
            let actual =
                command_line.profile.as_ref().map_or("no profile".into(), |name| format!("the profile {name}"));
            let cause = format!("the thread's Codex is running with {actual}");
            return Err(Error::unsafe_fork(cause, "Leave out the profile, and btw takes it from there."));
        }
        let shows_all = !command_line.has_unknown_option && adds_no_overrides(thread, command_line, started);
        Ok(Self {
            profile: Some(profile),
            overrides: command_line.overrides.under(&from_caller),
            is_whole: spec.names_options() || shows_all,
            ignores: command_line.ignores.clone(),
        })
    }

    pub fn profile_name(&self) -> Option<&str> {
        if let Some(Profile::Named(name)) = &self.profile { Some(name) } else { None }
    }
}

/// A server's client can give a thread overrides that show nowhere. Codex's own clients take no tool away like that.
fn adds_no_overrides(thread: &ThreadInfo, owner: &CommandLine, started: SystemTime) -> bool {
    // A private server that came later has a client of its own, whichever began the thread.
    let began_here = started <= SystemTime::UNIX_EPOCH + Duration::from_secs(thread.created_at);
    !owner.is_server
        || began_in(thread, &GRAPHICAL_CLIENTS)
        || began_in(thread, &COMMAND_LINE_CLIENTS) && (owner.is_daemon || began_here)
}

fn began_in(thread: &ThreadInfo, clients: &[&str]) -> bool {
    thread.originator.as_deref().is_some_and(|client| clients.contains(&client))
}
