//! Reads params and writes errors and notifications, as JSON-RPC has them.

use std::fmt::Display;

use jsonrpsee::SubscriptionSink;
use jsonrpsee::types::error::INVALID_PARAMS_CODE;
use jsonrpsee::types::{ErrorObject, ErrorObjectOwned, Params};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::side::{Error, excerpt};

/// The JSON-RPC code of a call that failed with one of btw's own errors, whose code is in `data`.
const FAILED: i32 = -32000;

/// Serialises `payload` at once and sends it when awaited. A closed sink shows in `SubscriptionSink::closed`.
pub(super) fn notify<'a, T: Serialize>(
    sink: &'a SubscriptionSink,
    payload: &T,
) -> impl Future<Output = ()> + use<'a, T> {
    let message = serde_json::value::to_raw_value(payload);
    async move {
        if let Ok(message) = message {
            sink.send(message).await.ok();
        }
    }
}

pub(crate) fn parse<P: DeserializeOwned>(params: &Params) -> Result<P, ErrorObjectOwned> {
    match params.as_str().unwrap_or("{}") {
        object if object.starts_with('{') => serde_json::from_str(object).map_err(invalid_params),
        _ => Err(invalid_params("params must be an object")),
    }
}

/// Whether `params` name a `config` at all. An empty one says that the parent has no overrides.
pub(super) fn has_config(params: &Params) -> bool {
    #[derive(Deserialize)]
    struct Named {
        config: Option<IgnoredAny>,
    }
    parse::<Named>(params).is_ok_and(|named| named.config.is_some())
}

pub(super) fn invalid_params(cause: impl Display) -> ErrorObjectOwned {
    ErrorObject::owned(INVALID_PARAMS_CODE, format!("Invalid params: {}", excerpt(&cause.to_string(), 500)), None::<()>)
}

pub(crate) fn failed(error: Error) -> ErrorObjectOwned {
    ErrorObject::owned(FAILED, error.message, Some(json!({ "code": error.code })))
}
