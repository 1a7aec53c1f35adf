//! `btw ask`: one question, shown in the way that suits where the output goes.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use btw::{Answer, Btw, ErrorCode, Event, Outcome, Question, Request, RequestKind};

use super::args::AskArgs;
use super::input;
use super::live::Live;
use super::output::{Output, note};
use super::plain::Plain;
use crate::terminal_text::inert;

pub async fn run(btw: &Btw, args: AskArgs) -> Result<()> {
    let json = args.json;
    let mut question = match input::question(args) {
        Ok(question) => question,
        // A refusal that has a code is a result like any other.
        Err(error) if json => return print_events(Answer::failed(&Question::default(), error.downcast()?)).await,
        Err(error) => return Err(error),
    };
    question.forward_requests = !json && io::stdin().is_terminal() && io::stderr().is_terminal();
    let answer = match choose_thread(btw, &mut question).await {
        Ok(()) => btw.ask(question),
        Err(error) => Answer::failed(&question, error),
    };
    if json {
        print_events(answer).await
    } else if Live::is_possible() {
        show(answer, Live::new()).await
    } else {
        show(answer, Plain::new(io::stdout())).await
    }
}

async fn choose_thread(btw: &Btw, question: &mut Question) -> btw::Result<()> {
    question.validate()?;
    if question.thread_id.is_none() && question.runtime.is_none() {
        let folder = std::env::current_dir().unwrap_or_default();
        let silent = || btw::Error {
            code: ErrorCode::Timeout,
            message: "Codex did not answer in time. Run `btw doctor`, or allow more time.".into(),
        };
        let thread =
            tokio::time::timeout(question.timeout(), btw.latest_thread(&folder)).await.map_err(|_| silent())??;
        note(&format!("Asking thread {}: {}", thread.id, thread.title));
        question.thread_id = Some(thread.id);
    }
    Ok(())
}

async fn print_events(mut answer: Answer) -> Result<()> {
    while let Some(event) = answer.next().await {
        writeln!(io::stdout(), "{}", serde_json::to_string(&event)?)?;
        if let Event::Result(Outcome { error: Some(error), .. }) = event {
            return Err(error.into());
        }
    }
    Ok(())
}

async fn show(mut answer: Answer, mut output: impl Output) -> Result<()> {
    let mut held = std::collections::VecDeque::new();
    loop {
        let event = if held.is_empty() { answer.next().await } else { held.pop_front() };
        match event {
            Some(Event::Delta(text)) => output.delta(&text.delta)?,
            Some(Event::Activity(activity)) => {
                if activity.voids_text {
                    output.void();
                }
                output.note(&activity.text);
            }
            Some(Event::Request(request)) if request.kind == RequestKind::Approval => {
                output.pause();
                // Other events wait for the user's decision, but the end of the question ends the prompt.
                let until_result = async {
                    while !matches!(held.back(), Some(Event::Result(_)))
                        && let Some(event) = answer.next().await
                    {
                        held.push_back(event);
                    }
                    note("");
                };
                tokio::select! {
                    () = confirm(request) => {}
                    () = until_result => {}
                }
            }
            Some(Event::Request(request)) => request.decline(),
            Some(Event::Result(outcome)) => {
                output.finish(&outcome)?;
                return outcome.error.map_or(Ok(()), |error| Err(error.into()));
            }
            None => return Ok(()),
        }
    }
}

async fn confirm(request: Request) {
    let summary = inert(&request.summary).replace('\n', "\n  ");
    write!(io::stderr(), "The side question asks for approval:\n  {summary}\nAllow? [y/N] ").ok();
    let reply = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    if matches!(reply, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes")) {
        request.approve();
    }
}
