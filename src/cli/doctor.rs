//! `btw doctor`: what a question needs, checked in order.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use btw::{Btw, ErrorCode, Question};

use super::target::label;
use crate::follow;
use crate::terminal_text::inert;

pub async fn run(btw: &Btw, question: Question) -> Result<()> {
    let mut findings = Vec::new();
    match btw.server().await {
        Err(error) => findings.push(("FAIL", "codex", error.message)),
        Ok(server) => {
            let how = if server.shared { "joined the shared server at" } else { "started a private server with" };
            findings.push(("ok", "connection", format!("{how} {}", server.name)));
            findings.push(("ok", "version", server.version));
            findings.push(match server.login {
                Ok(()) => ("ok", "login", "Codex has what its model provider needs".into()),
                Err(error) => ("FAIL", "login", error.message),
            });
            findings.extend(thread(btw, question).await?);
        }
    }
    for (verdict, subject, detail) in &findings {
        writeln!(io::stdout(), "{verdict:<5} {subject:<11} {}", inert(detail))?;
    }
    ensure!(findings.iter().all(|(verdict, ..)| *verdict != "FAIL"), "Mend what failed, then run `btw doctor` again.");
    Ok(())
}

/// Which thread a question would be about, who owns it, and what its child would be.
async fn thread(btw: &Btw, question: Question) -> Result<Vec<(&'static str, &'static str, String)>> {
    let found = follow::choose(btw, &std::env::current_dir()?, question.thread_id.as_deref()).await;
    let thread = match found {
        Ok(thread) => thread,
        Err(error) if error.code == ErrorCode::NoThread => return Ok(vec![("note", "thread", error.message)]),
        Err(error) => return Ok(vec![("FAIL", "thread", error.message)]),
    };
    let outlook = btw.outlook(&Question { thread_id: Some(thread.id.clone()), ..question }.child_spec()?).await?;
    let child = match outlook.child {
        Ok(None) => ("ok", "child", "would be exact".into()),
        Ok(Some(narrowing)) => ("note", "child", format!("would be narrower. {narrowing}")),
        Err(error) => ("FAIL", "child", error.message),
    };
    Ok(vec![("ok", "thread", label(&thread)), ("ok", "owner", outlook.owner), child])
}
