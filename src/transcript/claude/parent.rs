//! A conversation as it is now: its file and its owner, taken together.

use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use super::home::{self, File, Owner};
use super::record::{Call, Opening, Progress};
use crate::process::{self, Observed};
use crate::project::{Project, current_branch};
use crate::side::{Error, ErrorCode, MainTask, Result, RunningTool, State, Thread};

pub(super) struct Parent {
    pub file: File,
    pub cwd: PathBuf,
    pub owner: Option<Owner>,
    pub progress: Progress,
    first_message: String,
}

impl Parent {
    pub fn find(id: &str) -> Result<Self> {
        let file = home::file(id).ok_or_else(|| Self::unknown(id))?;
        let empty = || Error::no_thread("This conversation has no messages yet");
        let (opening, owner) = (Opening::read(&file.path).ok_or_else(empty)?, home::owners().remove(&file.id));
        let unreadable = |error| Error::unavailable(format!("Cannot read the conversation {id}: {error}. Ask again."));
        Self::read(file, opening, owner).map_err(unreadable)
    }

    pub fn unknown(which: &str) -> Error {
        let listing = "`btw threads --runtime claude --all` lists them";
        Error::new(ErrorCode::NoThread, format!("No Claude Code conversation matches {which:?}. {listing}."))
    }

    pub fn read(file: File, Opening { cwd, first_message }: Opening, owner: Option<Owner>) -> io::Result<Self> {
        let cwd = owner.as_ref().map_or(cwd, |owner| owner.session.cwd.clone());
        Ok(Self { progress: Progress::read(&file.path)?, file, cwd, owner, first_message })
    }

    /// Its folder, and those above it in the project.
    pub fn folders(&self) -> Vec<PathBuf> {
        Project::around(&self.cwd, std::env::home_dir().as_deref()).upwards
    }

    /// Whose settings files may be loaded for it. A project's can name a provider and a program to run, so they count
    /// only if the owner has loaded them too, or the user trusts the folder.
    pub fn setting_sources(&self) -> String {
        const ALL: &str = "user,project,local";
        let named = match &self.owner {
            Some(owner) if owner.option("--restricted").is_some() => "",
            Some(owner) => owner.option("--setting-sources").unwrap_or(ALL),
            None if home::trusts(&self.folders()) => ALL,
            None => "user",
        };
        // An empty argument is lost on its way from the system, so `named` may be the one after it.
        let is_named = |source: &&str| named.split(',').any(|name| name.trim() == *source);
        ALL.split(',').filter(is_named).collect::<Vec<_>>().join(",")
    }

    pub fn state(&self) -> State {
        let recorded = self.progress.state;
        match self.owner.as_ref().map(|owner| owner.session.status.as_deref()) {
            Some(Some("busy")) => State::Working,
            _ if recorded != State::Working => recorded,
            // Between turns, it also calls an open menu `waiting`.
            Some(Some("waiting")) => State::Waiting,
            // Esc before the reply begins leaves no record.
            Some(Some("idle")) => State::Interrupted,
            Some(_) => State::Working,
            None => State::Dead,
        }
    }

    pub fn thread(&self) -> Thread {
        let Progress { name, generated_name, .. } = &self.progress;
        let (activity, since) = self.main_task(&[]).activity();
        let seconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs());
        Thread {
            id: self.file.id.clone(),
            title: name.as_ref().or(generated_name.as_ref()).unwrap_or(&self.first_message).clone(),
            cwd: self.cwd.clone(),
            updated_at: seconds(self.progress.last_event.unwrap_or(self.file.modified)),
            state: self.state(),
            activity,
            since: seconds(since.unwrap_or(self.file.modified)),
            branch: self.branch(),
            ..Thread::default()
        }
    }

    /// An open conversation works on whatever is checked out now. Off a branch, the file says `HEAD`.
    fn branch(&self) -> Option<String> {
        let current = self.owner.as_ref().and_then(|_| current_branch(&self.cwd));
        current.unwrap_or_else(|| self.progress.branch.clone().filter(|branch| branch != "HEAD"))
    }

    /// With the processes of its commands, which takes a look at every process.
    pub fn main_task_in_full(&self) -> MainTask {
        let runs_commands = self.progress.calls.iter().any(|call| call.command.is_some());
        let owner = self.owner.as_ref().filter(|_| runs_commands);
        self.main_task(&owner.map(|owner| process::trees_below(owner.process.pid)).unwrap_or_default())
    }

    /// Those that the owner has started in the background and not heard back from.
    fn sub_agents(&self) -> Vec<(String, State)> {
        let Some(owner) = &self.owner else { return Vec::new() };
        let calls =
            self.progress.calls.iter().filter(|call| call.in_background && call.started >= Some(owner.process.started));
        calls.filter_map(|call| Some((call.sub_agent.clone()?, State::Working))).collect()
    }

    fn main_task(&self, trees: &[Vec<Observed>]) -> MainTask {
        let state = self.state();
        let session = self.owner.as_ref().map(|owner| &owner.session);
        let tools = self.progress.calls.iter().map(|call| running_tool(call, trees));
        let is_running =
            |tool: &RunningTool| if tool.in_background { !tool.processes.is_empty() } else { state.is_live() };
        let awaited = session.and_then(|session| session.waiting_for.as_deref()).filter(|_| state == State::Waiting);
        MainTask {
            state,
            sees_approvals: session.is_some_and(|session| session.status.is_some()),
            turn_started: self.progress.turn_started,
            last_event: self.progress.last_event,
            tools: tools.filter(is_running).collect(),
            awaited: awaited.map(|what| if what == "permission prompt" { "an approval" } else { what }.to_owned()),
            error: self.progress.error.clone().filter(|_| state == State::Failed),
            sub_agents: self.sub_agents(),
            ..MainTask::default()
        }
    }
}

fn running_tool(call: &Call, trees: &[Vec<Observed>]) -> RunningTool {
    // Each command has a shell of its own, which gets it in single quotes.
    let quoted = call.command.as_ref().map(|command| format!("'{}'", command.replace('\'', r#"'"'"'"#)));
    let runs_it =
        |shell: &Observed| quoted.as_ref().is_some_and(|quoted| shell.args.iter().any(|arg| arg.contains(quoted)));
    let tree = trees.iter().find(|tree| tree.first().is_some_and(runs_it));
    RunningTool {
        label: call.label.clone(),
        started: call.started,
        in_background: call.in_background,
        processes: tree.into_iter().flatten().map(|process| (process.name.clone(), process.cpu_time)).collect(),
    }
}
