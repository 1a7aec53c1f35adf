//! The params and results that exist only for the API, and the schema of all of it.

use std::path::PathBuf;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{ChildSpec, Command, Event, Exchange, History, Kept, Login, Profile, Question, Thread};

/// Names a question of this caller.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct CancelParams {
    pub run_id: String,
}

/// The answer to a `chat.side_request`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct RespondParams {
    pub run_id: String,
    pub request_id: u64,
    /// `true` grants an approval and `false` declines any request. An object goes to Codex as it is.
    pub result: Value,
}

/// The reply to a call about something that may have ended meanwhile.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Found {
    /// Whether it was still open.
    pub found: bool,
}

/// Params or a result with nothing to tell.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Empty {}

/// How the server is doing.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Status {
    /// btw's version.
    pub version: &'static str,
    /// Its living async tasks. At rest this does not grow.
    pub tasks: usize,
}

/// A side chat to keep.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct KeepParams {
    /// The parent.
    pub thread_id: String,
    /// The exchanges, oldest first.
    pub history: Vec<Exchange>,
    /// As in `side.ask`.
    pub config: Option<Map<String, Value>>,
    /// As in `side.ask`.
    pub profile: Option<Profile>,
}

/// A chat message that may be a command.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ParseParams {
    pub text: String,
    /// The name that `/btw@Name` must have.
    pub bot_name: Option<String>,
}

/// Which page of a thread to read.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct HistoryParams {
    pub thread_id: String,
    /// The `nextCursor` of a page, for the messages before it.
    pub cursor: Option<String>,
    /// 100 if missing, which is also the most that Codex gives.
    pub limit: Option<u32>,
}

/// A thread to follow.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct WatchParams {
    pub thread_id: String,
}

/// Which threads to list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ThreadsParams {
    /// Only those of this folder's repository and its worktrees.
    pub cwd: Option<PathBuf>,
    /// 100 if missing.
    pub limit: Option<u32>,
}

/// Live ones first, then the most recently active, each followed by its sub-agents.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Threads {
    pub threads: Vec<Thread>,
}

/// The API's JSON Schema, generated from its types.
pub fn schema() -> Value {
    struct Generators(SchemaGenerator, SchemaGenerator);
    impl Generators {
        fn method<Params: JsonSchema, Output: JsonSchema>(&mut self, output: &str) -> Value {
            json!({ "params": self.0.subschema_for::<Params>(), output: self.1.subschema_for::<Output>() })
        }
    }

    let settings = SchemaSettings::draft2020_12;
    let mut types = Generators(settings().into_generator(), settings().for_serialize().into_generator());
    let methods = json!({
        "side.ask": types.method::<Question, Event>("notification"),
        "side.cancel": types.method::<CancelParams, Found>("result"),
        "side.respond": types.method::<RespondParams, Found>("result"),
        "side.prepare": types.method::<ChildSpec, Empty>("result"),
        "side.keep": types.method::<KeepParams, Kept>("result"),
        "side.parse": types.method::<ParseParams, Command>("result"),
        "chat.history": types.method::<HistoryParams, History>("result"),
        "chat.threads": types.method::<ThreadsParams, Threads>("result"),
        "chat.watch": types.method::<WatchParams, Empty>("notification"),
        "account.login": types.method::<Login, Empty>("result"),
        "server.status": types.method::<Empty, Status>("result"),
    });
    let mut definitions = types.0.take_definitions(true);
    definitions.extend(types.1.take_definitions(true));
    json!({ "$schema": settings().meta_schema, "title": "The btw API", "methods": methods, "$defs": definitions })
}
