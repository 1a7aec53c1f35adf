//! Makes sure that a conversation goes only where its own Claude Code sends it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::home::{Owner, read_json};
use super::parent::Parent;
use crate::side::{Error, Result, parse_json};

pub(super) const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Each cloud's name in a conversation file, and the variable that selects it.
pub(super) const CLOUDS: [(&str, &str); 6] = [
    ("bedrock", "CLAUDE_CODE_USE_BEDROCK"),
    ("vertex", "CLAUDE_CODE_USE_VERTEX"),
    ("foundry", "CLAUDE_CODE_USE_FOUNDRY"),
    ("mantle", "CLAUDE_CODE_USE_MANTLE"),
    ("anthropicAws", "CLAUDE_CODE_USE_ANTHROPIC_AWS"),
    ("anthropicGoogleCloud", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
];
const CUSTOM: &str = "customEndpoint";

/// The variables that choose an endpoint, as far as they are set.
#[derive(Default)]
struct Endpoint(BTreeMap<String, String>);

/// `settings` are those that the CLI which is about to be asked reports. `is_named` if the caller gave an address.
pub(super) fn check(parent: &Parent, settings: &Value, is_named: bool) -> Result<()> {
    let mut ours = Endpoint::default();
    std::env::vars_os().for_each(|(name, value)| ours.set(&name.to_string_lossy(), &value.to_string_lossy()));
    ours.apply(&settings["effective"]);

    let owner = parent.owner.as_ref().filter(|owner| !owner.process.env.is_empty());
    if let Some(owner) = owner {
        let theirs = Endpoint::of(owner, settings)?;
        let mut names = theirs.0.keys().chain(ours.0.keys());
        // The values are not shown, since an address may hold a password.
        return names.find(|name| theirs.0.get(*name) != ours.0.get(*name)).map_or(Ok(()), |name| {
            let cause = format!("this conversation's Claude Code runs with another {name}");
            Err(Error::unsafe_fork(cause, "Give btw the same value and key, and ask again."))
        });
    }
    if !is_named && !parent.setting_sources().contains("project") && project_names_endpoint(parent) {
        return Err(Error::unsafe_fork(
            "this conversation went to your usual provider or to the one that its untrusted folder's settings name",
            "Say which with --base-url, or run `claude` there and trust the folder.",
        ));
    }
    match parent.progress.route.as_deref() {
        Some(route) if !ours.may_be(route) => Err(Error::unsafe_fork(
            format!("this conversation went to another kind of provider ({route}) than Claude Code would use now"),
            &format!("Set {BASE_URL} or CLAUDE_CODE_USE_* as they were for it, and ask again."),
        )),
        _ => Ok(()),
    }
}

fn project_names_endpoint(parent: &Parent) -> bool {
    let mut endpoint = Endpoint::default();
    for folder in parent.folders() {
        let files = ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name));
        files.iter().filter_map(|file| read_json(file)).for_each(|settings| endpoint.apply(&settings));
    }
    !endpoint.0.is_empty()
}

impl Endpoint {
    fn of(owner: &Owner, settings: &Value) -> Result<Self> {
        let mut endpoint = Self::default();
        for (name, value) in &owner.process.env {
            endpoint.set(&name.to_string_lossy(), &value.to_string_lossy());
        }
        let sources = settings["sources"].as_array().map_or(&[][..], Vec::as_slice);
        let source = |name: &str| sources.iter().find(|source| source["source"] == format!("{name}Settings"));
        for file in ["user", "project", "local"].into_iter().filter_map(source) {
            endpoint.apply(&file["settings"]);
        }
        if let Some(given) = owner.option("--settings") {
            let from_file = || read_json(&owner.session.cwd.join(given));
            let unreadable = || {
                let cause = "the --settings of this conversation's Claude Code cannot be read, and may name a provider";
                Error::unsafe_fork(cause, "Pass the conversation's file with --transcript instead.")
            };
            endpoint.apply(&parse_json(given.as_bytes()).ok().or_else(from_file).ok_or_else(unreadable)?);
        }
        if let Some(policy) = source("policy") {
            endpoint.apply(&policy["settings"]);
        }
        Ok(endpoint)
    }

    fn apply(&mut self, settings: &Value) {
        for (name, value) in settings["env"].as_object().into_iter().flatten() {
            self.set(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        let value = value.trim().trim_end_matches('/');
        let value = if CLOUDS.iter().any(|(_, switch)| *switch == name) {
            ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()).then_some("1")
        } else if name.starts_with("ANTHROPIC_") && (name.ends_with("_BASE_URL") || name.ends_with("_SOCKET")) {
            Some(value).filter(|url| !["", "https://api.anthropic.com"].contains(url))
        } else {
            return;
        };
        match value {
            Some(value) => self.0.insert(name.to_owned(), value.to_owned()),
            None => self.0.remove(name),
        };
    }

    /// Whether this can be the kind of provider that a conversation file calls `route`. The file holds no address.
    fn may_be(&self, route: &str) -> bool {
        let cloud = CLOUDS.iter().find(|(_, switch)| self.0.contains_key(*switch)).map(|(name, _)| *name);
        match cloud {
            Some(_) if route == CUSTOM => self.0.keys().any(|name| name.ends_with("_BASE_URL")),
            Some(cloud) => route == cloud,
            None if self.0.contains_key(BASE_URL) => route == CUSTOM,
            None => route != CUSTOM && CLOUDS.iter().all(|(name, _)| *name != route),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_recorded_route_fits_only_its_own_kind_of_provider() {
        let cases = [
            (json!({}), "anthropic"),
            (json!({ BASE_URL: "https://api.anthropic.com/", "CLAUDE_CODE_USE_VERTEX": "0" }), "anthropic"),
            (json!({ BASE_URL: "http://localhost:4000" }), CUSTOM),
            (json!({ "CLAUDE_CODE_USE_BEDROCK": true }), "bedrock"),
        ];
        for (variables, fitting) in cases {
            let mut endpoint = Endpoint::default();
            endpoint.apply(&json!({ "env": variables }));
            for route in ["anthropic", CUSTOM, "bedrock", "vertex"] {
                assert_eq!(endpoint.may_be(route), route == fitting, "{variables} and {route}");
            }
        }
    }
}
