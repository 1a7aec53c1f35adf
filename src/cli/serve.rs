//! `btw serve`.

use std::io::{self, Write};
use std::net::SocketAddr;

use anyhow::{Context, Result};
use btw::service::{self, Socket};
use btw::{Btw, CodexOptions, Options};

use super::args::ServeArgs;
use super::output::note;

pub fn btw(args: &ServeArgs, codex: CodexOptions) -> btw::Result<Btw> {
    let options = Options { codex, concurrency: args.concurrency, queue: args.queue };
    match &args.openclaw {
        Some(launch) => launch.btw(options),
        None => Ok(Btw::new(options)),
    }
}

pub async fn run(btw: &Btw, args: ServeArgs) -> Result<()> {
    if args.schema {
        return Ok(writeln!(io::stdout(), "{:#}", service::schema())?);
    }
    if args.openclaw.is_some() {
        return Ok(btw::openclaw::serve(btw.clone(), tokio::io::stdin(), tokio::io::stdout()).await?);
    }
    let Some(address) = args.listen else {
        return Ok(service::serve_lines(btw.clone(), tokio::io::stdin(), tokio::io::stdout()).await?);
    };
    let given = std::env::var("BTW_TOKEN").ok().filter(|token| !token.is_empty());
    let socket = listen(address, given.clone()).await?;
    let query = if given.is_some() { String::new() } else { format!("?token={}", socket.token()) };
    writeln!(io::stdout(), "ws://{}/rpc{query}", socket.address())?;
    if !address.ip().is_loopback() {
        note("This socket is not encrypted, and other machines can reach it. Prefer loopback and a tunnel.");
    }
    Ok(socket.serve(btw.clone()).await?)
}

pub async fn listen(address: SocketAddr, token: Option<String>) -> Result<Socket> {
    Socket::bind(address, token).await.with_context(|| format!("Cannot listen on {address}; try another port"))
}
