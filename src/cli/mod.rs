//! Runs the command that was typed and turns its ending into an exit status.

mod args;
mod ask;
mod doctor;
mod each;
mod input;
mod live;
mod output;
mod parse;
mod piped;
mod plain;
mod serve;
mod target;
mod threads;

use std::io::{self, IsTerminal, Write};
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use btw::{Btw, ErrorCode, Options};
use clap::CommandFactory;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use self::args::{AskArgs, Cli, Command, Usage};
use self::output::{keyboard, note};
use crate::{tui, web};

const INTERRUPTED: u8 = 130;
/// For stdin, stdout and rollouts. A server's thread count does not grow with its load.
const FILE_THREADS: usize = 6;

pub fn main() -> ExitCode {
    let Err(error) = start() else { return ExitCode::SUCCESS };
    // Whoever closed our output has heard enough.
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        note(&format!("btw: {error:#}"));
    }
    ExitCode::from(match error.downcast_ref::<btw::Error>().map(|error| error.code) {
        Some(ErrorCode::Cancelled) => INTERRUPTED,
        Some(ErrorCode::NoThread) => 3,
        Some(ErrorCode::EmptyQuestion | ErrorCode::InvalidInput) => 2,
        None if error.is::<Usage>() => 2,
        _ => 1,
    })
}

fn start() -> Result<()> {
    let Cli { command, ask, codex, folder } = parse::command_line(std::env::args_os().collect())?;
    if command.is_some() && ask != AskArgs::default() {
        return Err(Usage("Options go after the command, as in `btw ask --read-only QUESTION`.".into()).into());
    }
    if let Some(folder) = folder {
        let unusable = |error| Usage(format!("Cannot go to {}: {error}. Check the path.", folder.display()));
        std::env::set_current_dir(&folder).map_err(unusable)?;
    }
    let command = command.unwrap_or_else(|| ask.into_command());
    let btw = match &command {
        Command::Serve(args) => serve::btw(args, codex.into())?,
        _ => Btw::new(Options { codex: codex.into(), ..Options::default() }),
    };
    log_if_asked();

    let runtime = match command {
        // One thread takes a connection's calls in order, and passes a delta on without waking another.
        Command::Serve(_) | Command::Web(_) => {
            Builder::new_current_thread().max_blocking_threads(FILE_THREADS).enable_all().build()?
        }
        // The library gets a thread of its own, so that a blocked stdout holds up neither a timeout nor a signal.
        _ => Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
    };
    let ending = runtime.block_on(async {
        let interrupted = on_signal(&btw)?;
        let ending = run(command, &btw, &interrupted).await;
        btw.close().await;
        match ending {
            Err(_) if interrupted.is_cancelled() => {
                Err(btw::Error { code: ErrorCode::Cancelled, message: "Interrupted.".into() }.into())
            }
            ending => ending,
        }
    });
    // A thread may be stuck reading stdin.
    runtime.shutdown_background();
    ending
}

async fn run(command: Command, btw: &Btw, interrupted: &CancellationToken) -> Result<()> {
    let stopped = || Err(anyhow::anyhow!("interrupted"));
    match command {
        Command::Ask(args) if args.interactive => {
            if !(io::stdout().is_terminal() && keyboard().is_ok()) {
                return Err(
                    Usage("A side chat needs a terminal. Give a question, as in `btw is it stuck`.".into()).into()
                );
            }
            let chat = async { tui::run(btw, input::question(args).await?).await };
            interrupted.run_until_cancelled(chat).await.unwrap_or_else(stopped)
        }
        Command::Ask(args) if args.each => each::run(btw, args).await,
        Command::Web(args) => {
            let socket = serve::listen((Ipv4Addr::LOCALHOST, args.port.unwrap_or(0)).into(), None).await?;
            let serving = web::run(btw, socket, args.child.into(), !args.no_open);
            interrupted.run_until_cancelled(serving).await.unwrap_or_else(stopped)
        }
        Command::Ask(args) => ask::run(btw, args).await,
        Command::Threads(args) => threads::run(btw, args).await,
        Command::Serve(args) => serve::run(btw, args).await,
        Command::Doctor(args) => doctor::run(btw, args.into()).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "btw", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

/// On a signal, closes `btw`, which ends every question. If the command is stuck on its input or output even then,
/// exits without it.
fn on_signal(btw: &Btw) -> io::Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    let interrupted = CancellationToken::new();
    let (btw, announce) = (btw.clone(), interrupted.clone());
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
        announce.cancel();
        btw.close().await;
        tokio::time::sleep(Duration::from_millis(500)).await;
        std::process::exit(INTERRUPTED.into());
    });
    Ok(interrupted)
}

/// Only btw's own records are shown: its libraries would log whole messages, with questions and keys in them.
fn log_if_asked() {
    if std::env::var_os("BTW_LOG").is_some_and(|value| !value.is_empty()) {
        let ours = Targets::new().with_target("btw", LevelFilter::DEBUG);
        tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(io::stderr)).with(ours).init();
    }
}
