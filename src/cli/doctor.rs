//! `btw doctor`: what a question needs, checked in order.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use btw::{Btw, ErrorCode};

use crate::terminal_text::inert;

pub async fn run(btw: &Btw) -> Result<()> {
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
            findings.push(match btw.latest_thread(&std::env::current_dir()?).await {
                Ok(thread) => ("ok", "thread", format!("{}: {}", thread.id, thread.title)),
                Err(error) if error.code == ErrorCode::NoThread => ("note", "thread", error.message),
                Err(error) => ("FAIL", "thread", error.message),
            });
        }
    }
    for (verdict, subject, detail) in &findings {
        writeln!(io::stdout(), "{verdict:<5} {subject:<11} {}", inert(detail))?;
    }
    ensure!(findings.iter().all(|(verdict, ..)| *verdict != "FAIL"), "Mend what failed, then run `btw doctor` again.");
    Ok(())
}
