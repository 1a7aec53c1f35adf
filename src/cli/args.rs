//! The command line's grammar.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use btw::{CodexOptions, Connect, Options, Profile, Question, Runtime};
use clap::{Args, Parser, Subcommand};

const AFTER_HELP: &str = "\
Examples:
  btw is it stuck                        ask the Codex thread that is at work here
  btw threads                            see which agent needs you
  btw --each what is left                ask every agent that is at work
  cargo test 2>&1 | btw why              send a log with the question
  btw --runtime claude is it stuck       ask the Claude Code that is at work here
  btw                                    open a side chat in the terminal

Exit status: 0 answered, 1 failed, 2 usage, 3 no thread, 130 interrupted.";

/// A mistake in how btw was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Ask a Codex agent something on the side, without disturbing its run or adding to its context.
#[derive(Parser)]
#[command(name = "btw", version, after_help = AFTER_HELP, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub ask: AskArgs,
    #[command(flatten)]
    pub codex: CodexArgs,
    /// Act as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = None)]
    pub folder: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Ask a side question and print the answer
    Ask(AskArgs),
    /// List this repository's threads, those at work first
    Threads(ThreadsArgs),
    /// Serve JSON-RPC 2.0 for Gateways, on stdio or on a WebSocket
    Serve(ServeArgs),
    /// Open a side chat in the browser
    Web(WebArgs),
    /// Check Codex, its login, and what a question about this folder's thread would get
    Doctor(ChildArgs),
    /// Print a completion script
    Completions {
        /// The shell to print it for
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Reaching Codex")]
pub struct CodexArgs {
    /// auto (the shared daemon if it runs, else stdio), stdio, unix://PATH or ws://HOST:PORT
    #[arg(long, global = true, value_name = "HOW", default_value = "auto")]
    connect: Connect,
    /// The Codex program [default: BTW_CODEX, else the thread's own, else codex on PATH]
    #[arg(long, global = true, value_name = "PATH")]
    codex: Option<PathBuf>,
}

#[derive(Args, Default, PartialEq)]
pub struct AskArgs {
    /// The question, or - to read it from stdin
    #[arg(value_name = "QUESTION")]
    pub words: Vec<String>,
    #[command(flatten)]
    pub child: ChildArgs,
    /// Attach a PNG, JPEG, GIF or WebP image; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,
    /// Ask every working or waiting thread of the repository at once
    #[arg(long, conflicts_with_all = ["thread", "runtime"])]
    pub each: bool,
    /// With --each, the threads of every folder
    #[arg(long, requires = "each")]
    pub all: bool,
    /// Ask in the terminal side chat, and stay for follow-ups
    #[arg(short, long, conflicts_with_all = ["each", "json", "runtime"])]
    pub interactive: bool,
    /// Print one JSON event per line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub elsewhere: TranscriptArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Conversations that do not run on Codex")]
pub struct TranscriptArgs {
    /// Ask about this conversation: JSON Lines or a JSON array of messages, or an agent's own file
    #[arg(long, value_name = "FILE")]
    pub transcript: Option<PathBuf>,
    /// What answers. `claude` alone asks this folder's Claude Code; `direct` needs --transcript and --model
    #[arg(long)]
    pub runtime: Option<Runtime>,
    /// The provider's address, such as that of an OpenAI-compatible server
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The request that the main task is working on, if the transcript does not hold it yet
    #[arg(long, value_name = "TEXT")]
    pub running_prompt: Option<String>,
}

#[derive(Args, Default, PartialEq)]
pub struct ChildArgs {
    /// The thread: its id, a unique start or end of that, or words of its title [default: the one at work here]
    #[arg(short, long, value_name = "WHICH")]
    pub thread: Option<String>,
    /// Take writing, the network and approvals away from the side question
    #[arg(long)]
    pub read_only: bool,
    /// Use another model than the thread's
    #[arg(long)]
    pub model: Option<String>,
    /// Use another reasoning effort than the thread's, such as low or high
    #[arg(long)]
    effort: Option<String>,
    /// Give up after this long, such as 30s or 2m [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// The profile that the thread's Codex was started with, if that has ended
    #[arg(short, long, value_name = "NAME")]
    profile: Option<String>,
    /// The thread's Codex was started with no profile
    #[arg(long, conflicts_with = "profile")]
    no_profile: bool,
    /// An override that the thread's Codex was started with; may be repeated
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = btw::parse_override)]
    config: Vec<(String, serde_json::Value)>,
}

#[derive(Args)]
pub struct ThreadsArgs {
    /// List the conversations of Claude Code instead
    #[arg(long, value_parser = ["claude"])]
    pub runtime: Option<String>,
    /// List the threads of every folder
    #[arg(long)]
    pub all: bool,
    /// How many to list, not counting sub-agents
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
    /// Print one JSON object per line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ServeArgs {
    /// Listen on PORT of loopback, or on IP:PORT. The token is BTW_TOKEN, else made up and printed
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "0", value_parser = address)]
    pub listen: Option<SocketAddr>,
    /// How many questions run at once
    #[arg(long, value_name = "N", default_value_t = Options::default().concurrency)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: u16,
    /// How many more may wait before the answer is `busy`
    #[arg(long, value_name = "N", default_value_t = Options::default().queue)]
    pub queue: u16,
    /// Print the API's JSON Schema and exit
    #[arg(long)]
    pub schema: bool,
    /// Serve the OpenClaw plugin, with a Codex like OpenClaw's own
    #[arg(long, hide = true, value_name = "JSON", conflicts_with = "listen")]
    pub openclaw: Option<btw::openclaw::Launch>,
}

#[derive(Args)]
pub struct WebArgs {
    /// Print the address without opening it
    #[arg(long)]
    pub no_open: bool,
    /// The loopback port [default: a free one]
    #[arg(long)]
    pub port: Option<u16>,
    #[command(flatten)]
    pub child: ChildArgs,
}

impl AskArgs {
    /// A question, or a side chat if there is nothing that only a question could use.
    pub fn into_command(mut self) -> Command {
        let child = std::mem::take(&mut self.child);
        let interactive = self.interactive || self == Self::default();
        Command::Ask(Self { child, interactive, ..self })
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text.trim_start_matches(':')).parse();
    let on_loopback = port.map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "expected PORT or IP:PORT")
}

impl From<CodexArgs> for CodexOptions {
    fn from(args: CodexArgs) -> Self {
        let defaults = Self::default();
        Self { connect: args.connect, program: args.codex.unwrap_or(defaults.program), ..defaults }
    }
}

/// A question that lacks its text, and whose thread is still as the user named it.
impl From<ChildArgs> for Question {
    fn from(args: ChildArgs) -> Self {
        Self {
            thread_id: args.thread,
            read_only: args.read_only,
            model: args.model,
            effort: args.effort,
            profile: args.profile.map(Profile::Named).or(args.no_profile.then_some(Profile::None)),
            config: args.config.into_iter().collect(),
            timeout_ms: args.timeout.map(|timeout| u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX)),
            ..Self::default()
        }
    }
}
