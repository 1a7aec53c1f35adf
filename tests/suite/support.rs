//! What many tests need.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use btw::{ActivityKind, Answer, Btw, CodexOptions, Connect, ErrorCode, Event, Options, Outcome, Question};
use btw_lab::{Host, PATIENCE, World};
use serde_json::json;

pub const BTW: &str = env!("CARGO_BIN_EXE_btw");
pub const BOUNDARY: &str = "<side_question_boundary>";
pub const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// Makes a test of each `async fn(World)` for each named Codex version.
macro_rules! on_codex {
    (both: $($test:ident),+ $(,)?) => {
        on_codex!(@ new NEW $($test)+);
        on_codex!(@ old OLD $($test)+);
    };
    (both_with_each_model: $($test:ident),+ $(,)?) => {
        mod named_model {
            use super::*;
            on_codex!(both: $($test),+);
        }
        mod default_model {
            $(async fn $test(world: btw_lab::World) {
                super::$test(world.with_default_model()).await;
            })+
            on_codex!(both: $($test),+);
        }
    };
    (newest: $($test:ident),+ $(,)?) => {
        on_codex!(@ newest NEW $($test)+);
    };
    (@ $module:ident $version:ident $($test:ident)+) => {
        mod $module {
            $(#[tokio::test]
            async fn $test() {
                super::$test(btw_lab::World::new(btw_lab::$version).await).await;
            })+
        }
    };
}

pub fn options(world: &World) -> Options {
    let codex = CodexOptions { connect: Connect::Auto, program: world.codex(), env: world.env(), token: None };
    Options { codex, ..Options::default() }
}

pub fn btw(world: &World) -> Btw {
    Btw::new(options(world))
}

/// A config that defines a hook for `event`, and trusts it as the user would have in `file`.
pub async fn trusted_hook(world: &World, file: &str, event: &str, script: &str) -> String {
    let program = world.script(&format!("{event}-hook"), script);
    let hook = format!("hooks.{event}=[{{ hooks = [{{ type = \"command\", command = {program:?} }}] }}]");
    let listed = Host::private_with(world, &["-c", &hook])
        .await
        .call("hooks/list", json!({ "cwds": [world.workspace()] }))
        .await;
    let listed =
        listed["data"][0]["hooks"].as_array().unwrap().iter().find(|hook| hook["source"] == "sessionFlags").unwrap();
    let key = listed["key"].as_str().unwrap().replace("/<session-flags>/config.toml", file);
    format!("{hook}\nhooks.state.{key:?}.trusted_hash = {}\n", listed["currentHash"])
}

/// A ChatGPT access token that ends in `signature`.
pub fn made_up_token(signature: &str) -> String {
    let user = json!({ "chatgpt_plan_type": "plus", "chatgpt_user_id": "user", "chatgpt_account_id": "account" });
    let claims = json!({ "exp": 4_000_000_000_u64, "email": "a@example.com", "https://api.openai.com/auth": user });
    let [head, claims] = [json!({ "alg": "none" }), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{head}.{claims}.{signature}")
}

/// All that one question said.
#[derive(Debug)]
pub struct Told {
    pub outcome: Outcome,
    pub deltas: Vec<String>,
    pub activities: Vec<(ActivityKind, String)>,
}

impl Told {
    /// The answer, which there must be.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.outcome.error, None);
        &self.outcome.text
    }

    pub fn notices(&self) -> Vec<&str> {
        let notices = self.activities.iter().filter(|(kind, _)| *kind == ActivityKind::Notice);
        notices.map(|(_, text)| text.as_str()).collect()
    }

    /// The message of the error, which must have `code`.
    #[track_caller]
    pub fn error(&self, code: ErrorCode) -> &str {
        assert_eq!(self.outcome.error.as_ref().map(|error| error.code), Some(code), "{}", self.outcome.text);
        &self.outcome.text
    }
}

pub async fn next(answer: &mut Answer) -> Option<Event> {
    tokio::time::timeout(PATIENCE, answer.next()).await.expect("the question is stuck")
}

/// Reads an answer from its start, declining requests, and checks what must hold for every question.
pub async fn hear(mut answer: Answer) -> Told {
    let (mut deltas, mut activities, mut shown) = (Vec::new(), Vec::new(), String::new());
    loop {
        match next(&mut answer).await.expect("the events ended without a result") {
            Event::Delta(delta) => {
                assert_eq!(delta.run_id, answer.run_id());
                shown.push_str(&delta.delta);
                deltas.push(delta.delta);
            }
            Event::Activity(activity) => {
                if activity.voids_text {
                    shown.clear();
                }
                activities.push((activity.kind, activity.text));
            }
            Event::Request(request) => request.decline(),
            Event::Result(outcome) => {
                assert!(next(&mut answer).await.is_none(), "an event followed the result");
                assert!(outcome.is_error || shown == outcome.text, "the deltas do not add up to the answer");
                return Told { outcome, deltas, activities };
            }
        }
    }
}

pub async fn ask(btw: &Btw, thread: &str, text: &str) -> Told {
    hear(btw.ask(Question::new(thread, text))).await
}

pub async fn first_delta(answer: &mut Answer) {
    loop {
        match next(answer).await {
            Some(Event::Delta(_)) => return,
            Some(Event::Activity(_)) => {}
            other => panic!("expected a delta, not {other:?}"),
        }
    }
}

pub async fn first_request(answer: &mut Answer) -> btw::Request {
    loop {
        match next(answer).await {
            Some(Event::Request(request)) => return request,
            Some(Event::Activity(_)) => {}
            other => panic!("expected a request, not {other:?}"),
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
