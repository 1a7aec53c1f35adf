//! `btw --each`: one question for every live thread, and one labelled answer from each.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use btw::{ActivityKind, Answer, Btw, ErrorCode, Event, Question, Thread};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::args::AskArgs;
use super::ask::print_events;
use super::live::{Live, rendered};
use super::output::note;
use super::{input, target};
use crate::terminal_text::inert;

pub async fn run(btw: &Btw, args: AskArgs) -> Result<()> {
    let (json, folder) = (args.json, if args.all { None } else { Some(std::env::current_dir()?) });
    let question = input::question(args).await?;
    let threads = match live_threads(btw, &question, folder).await {
        Ok(threads) => threads,
        Err(error) if json => return print_events(Answer::failed(&question, error)).await,
        Err(error) => return Err(error.into()),
    };
    note(&format!("Asking {} live {}", threads.len(), if threads.len() == 1 { "thread" } else { "threads" }));

    let ask = async |thread: &Thread| {
        // The run's id tells the threads apart in every event.
        let id = Some(thread.id.clone());
        let answer = btw.ask(Question { thread_id: id.clone(), run_id: id, ..question.clone() });
        if json { print_events(answer).await } else { print_whole(thread, answer).await }
    };
    let mut answers: FuturesUnordered<_> = threads.iter().map(ask).collect();
    let mut failed = 0;
    while let Some(ending) = answers.next().await {
        match ending {
            Err(error) if error.is::<btw::Error>() => failed += 1,
            other => other?,
        }
    }
    ensure!(failed == 0, "{failed} of {} threads gave no answer.", threads.len());
    Ok(())
}

async fn live_threads(btw: &Btw, question: &Question, folder: Option<PathBuf>) -> btw::Result<Vec<Thread>> {
    question.validate()?;
    let threads = target::in_time(question.timeout(), btw.live_threads(folder.as_deref())).await?;
    if threads.is_empty() {
        let place = if folder.is_some() { " in this repository" } else { "" };
        let message = format!("No thread is working or waiting{place}. `btw threads` lists the others, for -t.");
        return Err(btw::Error { code: ErrorCode::NoThread, message });
    }
    Ok(threads)
}

/// Prints nothing until the answer is complete, so that no two are interleaved.
async fn print_whole(thread: &Thread, mut answer: Answer) -> Result<()> {
    while let Some(event) = answer.next().await {
        match event {
            Event::Activity(activity) if activity.kind == ActivityKind::Notice => {
                note(&format!("{}: {}", thread.short_id(), activity.text));
            }
            Event::Result(outcome) => {
                let body = match &outcome.error {
                    Some(error) => inert(&format!("No answer: {error}")),
                    None if Live::is_possible() => rendered(&outcome.text),
                    None => inert(&outcome.text),
                };
                writeln!(io::stdout(), "== {}\n{}\n", inert(&target::label(thread)), body.trim_end())?;
                return outcome.error.map_or(Ok(()), |error| Err(error.into()));
            }
            Event::Activity(_) | Event::Delta(_) | Event::Request(_) => {}
        }
    }
    Ok(())
}
