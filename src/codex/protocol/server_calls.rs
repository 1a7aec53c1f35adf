//! Calls about the server itself: its login, its config and its files.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Call, ConfigTable, Page, ThreadId};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub client_info: ClientInfo,
    pub capabilities: Capabilities,
}

#[derive(Serialize)]
pub struct ClientInfo {
    pub name: &'static str,
    pub version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub experimental_api: bool,
    pub opt_out_notification_methods: &'static [&'static str],
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub user_agent: String,
    #[serde(default)]
    pub codex_home: PathBuf,
}

impl Call for Initialize {
    const METHOD: &'static str = "initialize";
    type Reply = Initialized;
}

/// A login that a Gateway holds and hands to btw's own Codex, which keeps it in memory only.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Login {
    /// An OpenAI API key.
    ApiKey {
        /// The key.
        api_key: String,
    },
    /// ChatGPT OAuth. When the token expires, a question that forwards requests gets a `token_refresh`.
    ChatgptAuthTokens {
        /// The access token.
        access_token: String,
        /// The workspace that the token belongs to.
        chatgpt_account_id: String,
        /// Such as `plus`. Read from the token if missing.
        chatgpt_plan_type: Option<String>,
    },
}

impl Call for Login {
    const METHOD: &'static str = "account/login/start";
    type Reply = IgnoredAny;
}

#[derive(Serialize)]
pub struct ReadAccount {}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub account: Option<IgnoredAny>,
    pub requires_openai_auth: bool,
}

impl Call for ReadAccount {
    const METHOD: &'static str = "account/read";
    type Reply = Account;
}

/// The config that a thread in `cwd` would load.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadConfig<'a> {
    pub cwd: &'a Path,
    pub include_layers: bool,
}

#[derive(Deserialize)]
pub struct ConfigReply {
    /// The one that wins comes first.
    pub layers: Vec<ConfigLayer>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigLayer {
    pub name: LayerName,
    pub config: ConfigTable,
    pub disabled_reason: Option<String>,
}

/// What the layers that are in force and that count add up to.
pub fn merge_layers(layers: &[ConfigLayer], counts: impl Fn(&LayerName) -> bool) -> ConfigTable {
    let in_force = layers.iter().rev().filter(|layer| layer.disabled_reason.is_none() && counts(&layer.name));
    in_force.fold(ConfigTable::default(), |lower, layer| lower.under(&layer.config))
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LayerName {
    System {
        file: PathBuf,
    },
    User {
        file: PathBuf,
    },
    Project {
        dot_codex_folder: PathBuf,
    },
    /// What the server itself was started with.
    SessionFlags,
    #[serde(other)]
    Other,
}

impl Call for ReadConfig<'_> {
    const METHOD: &'static str = "config/read";
    type Reply = ConfigReply;
}

/// The features of a loaded thread, or else of the server's config.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListFeatures<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<&'a ThreadId>,
    pub limit: u32,
}

#[derive(PartialEq, Deserialize)]
pub struct Feature {
    pub name: String,
    pub enabled: bool,
}

impl Call for ListFeatures<'_> {
    const METHOD: &'static str = "experimentalFeature/list";
    type Reply = Page<Feature>;
}

#[derive(Serialize)]
pub struct ReadFile<'a> {
    pub path: &'a Path,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileContents {
    pub data_base64: String,
}

impl Call for ReadFile<'_> {
    const METHOD: &'static str = "fs/readFile";
    type Reply = FileContents;
}

#[derive(Serialize)]
pub struct ReadDirectory<'a> {
    pub path: &'a Path,
}

#[derive(Deserialize)]
pub struct Directory {
    pub entries: Vec<DirectoryEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryEntry {
    pub file_name: String,
}

impl Call for ReadDirectory<'_> {
    const METHOD: &'static str = "fs/readDirectory";
    type Reply = Directory;
}
