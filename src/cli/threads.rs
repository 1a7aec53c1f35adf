//! `btw threads`.

use std::io::{self, Write};

use anyhow::Result;
use btw::Btw;

use super::args::ThreadsArgs;
use super::output::note;
use crate::terminal_text::{age, inert};

pub async fn run(btw: &Btw, args: ThreadsArgs) -> Result<()> {
    let folder = if args.all { None } else { Some(std::env::current_dir()?) };
    let threads = btw.threads(folder.as_deref(), args.limit).await?;
    if threads.is_empty() {
        let elsewhere = if args.all { "" } else { ", or see other folders with `btw threads --all`" };
        note(&format!("There is no Codex thread here yet. Send a normal message first{elsewhere}."));
    }
    for thread in threads {
        let line = if args.json {
            serde_json::to_string(&thread)?
        } else {
            let place = if args.all { format!("{}  ", thread.cwd.display()) } else { String::new() };
            inert(&format!("{}  {:>8}  {place}{}", thread.id, age(thread.updated_at), thread.title))
        };
        writeln!(io::stdout(), "{line}")?;
    }
    Ok(())
}
