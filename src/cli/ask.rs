//! `btw ask`: one question, shown in the way that suits where the output goes.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use anyhow::Result;
use btw::{ActivityKind, Answer, Btw, Event, Outcome, Question, Request, RequestKind, ToolStatus};

use super::args::AskArgs;
use super::live::Live;
use super::output::{Output, keyboard, note};
use super::plain::Plain;
use super::{input, piped, target};
use crate::terminal_text::inert;

pub async fn run(btw: &Btw, args: AskArgs) -> Result<()> {
    let json = args.json;
    let mut question = match input::question(args).await {
        Ok(question) => question,
        // A refusal that has a code is a result like any other.
        Err(error) if json => return print_events(Answer::failed(&Question::default(), error.downcast()?)).await,
        Err(error) => return Err(error),
    };
    let is_attended = io::stdin().is_terminal() || piped::is_pipe_or_file();
    question.forward_requests = !json && is_attended && io::stderr().is_terminal() && keyboard().is_ok();
    let answer = match target::resolve(btw, &mut question).await {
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

pub async fn print_events(mut answer: Answer) -> Result<()> {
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
                // A tool that simply ran has been named already, and so has one that was declined.
                if activity.kind != ActivityKind::ToolEnd || activity.status == Some(ToolStatus::Failed) {
                    output.note(&activity.text);
                }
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
    let reply = tokio::task::spawn_blocking(|| BufReader::new(keyboard().ok()?).lines().next()).await;
    if matches!(reply, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes")) {
        request.approve();
    }
}
