//! The one place where a thread's state is worked out.

use std::time::SystemTime;

use super::owner::{Holder, Ownership};
use crate::codex::protocol::ThreadInfo;
use crate::codex::rollout::{CallPhase, LastTurn, Progress, UnlistedCall};
use crate::side::{MainTask, RunningTool, State, without_json};

/// All that is known of a thread at one moment.
pub struct Presence {
    pub thread: ThreadInfo,
    /// Just before `thread` was asked for.
    pub asked_at: SystemTime,
    pub progress: Progress,
    pub ownership: Ownership,
}

impl Presence {
    pub fn state(&self) -> State {
        if self.thread.is_active() {
            return if self.thread.awaited().is_some() { State::Waiting } else { State::Working };
        }
        match self.progress.last_turn {
            LastTurn::None | LastTurn::Kept | LastTurn::Finished => State::Idle,
            LastTurn::Interrupted => State::Interrupted,
            LastTurn::Failed(_) => State::Failed,
            LastTurn::Unfinished if !self.is_open() => State::Dead,
            LastTurn::Unfinished if self.was_left_unfinished() => State::Interrupted,
            LastTurn::Unfinished => State::Working,
        }
    }

    /// Whether a process holds it, or may.
    pub fn is_open(&self) -> bool {
        self.thread.is_loaded() || !matches!(self.ownership.holder, Holder::Nobody)
    }

    /// Whether `call` is under way, as far as the record tells.
    pub fn is_running(&self, call: &UnlistedCall) -> bool {
        match call.phase {
            CallPhase::Pending => call.in_last_turn && self.state().is_live() && self.is_this_holders(call.started),
            CallPhase::Yielded => self.is_open() && self.is_this_holders(call.started),
            CallPhase::Aborted | CallPhase::Declined | CallPhase::Over => false,
        }
    }

    pub fn main_task(&self) -> MainTask {
        let (state, progress) = (self.state(), &self.progress);
        let error = match &progress.last_turn {
            LastTurn::Failed(report) if state == State::Failed => Some(without_json(report)),
            _ => None,
        };
        // The server can know of a turn a moment before the record does.
        let is_recorded_turn = state.is_live() && progress.last_turn == LastTurn::Unfinished;
        MainTask {
            state,
            sees_approvals: self.thread.is_loaded(),
            turn_started: progress.turn_started.filter(|_| is_recorded_turn),
            last_event: progress.last_event,
            review: progress.review.clone().filter(|_| is_recorded_turn),
            tools: progress.calls.iter().filter(|call| self.is_running(call)).map(running_tool).collect(),
            awaited: self.thread.awaited().map(str::to_owned),
            error,
            sub_agents: Vec::new(),
        }
    }

    /// Whether its holder found the last turn unfinished, and has not taken it up.
    fn was_left_unfinished(&self) -> bool {
        let server_says_idle = self.thread.is_loaded() && self.progress.last_event < Some(self.asked_at);
        server_says_idle || !self.is_this_holders(self.progress.last_event)
    }

    /// Whether what happened at `time` was the doing of the process that holds the thread now.
    fn is_this_holders(&self, time: Option<SystemTime>) -> bool {
        let since = self.ownership.taken.max(self.ownership.owner().map(|owner| owner.process.started));
        time.is_none() || time >= since
    }
}

pub fn running_tool(call: &UnlistedCall) -> RunningTool {
    let in_background = call.phase != CallPhase::Pending;
    RunningTool { label: call.label.clone(), started: call.started, in_background, processes: Vec::new() }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};

    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    /// The last event was at 100, and the server was asked at 200.
    fn state(status: Value, last_turn: LastTurn, holder: Holder, taken: u64) -> State {
        let thread = json!({ "id": "t", "cwd": "/p", "modelProvider": "m", "status": status });
        let presence = Presence {
            thread: serde_json::from_value(thread).unwrap(),
            asked_at: at(200),
            progress: Progress { last_turn, last_event: Some(at(100)), ..Progress::default() },
            ownership: Ownership { holder, taken: Some(at(taken)) },
        };
        presence.state()
    }

    #[test]
    fn an_unfinished_turn_runs_only_while_the_process_that_began_it_holds_the_thread() {
        let elsewhere = || json!({ "type": "notLoaded" });
        assert_eq!(state(elsewhere(), LastTurn::Unfinished, Holder::Unknown, 50), State::Working);
        assert_eq!(state(elsewhere(), LastTurn::Unfinished, Holder::Nobody, 50), State::Dead);
        assert_eq!(state(elsewhere(), LastTurn::Unfinished, Holder::Unknown, 150), State::Interrupted);
        assert_eq!(state(json!({ "type": "idle" }), LastTurn::Unfinished, Holder::Unknown, 50), State::Interrupted);
    }

    #[test]
    fn a_server_that_holds_the_thread_knows_best() {
        let active = |flags: Value| json!({ "type": "active", "activeFlags": flags });
        assert_eq!(state(active(json!([])), LastTurn::Finished, Holder::Unknown, 50), State::Working);
        assert_eq!(
            state(active(json!(["waitingOnUserInput"])), LastTurn::Unfinished, Holder::Unknown, 50),
            State::Waiting
        );
    }
}
