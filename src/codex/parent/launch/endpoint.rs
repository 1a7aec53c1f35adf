//! Where a config sends the history, and as whom.

use std::ffi::OsString;

use serde_json::Value;

use crate::codex::protocol::ConfigTable;
use crate::process::Observed;
use crate::side::{Error, Result};

/// The settings of a provider that change neither the address nor the account.
const INCIDENTAL: [&str; 5] =
    ["name", "request_max_retries", "stream_max_retries", "stream_idle_timeout_ms", "websocket_connect_timeout_ms"];
const OPENAI_ADDRESSES: [&str; 2] = ["openai_base_url", "chatgpt_base_url"];
/// The built-in providers that take their address from the environment, and the variables that they read.
const LOCAL_PROVIDERS: [&str; 2] = ["ollama", "lmstudio"];
const LOCAL_ADDRESSES: [&str; 2] = ["CODEX_OSS_BASE_URL", "CODEX_OSS_PORT"];

/// It has no `Debug`, since a provider's table may hold a key.
#[derive(Default, PartialEq)]
pub struct Endpoint {
    table: Value,
    addresses: Vec<Value>,
}

impl Endpoint {
    pub fn of(config: &ConfigTable, provider: &str) -> Self {
        let mut table = config.get("model_providers")[provider].clone();
        if let Some(table) = table.as_object_mut() {
            table.retain(|key, _| !INCIDENTAL.contains(&key.as_str()));
        }
        let is_openai = provider == "openai" || table["requires_openai_auth"] == true && table["base_url"].is_null();
        let addresses = OPENAI_ADDRESSES.iter().filter(|_| is_openai).map(|key| config.get(key).clone()).collect();
        Self { table, addresses }
    }

    /// The endpoint of all `configs`, each of which comes with the option that would choose it.
    pub fn shared_by<'a>(configs: impl Iterator<Item = (String, &'a ConfigTable)>, provider: &str) -> Result<Self> {
        let (options, mut endpoints): (Vec<_>, Vec<_>) =
            configs.map(|(option, config)| (option, Self::of(config, provider))).unzip();
        endpoints.dedup();
        if endpoints.len() > 1 {
            let cause = "the thread's Codex has ended, and its history would go to another address or account \
                         depending on the profile that it ran with";
            return Err(Error::unsafe_fork(cause, &format!("Say which it was: {}.", options.join(" or "))));
        }
        Ok(endpoints.pop().unwrap_or_default())
    }

    pub fn copy(from: &ConfigTable, to: &mut ConfigTable, provider: &str) {
        let addresses = OPENAI_ADDRESSES.iter().filter(|_| provider == "openai").map(|key| vec![*key]);
        for path in addresses.chain([vec!["model_providers", provider]]) {
            if !from.get_at(&path).is_null() {
                to.set_at(&path, from.get_at(&path).clone());
            }
        }
    }
}

/// Fails if the `server`'s environment gives `provider` another address than the `owner`'s does.
pub fn check_environment(provider: &str, owner: &Observed, server: &[(OsString, OsString)]) -> Result<()> {
    let in_server = |name: &str| server.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_os_str());
    match LOCAL_ADDRESSES.iter().find(|name| owner.variable(name) != in_server(name)) {
        Some(name) if LOCAL_PROVIDERS.contains(&provider) => Err(Error::unsafe_fork(
            format!("the thread's Codex has another {name} than the one that would answer"),
            "Set it for btw as it is set there, and use --connect stdio.",
        )),
        _ => Ok(()),
    }
}
