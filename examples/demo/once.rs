//! One side question during a long turn, through the library.

use std::io::Write;
use std::time::Duration;

use btw::{Btw, CodexOptions, Event, Options, Question};
use btw_lab::{Gate, Host, NEW, Reply, World, until};
use serde_json::json;

const TASK: &str = "Rename parse_args to parse_cli everywhere.";
const QUESTION: &str = "Which file are you editing?";

pub async fn run() -> anyhow::Result<()> {
    let world = World::new(NEW).await;
    world.write("project/src/cli.rs", "fn parse_args() {}\n");
    let may_finish = Gate::default();
    let work = [Reply::run("grep -rl parse_args src"), Reply::new().wait(&may_finish).say("Renamed it in src/cli.rs.")];
    world.model.script(TASK, work);
    let aside =
        Reply::new().say_slowly("src/cli.rs, the only file that mentions parse_args.", Duration::from_millis(120));
    world.model.script(QUESTION, [aside]);

    println!("main task  > {TASK}");
    let host = Host::daemon(&world).await;
    let thread = host.empty_thread(json!({ "sandbox": "workspace-write" })).await;
    host.start_turn(&thread, TASK).await;
    until("the main task to be under way", || world.model.requests(TASK).len() == 2).await;
    println!("             (still working)\n");

    print!("btw        > {QUESTION}\nanswer     < ");
    let codex = CodexOptions { program: world.codex(), env: world.env(), ..CodexOptions::default() };
    let btw = Btw::new(Options { codex, ..Options::default() });
    let mut answer = btw.ask(Question::new(&thread, QUESTION));
    while let Some(event) = answer.next().await {
        match event {
            Event::Delta(text) => print!("{}", text.delta),
            Event::Result(outcome) => outcome.error.map_or(Ok(()), Err)?,
            Event::Activity(_) | Event::Request(_) => {}
        }
        std::io::stdout().flush()?;
    }

    may_finish.open();
    host.finish_turn(&thread).await;
    println!("\n\nThe main task has finished. Its whole history:");
    for message in btw.history(&thread, None, 100).await?.messages {
        println!("  {:<9}  {}", format!("{:?}", message.role), message.text);
    }
    btw.close().await;
    let traces = world.files_holding(QUESTION);
    println!("\nFiles in Codex's home that hold the side question: {}", traces.len());
    anyhow::ensure!(traces.is_empty(), "the side question left a trace in {traces:?}");
    Ok(())
}
