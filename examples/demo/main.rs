//! btw on real Codex with a scripted model. It needs no account.
//!
//! `cargo run --example demo` asks one question. With `-- terminal` or `-- web`, you ask.

mod at_work;
mod once;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    println!("Codex {} is real here. The model is SCRIPTED: its words are fixed in examples/demo.\n", btw_lab::NEW);
    match std::env::args().nth(1).as_deref() {
        None => once::run().await,
        Some("terminal") => at_work::in_the_terminal().await,
        Some("web") => at_work::in_the_browser().await,
        Some(other) => anyhow::bail!("There is no demo named {other:?}. Name `terminal`, `web` or none."),
    }
}
