//! Runs the child's one turn.

use serde_json::value::RawValue;

use super::fork::Fork;
use super::handle::{Child, TurnState, stop_sub_agent};
use super::open_requests::OpenRequests;
use super::plan::Delivery;
use super::prompt_hook;
use super::turn_report::TurnReport;
use crate::codex::connection::{CallError, CodexOptions, Incoming, Reach, connection_lost, too_large};
use crate::codex::protocol::{Item, Notice, StartTurn, TurnInput, TurnItem, TurnStarted};
use crate::side::{ActivityKind, Error, MainTask, Question, Reporter, Result, boundary};

/// Puts the boundary and the question to the child, and reports until its turn ends. `missed` is what the parent has
/// added to its history since the fork.
pub async fn run_turn(
    fork: Fork,
    missed: &[Box<RawValue>],
    main_task: &MainTask,
    question: &Question,
    options: &CodexOptions,
    reporter: &mut Reporter,
) -> Result<()> {
    let Fork { mut child, plan, .. } = fork;
    if let Some(notice) = &plan.notice {
        reporter.activity(ActivityKind::Notice, notice.clone());
    }
    let text = question.prompt();
    let mut messages = boundary::preamble(question, Some(main_task));
    let mut input = Vec::new();
    match &plan.delivery {
        Delivery::Injected(prompt_hooks) => {
            let (cwd, model) = (&plan.required.cwd, plan.required.model.as_deref().unwrap_or_default());
            let prompt = prompt_hook::Prompt { text: &text, child: child.id.as_str(), cwd, model };
            for hook in prompt_hooks {
                prompt_hook::run(hook, &prompt, options).await?;
            }
            messages.push(boundary::question(question));
        }
        Delivery::Input => {
            input.push(TurnInput::Text { text: &text });
            input.extend(question.images.iter().map(|image| TurnInput::Image { url: image.data_url() }));
        }
    }
    child.inject(missed, messages).await?;
    child.client.router.take_refreshes(&child.id, question.forward_requests);

    let report = TurnReport::new(question, main_task, reporter, input.is_empty());
    let requests = OpenRequests::new(question, plan.has_tools());
    let start = StartTurn { thread_id: child.id.clone(), input, settings: plan.turn };
    let started = std::time::Instant::now();
    let ending = follow(&mut child, start, report, requests).await;
    tracing::debug!(step = "turn", micros = started.elapsed().as_micros(), ok = ending.is_ok());
    ending
}

async fn follow(
    child: &mut Child,
    start: StartTurn<'_>,
    mut report: TurnReport<'_>,
    mut requests: OpenRequests,
) -> Result<()> {
    let client = child.client.clone();
    let mut start = std::pin::pin!(client.call(start));
    let is_shared = client.reach != Reach::Own;
    let mut replied = false;
    child.inbox.turn = TurnState::Starting;
    loop {
        // The turn's events can overtake the reply to its start, and can be the last that Codex ever sends.
        tokio::select! {
            biased;
            Some((key, decision)) = requests.next_decision() => {
                if let Some((request, decision)) = child.inbox.open_requests.remove(&key).zip(decision) {
                    request.decide(decision);
                }
            }
            incoming = child.inbox.next() => match incoming.ok_or_else(connection_lost)? {
                Incoming::Request(request) => child.inbox.open_requests.extend(requests.pass_on(request, &mut report)),
                Incoming::FromSubAgent(agent, notice) => {
                    if is_shared && matches!(notice, Notice::TurnStarted { .. }) {
                        client.detach(stop_sub_agent(client.clone(), agent));
                    }
                    report.note_edits(&notice);
                }
                Incoming::Notice(Notice::UnreadableEnd) => {
                    return Err(Error::unavailable("Codex ended the turn in a way that btw cannot read. Update btw."));
                }
                Incoming::TooLarge => return Err(too_large()),
                Incoming::Notice(Notice::TurnCompleted { turn }) => return report.end(turn),
                Incoming::Notice(Notice::ItemStarted { item: TurnItem { id, item: Item::ContextCompaction, .. } }) => {
                    report.compaction(&id, child).await?;
                }
                Incoming::Notice(notice) => {
                    // Every client of a shared server would hear a sub-agent, and be asked for its approvals.
                    for agent in notice.spawned_agents().iter().filter(|_| is_shared) {
                        client.detach(stop_sub_agent(client.clone(), agent.clone()));
                    }
                    report.notice(notice)?;
                }
            },
            reply = &mut start, if !replied => {
                replied = true;
                match reply {
                    Ok(TurnStarted { turn }) => child.inbox.turn = TurnState::Running(turn.id),
                    Err(refusal @ CallError::Refused { .. }) => {
                        child.inbox.turn = TurnState::Idle;
                        return Err(refusal.into());
                    }
                    // The events still tell how the turn went, or that the connection is gone.
                    Err(CallError::Closed { .. } | CallError::Unusable { .. }) => {}
                }
            }
        }
    }
}
