//! One streaming call to a model provider, with no tools.

mod anthropic;
mod api;
mod attempt;
mod failure;
mod gemini;
mod openai;
mod target;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use rustls_platform_verifier::BuilderVerifierExt;

use self::api::Turn;
use self::failure::Failure;
use self::target::Target;
use super::keys::without_keys;
use crate::side::boundary::Message;
use crate::side::{Effort, Error, Model, Question, Reporter, Result};

const RETRIES: usize = 3;
/// A provider that wants a longer pause than this is reported at once.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) async fn run(
    model: &Model,
    effort: Option<Effort>,
    question: &Question,
    messages: &[Message<'_>],
    reporter: &mut Reporter,
) -> Result<()> {
    let target = Target::find(model, question)?;
    let body = target.api.body(&model.name, effort, &Turn::all(messages)).to_string();
    let (client, body) = (client()?, tokio_util::bytes::Bytes::from(body));
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(400)).with_max_times(RETRIES);
    let mut pauses = backoff.with_jitter().build();
    loop {
        let request = target.request(client).body(body.clone());
        let (report, may_pass, retry_after) = match attempt::run(request, target.api, reporter).await {
            Ok(()) => return Ok(()),
            Err(Failure::Ours(error)) => return Err(error),
            Err(Failure::Provider { report, may_pass, retry_after }) => (report, may_pass, retry_after),
        };
        let report = without_keys(&report, target.key.as_deref());
        match pauses.next().filter(|_| may_pass).map(|pause| retry_after.unwrap_or(pause)) {
            None => return Err(Error::model(&report)),
            Some(pause) if pause > LONGEST_PAUSE => {
                let seconds = pause.as_secs();
                return Err(Error::model(&format!("{report} (the provider asks for a pause of {seconds} s)")));
            }
            Some(pause) => {
                reporter.retry(&report);
                tokio::time::sleep(pause).await;
            }
        }
    }
}

/// Shared, so that a long-lived service keeps its connections.
fn client() -> Result<&'static reqwest::Client> {
    static CLIENT: OnceLock<Result<reqwest::Client>> = OnceLock::new();
    let build = || new_client().map_err(|error| Error::unavailable(format!("HTTP is not available: {error}.")));
    CLIENT.get_or_init(build).as_ref().map_err(Clone::clone)
}

fn new_client() -> std::result::Result<reqwest::Client, Box<dyn std::error::Error>> {
    // Named here and not installed for the process, which belongs to the library's caller.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but its successor is a long C build")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls.with_platform_verifier()?.with_no_client_auth())
        // A redirect would take the key and the conversation to an address that nobody named.
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("btw/", env!("CARGO_PKG_VERSION")));
    Ok(client.build()?)
}
