//! The API's one jsonrpsee module.

use std::sync::Arc;

use futures_util::StreamExt;
use jsonrpsee::core::RegisterMethodError;
use jsonrpsee::types::{ErrorObjectOwned, Params};
use jsonrpsee::{PendingSubscriptionSink, RpcModule};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::api::*;
use super::caller::Caller;
use super::messages::{failed, has_config, notify, parse};
use crate::{ChildSpec, Command, Error, Login, Question};

const PAGE: u32 = 100;

type Registered = Result<(), RegisterMethodError>;

pub(super) fn module(caller: Arc<Caller>) -> Result<RpcModule<Caller>, RegisterMethodError> {
    let mut module = RpcModule::from_arc(caller);
    module.register_subscription_raw("side.ask", "side.event", "side.unsubscribe", |params, pending, caller, _| {
        match parse::<Question>(&params) {
            Ok(question) => {
                let config_is_whole = question.config.is_empty() && has_config(&params);
                caller.ask(Question { config_is_whole, ..question }, pending)
            }
            Err(error) => drop(tokio::spawn(pending.reject(error))),
        }
    })?;
    module.register_subscription("chat.watch", "chat.changed", "chat.unwatch", |params, pending, caller, _| {
        watch(parse(&params), pending, caller)
    })?;

    method(&mut module, "side.cancel", |caller, CancelParams { run_id }| async move {
        Ok(Found { found: caller.cancel(&run_id) })
    })?;
    method(&mut module, "side.respond", |caller, RespondParams { run_id, request_id, result }| async move {
        Ok(Found { found: caller.respond(&run_id, request_id, result) })
    })?;
    module.register_async_method("side.prepare", |params, caller, _| async move {
        let spec: ChildSpec = parse(&params)?;
        let config_is_whole = spec.config.is_empty() && has_config(&params);
        caller.btw.prepare(ChildSpec { config_is_whole, ..spec }).await.map(|()| Empty {}).map_err(failed)
    })?;
    method(&mut module, "side.keep", |caller, KeepParams { thread_id, history, config, profile }| async move {
        let (config_is_whole, config) = (config.is_some(), config.unwrap_or_default());
        caller
            .btw
            .keep(&ChildSpec { thread_id, config, config_is_whole, profile, ..ChildSpec::default() }, &history)
            .await
    })?;
    method(&mut module, "side.parse", |_, ParseParams { text, bot_name }| async move {
        Ok(json!(Command::parse(&text, bot_name.as_deref())))
    })?;
    method(&mut module, "chat.history", |caller, HistoryParams { thread_id, cursor, limit }| async move {
        caller.btw.history(&thread_id, cursor.as_deref(), limit.unwrap_or(PAGE)).await
    })?;
    method(&mut module, "chat.threads", |caller, ThreadsParams { cwd, limit }| async move {
        Ok(Threads { threads: caller.btw.threads(cwd.as_deref(), limit.unwrap_or(PAGE)).await? })
    })?;
    method(&mut module, "account.login", |caller, login: Login| async move {
        caller.btw.login(login).await.map(|()| Empty {})
    })?;
    method(&mut module, "server.status", |_, Empty {}| async move {
        let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
        Ok(Status { version: env!("CARGO_PKG_VERSION"), tasks })
    })?;
    Ok(module)
}

fn method<P, R, F>(module: &mut RpcModule<Caller>, name: &'static str, run: fn(Arc<Caller>, P) -> F) -> Registered
where
    P: DeserializeOwned + Send + 'static,
    R: Serialize + Clone + 'static,
    F: Future<Output = crate::Result<R>> + Send + 'static,
{
    let call =
        move |params: Params<'static>, caller, _| async move { run(caller, parse(&params)?).await.map_err(failed) };
    module.register_async_method(name, call).map(drop)
}

async fn watch(params: Result<WatchParams, ErrorObjectOwned>, pending: PendingSubscriptionSink, caller: Arc<Caller>) {
    let Ok(_place) = caller.watches.try_acquire() else { return pending.reject(failed(Error::busy("watches"))).await };
    let changes = match async { caller.btw.changes(&params?.thread_id).await.map_err(failed) }.await {
        Ok(changes) => changes,
        Err(error) => return pending.reject(error).await,
    };
    let Ok(sink) = pending.accept().await else { return };
    let relay = async {
        let mut changes = std::pin::pin!(changes.take_until(sink.closed()));
        while changes.next().await.is_some() {
            notify(&sink, &Empty {}).await;
        }
    };
    caller.gone.run_until_cancelled(relay).await;
}
