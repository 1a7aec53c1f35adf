//! The permission profile that OpenClaw makes of `appServer.networkProxy`.
//!
//! The thread records only the profile's name, which is a hash of its rules. So a child whose rules came out
//! differently here would not find its profile, and would get no tools.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::situation::{entries, is_set, text};
use crate::codex::ConfigTable;

/// As OpenClaw spells each setting, and as Codex does.
const SETTINGS: [(&str, &str); 11] = [
    ("mode", "mode"),
    ("domains", "domains"),
    ("unixSockets", "unix_sockets"),
    ("proxyUrl", "proxy_url"),
    ("socksUrl", "socks_url"),
    ("enableSocks5", "enable_socks5"),
    ("enableSocks5Udp", "enable_socks5_udp"),
    ("allowUpstreamProxy", "allow_upstream_proxy"),
    ("allowLocalBinding", "allow_local_binding"),
    ("dangerouslyAllowNonLoopbackProxy", "dangerously_allow_non_loopback_proxy"),
    ("dangerouslyAllowAllUnixSockets", "dangerously_allow_all_unix_sockets"),
];
/// ASCII in the order of JavaScript's `localeCompare`, by which OpenClaw sorts keys before it hashes them.
const COLLATION: &str = r##" _-,;:!?.'"()[]{}@*/\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"##;

pub fn add_profile(app_server: &Value, config: &mut ConfigTable) {
    let proxy = &app_server["networkProxy"];
    if proxy["enabled"] != true {
        return;
    }
    let mut network = json!({ "enabled": true });
    for (openclaws, codexs) in SETTINGS.into_iter().filter(|(name, _)| is_set(&proxy[name])) {
        network[codexs] = trimmed(&proxy[openclaws]);
    }
    let is_read_only = text(&proxy["baseProfile"]).or(text(&app_server["sandbox"])) == Some("read-only");
    let access = if is_read_only { "read" } else { "write" };
    let profile =
        json!({ "filesystem": { ":minimal": "read", ":project_roots": { ".": access } }, "network": network });

    let hash = format!("{:x}", Sha256::digest(sorted_json(&json!({ "version": 1, "profile": profile }))));
    let name = text(&proxy["profileName"]).map_or_else(|| format!("openclaw-network-{hash:.16}"), String::from);
    config.set("features.network_proxy.enabled", true);
    config.set_at(&["permissions", &name], profile);
    config.set("default_permissions", name);
}

/// OpenClaw trims addresses, and the keys of a table of them.
fn trimmed(setting: &Value) -> Value {
    match setting {
        Value::String(address) => address.trim().into(),
        Value::Object(rules) => {
            Map::from_iter(rules.iter().map(|(key, rule)| (key.trim().into(), rule.clone()))).into()
        }
        other => other.clone(),
    }
}

fn sorted_json(value: &Value) -> String {
    if !value.is_object() {
        return value.to_string();
    }
    let mut fields: Vec<_> = entries(value).collect();
    fields.sort_by_cached_key(|(key, _)| {
        let letters: Vec<_> = key.chars().map(|letter| COLLATION.find(letter.to_ascii_lowercase())).collect();
        let cases: Vec<_> = key.chars().map(char::is_uppercase).collect();
        (letters, cases)
    });
    let fields: Vec<_> = fields.iter().map(|(key, value)| format!("{}:{}", json!(key), sorted_json(value))).collect();
    format!("{{{}}}", fields.join(","))
}
