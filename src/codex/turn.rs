//! Runs the child's one turn.

use serde::Deserialize;
use serde_json::{Value, json};

use super::call_error::{CallError, connection_lost, too_large};
use super::child::{Child, TurnState};
use super::fork::Fork;
use super::item::Item;
use super::plan::Delivery;
use super::router::Incoming;
use super::teller::Teller;
use super::wire::{Notice, Turn};
use super::{CodexOptions, prompt_hook};
use crate::side::{Question, Reporter, Result, boundary};

/// Puts the boundary and the question to the child, and reports until its turn ends.
pub(super) async fn run(
    fork: Fork,
    question: &Question,
    options: &CodexOptions,
    reporter: &mut Reporter,
) -> Result<()> {
    let Fork { mut child, plan, .. } = fork;
    let mut messages = boundary::preamble(question);
    let mut input = Vec::new();
    match &plan.delivery {
        Delivery::Injected(prompt_hooks) => {
            let (cwd, model) = (&plan.expected.cwd, &plan.expected.model);
            let prompt = prompt_hook::Prompt { text: &question.text, child: &child.id, cwd, model };
            for hook in prompt_hooks {
                prompt_hook::run(hook, &prompt, options).await?;
            }
            messages.push(boundary::question(question));
        }
        Delivery::Input => {
            input.push(json!({ "type": "text", "text": question.text }));
            input.extend(question.images.iter().map(|image| json!({ "type": "image", "url": image.data_url() })));
        }
    }
    child.inject(messages).await?;
    child.client.router.take_refreshes(&child.id, question.forward_requests);

    let teller = Teller::new(question, reporter, input.is_empty());
    let mut params = plan.turn_params;
    params.extend([("threadId".into(), json!(child.id)), ("input".into(), input.into())]);
    let started = std::time::Instant::now();
    let ending = follow(&mut child, params.into(), teller).await;
    tracing::debug!(step = "turn", micros = started.elapsed().as_micros(), ok = ending.is_ok());
    ending
}

async fn follow(child: &mut Child, params: Value, mut teller: Teller<'_>) -> Result<()> {
    #[derive(Deserialize)]
    struct Started {
        turn: Turn,
    }

    let client = child.client.clone();
    let mut start = std::pin::pin!(client.call::<Started>("turn/start", params));
    let mut replied = false;
    child.inbox.turn = TurnState::Starting;
    loop {
        // The turn's events can overtake the reply to its start, and can be the last that Codex ever sends.
        tokio::select! {
            biased;
            Some(()) = teller.decision() => {}
            incoming = child.inbox.next() => match incoming.ok_or_else(connection_lost)? {
                Incoming::Request(request) => teller.request(request),
                Incoming::TooLarge => return Err(too_large()),
                Incoming::Notice(Notice::TurnCompleted { turn }) => return teller.end(turn),
                Incoming::Notice(Notice::ItemStarted { item: Item::ContextCompaction }) => {
                    teller.compaction(child).await?;
                }
                Incoming::Notice(notice) => teller.notice(notice)?,
            },
            reply = &mut start, if !replied => {
                replied = true;
                match reply {
                    Ok(Started { turn }) => child.inbox.turn = TurnState::Running(turn.id),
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
