//! Where a model is, and which key goes there.

use super::anthropic::Messages;
use super::api::Api;
use super::gemini::GenerateContent;
use super::openai::ChatCompletions;
use crate::side::{Error, Model, Provider, Question, Result};
use crate::transcript::keys::{self, variable};

pub(super) struct Target {
    pub api: &'static dyn Api,
    pub key: Option<String>,
    url: reqwest::Url,
}

/// What a provider's own SDK does by default.
struct Defaults {
    api: &'static dyn Api,
    key_variables: &'static [&'static str],
    url_variables: &'static [&'static str],
    url: &'static str,
}

fn defaults(provider: Provider) -> Defaults {
    match provider {
        Provider::OpenAi => Defaults {
            api: &ChatCompletions,
            key_variables: keys::OPENAI,
            url_variables: &["OPENAI_BASE_URL"],
            url: "https://api.openai.com/v1",
        },
        Provider::Anthropic => Defaults {
            api: &Messages,
            key_variables: keys::ANTHROPIC,
            url_variables: &["ANTHROPIC_BASE_URL"],
            url: "https://api.anthropic.com",
        },
        Provider::Gemini => Defaults {
            api: &GenerateContent,
            key_variables: keys::GEMINI,
            url_variables: &["GOOGLE_GEMINI_BASE_URL"],
            url: "https://generativelanguage.googleapis.com",
        },
        Provider::Compatible => {
            Defaults { api: &ChatCompletions, key_variables: keys::ANY_OTHER, url_variables: &[], url: "" }
        }
    }
}

impl Target {
    pub fn find(model: &Model, question: &Question) -> Result<Self> {
        let Defaults { api, key_variables, url_variables, url } = defaults(model.provider);
        let base = question.base_url.clone().or_else(|| variable(url_variables));
        let given = question.api_key.as_ref().map(|key| key.reveal().trim().to_owned());
        let for_any_server = || variable(keys::ANY_OTHER).filter(|_| question.base_url.is_some());
        let key = given.or_else(|| variable(key_variables)).or_else(for_any_server).filter(|key| !key.is_empty());
        if key.is_none() && base.is_none() {
            let (name, wanted) = (&model.name, key_variables.join(" or "));
            return Err(Error::unavailable(format!("There is no key for {name}. Set {wanted}, then ask again.")));
        }
        let url = reqwest::Url::parse(&api.url(base.as_deref().unwrap_or(url).trim_end_matches('/'), &model.name));
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let no_address = || Error::unavailable("The base URL is no web address. Start it with http:// or https://.");
        Ok(Self { api, key, url: url.ok_or_else(no_address)? })
    }

    pub fn request(&self, client: &reqwest::Client) -> reqwest::RequestBuilder {
        let request = client.post(self.url.clone()).header("content-type", "application/json");
        let headers = self.api.headers(self.key.as_deref());
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}
