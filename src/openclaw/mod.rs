//! The OpenClaw plugin's rules. The plugin asks OpenClaw for its settings, and what follows from them is decided here.
//!
//! It comes in one package with the plugin and changes with it, so it is no API for other callers.

mod approval;
mod launch;
mod network_proxy;
mod obstacles;
mod overrides;
mod relay;
mod situation;
#[cfg(test)]
mod tests;

use std::io;

use jsonrpsee::RpcModule;
use jsonrpsee::core::RegisterMethodError;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};

use self::approval::Approval;
pub use self::launch::Launch;
use self::relay::Relay;
use self::situation::{Grants, Situation};
use crate::codex::ConfigTable;
use crate::service::{failed, parse, serve_lines_with};
use crate::{Btw, Error, Login, Result};

/// What the plugin has learnt from OpenClaw for one question.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SetUp {
    situation: Situation,
    grants: Grants,
    /// None, if Codex uses the login in the user's own Codex home.
    login: Option<Login>,
    relay: Option<Relay>,
}

/// Serves the plugin: the whole API, and two methods of its own.
pub async fn serve(btw: Btw, input: impl AsyncRead, output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let methods = methods(btw.clone()).map_err(io::Error::other)?;
    serve_lines_with(btw, methods.into(), input, output).await
}

fn methods(btw: Btw) -> std::result::Result<RpcModule<Btw>, RegisterMethodError> {
    let mut module = RpcModule::new(btw);
    module.register_async_method("openclaw.setUp", |params, btw, _| async move {
        set_up(&btw, parse(&params)?).await.map_err(failed)
    })?;
    module.register_async_method("openclaw.isGrantedUnasked", |params, btw, _| async move {
        parse::<Approval>(&params)?.is_granted_unasked(&btw).await.map_err(failed)
    })?;
    Ok(module)
}

/// Logs in and returns the `config` to ask with, or fails with the reason why the built-in must answer.
async fn set_up(btw: &Btw, SetUp { situation, grants, login, relay }: SetUp) -> Result<ConfigTable> {
    if let Some(obstacle) = obstacles::first(&situation, login.as_ref(), cfg!(target_os = "macos")) {
        return Err(Error::unavailable(obstacle));
    }
    if let Some(login) = login {
        btw.login(login).await?;
    }
    let mut config = overrides::of_thread(&situation, grants);
    if !grants.native {
        btw.codex().turn_off_mcp_servers(&situation.workspace_dir, &mut config).await?;
    }
    if let Some(relay) = relay {
        relay.add_hooks(&mut config);
    }
    Ok(config)
}
