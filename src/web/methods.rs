//! What only the page needs: where to start, a thread's updates, and Markdown parsed by the parser that we have anyway.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use btw::{Btw, Message, Profile, Question, Role};
use futures_util::{StreamExt, TryFutureExt};
use jsonrpsee::core::{RegisterMethodError, RpcResult, SubscriptionResult};
use jsonrpsee::types::error::CALL_EXECUTION_FAILED_CODE;
use jsonrpsee::types::{ErrorObject, ErrorObjectOwned, Params, SubscriptionId};
use jsonrpsee::{PendingSubscriptionSink, RpcModule};
use parking_lot::Mutex;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::markdown;
use crate::follow::{self, Update};

pub struct Context {
    btw: Btw,
    /// The options of every question. Its thread is as the user named it.
    template: Question,
    folder: PathBuf,
    wants_older: Mutex<HashMap<SubscriptionId<'static>, Arc<Notify>>>,
}

/// Params are arrays here.
pub fn module(btw: Btw, template: Question, folder: PathBuf) -> Result<RpcModule<Context>, RegisterMethodError> {
    let mut module = RpcModule::new(Context { btw, template, folder, wants_older: Mutex::default() });
    module.register_method("page.options", |_, page, _| options(&page.template))?;
    module.register_async_method("page.default", async |_, page, _| {
        follow::choose(&page.btw, &page.folder, page.template.thread_id.as_deref()).await.map_err(failed)
    })?;
    module.register_async_method("page.threads", async |_, page, _| {
        follow::threads_to_pick(&page.btw, &page.folder).await.map_err(failed)
    })?;
    module.register_async_method("page.live", async |_, page, _| page.btw.live_threads(None).await.map_err(failed))?;
    module.register_subscription("page.follow", "page.update", "page.unfollow", |params, pending, page, _| {
        relay_updates(params, pending, page)
    })?;
    module.register_method("page.older", |params, page, _| -> RpcResult<()> {
        let subscription = params.one::<SubscriptionId>()?.into_owned();
        page.wants_older.lock().get(&subscription).inspect(|wanted| wanted.notify_one());
        Ok(())
    })?;
    module.register_method("page.markdown", |params, _, _| -> RpcResult<Value> {
        Ok(json!(markdown::steps(&params.one::<String>()?)))
    })?;
    Ok(module)
}

fn options(template: &Question) -> Value {
    let mut parent = json!({});
    if !template.config.is_empty() {
        parent["config"] = json!(template.config);
    }
    match &template.profile {
        Some(Profile::Named(name)) => parent["profile"] = json!(name),
        Some(Profile::None) => parent["profile"] = json!(false),
        None => {}
    }
    let child = json!({ "readOnly": template.read_only, "model": template.model, "effort": template.effort });
    json!({ "parent": parent, "child": child, "timeoutMs": template.timeout_ms })
}

async fn relay_updates(
    params: Params<'static>,
    pending: PendingSubscriptionSink,
    page: Arc<Context>,
) -> SubscriptionResult {
    let (thread_id, wants_older) = (params.one()?, Arc::<Notify>::default());
    let sink = pending.accept().await?;
    page.wants_older.lock().insert(sink.subscription_id(), wants_older.clone());
    let updates = follow::follow(page.btw.clone(), thread_id, wants_older).try_flatten_stream();
    let mut updates = std::pin::pin!(updates.take_until(sink.closed()));
    while let Some(update) = updates.next().await {
        let update = update.map_or_else(|error| json!({ "fault": error.message }), drawn);
        if let Ok(update) = to_raw_value(&update) {
            sink.send(update).await.ok();
        }
    }
    page.wants_older.lock().remove(&sink.subscription_id());
    Ok(())
}

fn drawn(Update { thread, start, removed, messages, has_older }: Update) -> Value {
    let drawn = |message: &Message| {
        let steps = match message.role {
            Role::Assistant => json!(markdown::steps(&message.text)),
            Role::User | Role::Tool => json!([follow::shown_text(message)]),
        };
        let Message { id, role, status, note, started_at, .. } = message;
        json!({ "id": id, "role": role, "status": status, "note": note, "startedAt": started_at, "steps": steps })
    };
    let messages: Vec<_> = messages.iter().map(drawn).collect();
    json!({ "thread": thread, "start": start, "removed": removed, "messages": messages, "hasOlder": has_older })
}

fn failed(error: btw::Error) -> ErrorObjectOwned {
    ErrorObject::owned(CALL_EXECUTION_FAILED_CODE, error.message, None::<()>)
}
