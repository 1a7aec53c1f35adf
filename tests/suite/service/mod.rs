//! `btw serve`, as a Gateway uses it.

mod both_transports;
mod socket;

use btw_lab::rpc::Rpc;
use btw_lab::{Served, World, join};

use crate::support::BTW;

/// A caller on stdio and a caller on a WebSocket, each with a server of its own.
async fn both_transports(world: &World, args: &[&str]) -> [(Served, Rpc); 2] {
    let listening = Served::listening(world.command(BTW).arg("serve").args(args).arg("--listen")).await;
    let caller = join(&listening.url).await;
    [Served::on_stdio(world.command(BTW).arg("serve").args(args)), (listening, caller)]
}
