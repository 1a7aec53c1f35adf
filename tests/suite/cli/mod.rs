//! The `btw` binary, as a shell runs it.

mod in_a_pipe;
mod in_a_terminal;
mod parents;
mod set_up;
mod several_agents;

use std::process::Stdio;

use btw_lab::World;
use tokio::io::AsyncWriteExt;

use crate::support::BTW;

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub async fn run(world: &World, args: &[&str]) -> Ran {
    feed(world.command(BTW).args(args), b"").await
}

pub async fn feed(command: &mut tokio::process::Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let (_, output) = tokio::join!(
        async move { stdin.write_all(input).await },
        tokio::time::timeout(btw_lab::PATIENCE, child.wait_with_output())
    );
    let output = output.expect("the command is stuck").unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}
