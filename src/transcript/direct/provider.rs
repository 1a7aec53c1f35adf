//! Which provider a model belongs to, where it is, and its key.

use std::env;

use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};

use crate::side::{Error, Question, Result};
use crate::transcript::keys;

struct Provider {
    names: &'static [&'static str],
    adapter: AdapterKind,
    key_variables: &'static [&'static str],
    url_variable: &'static str,
    url: &'static str,
    /// What the provider's own SDK appends to a base URL.
    version: &'static str,
}

const OPENAI: Provider = Provider {
    names: &["openai"],
    adapter: AdapterKind::OpenAI,
    key_variables: keys::OPENAI,
    url_variable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
    version: "",
};

const PROVIDERS: [Provider; 3] = [
    OPENAI,
    Provider {
        names: &["anthropic"],
        adapter: AdapterKind::Anthropic,
        key_variables: keys::ANTHROPIC,
        url_variable: "ANTHROPIC_BASE_URL",
        url: "https://api.anthropic.com",
        version: "/v1",
    },
    Provider {
        names: &["gemini", "google"],
        adapter: AdapterKind::Gemini,
        key_variables: keys::GEMINI,
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        url: "https://generativelanguage.googleapis.com",
        version: "/v1beta",
    },
];

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn target(question: &Question) -> Result<ServiceTarget> {
    let model = question.model.as_deref().unwrap_or_default();
    let named = model.split_once('/').and_then(|(prefix, name)| {
        Some((PROVIDERS.iter().find(|provider| provider.names.contains(&&*prefix.to_lowercase()))?, name))
    });
    // At an address of the caller's, any other name is a model of an OpenAI-compatible server.
    let compatible = question.base_url.is_some().then_some((&OPENAI, model));
    let (provider, name) = named.or(compatible).filter(|(_, name)| !name.is_empty()).ok_or_else(|| {
        Error::unavailable(
            "The direct runtime needs a model. Name it as openai/NAME, anthropic/NAME or gemini/NAME, or as NAME \
                 with the base URL of an OpenAI-compatible server.",
        )
    })?;

    let url = question.base_url.clone().or_else(|| variable(provider.url_variable));
    let key = provider.key_variables.iter().find_map(|name| variable(name));
    if key.is_none() && url.is_none() {
        let wanted = provider.key_variables.join(" or ");
        return Err(Error::unavailable(format!("There is no key for {model}. Set {wanted}, then ask again.")));
    }
    let url = url.as_deref().unwrap_or(provider.url).trim_end_matches('/').trim_end_matches(provider.version);
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return Err(Error::unavailable("The base URL is no web address. Start it with http:// or https://."));
    }
    Ok(ServiceTarget {
        endpoint: Endpoint::from_owned(format!("{url}{}/", provider.version)),
        // Local servers want no key, but the library wants one.
        auth: AuthData::from_single(key.as_deref().unwrap_or("none")),
        model: ModelIden::new(provider.adapter, name.to_owned()),
    })
}
