//! Runs the child's one turn.

use super::fork::Fork;
use super::handle::{Child, TurnState};
use super::plan::Delivery;
use super::prompt_hook;
use super::turn_report::TurnReport;
use crate::codex::connection::{CallError, CodexOptions, Incoming, connection_lost, too_large};
use crate::codex::protocol::{Item, Notice, StartTurn, TurnInput, TurnStarted};
use crate::side::{Question, Reporter, Result, boundary};

/// Puts the boundary and the question to the child, and reports until its turn ends.
pub async fn run_turn(fork: Fork, question: &Question, options: &CodexOptions, reporter: &mut Reporter) -> Result<()> {
    let Fork { mut child, plan, .. } = fork;
    let mut messages = boundary::preamble(question);
    let mut input = Vec::new();
    match &plan.delivery {
        Delivery::Injected(prompt_hooks) => {
            let (cwd, model) = (&plan.required.cwd, &plan.required.model);
            let prompt = prompt_hook::Prompt { text: &question.text, child: child.id.as_str(), cwd, model };
            for hook in prompt_hooks {
                prompt_hook::run(hook, &prompt, options).await?;
            }
            messages.push(boundary::question(question));
        }
        Delivery::Input => {
            input.push(TurnInput::Text { text: &question.text });
            input.extend(question.images.iter().map(|image| TurnInput::Image { url: image.data_url() }));
        }
    }
    child.inject(messages).await?;
    child.client.router.take_refreshes(&child.id, question.forward_requests);

    let report = TurnReport::new(question, reporter, input.is_empty());
    let start = StartTurn { thread_id: child.id.clone(), input, settings: plan.turn };
    let started = std::time::Instant::now();
    let ending = follow(&mut child, start, report).await;
    tracing::debug!(step = "turn", micros = started.elapsed().as_micros(), ok = ending.is_ok());
    ending
}

async fn follow(child: &mut Child, start: StartTurn<'_>, mut report: TurnReport<'_>) -> Result<()> {
    let client = child.client.clone();
    let mut start = std::pin::pin!(client.call(start));
    let mut replied = false;
    child.inbox.turn = TurnState::Starting;
    loop {
        // The turn's events can overtake the reply to its start, and can be the last that Codex ever sends.
        tokio::select! {
            biased;
            Some(()) = report.decision() => {}
            incoming = child.inbox.next() => match incoming.ok_or_else(connection_lost)? {
                Incoming::Request(request) => report.request(request),
                Incoming::TooLarge => return Err(too_large()),
                Incoming::Notice(Notice::TurnCompleted { turn }) => return report.end(turn),
                Incoming::Notice(Notice::ItemStarted { item: Item::ContextCompaction }) => {
                    report.compaction(child).await?;
                }
                Incoming::Notice(notice) => report.notice(notice)?,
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
