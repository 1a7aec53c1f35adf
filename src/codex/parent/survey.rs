//! Gathers all that a child's plan depends on: the record, the owner and the server's view.

use std::io;
use std::path::PathBuf;

use semver::Version;

use super::launch::{self, Launch, ProfileFile, ServerRole, Stated};
use super::owner::Ownership;
use super::record::{may_be_stale, settled_record};
use super::server_view::ServerView;
use crate::codex::connection::{Client, Reach, list_folder};
use crate::codex::protocol::{ConfigLayer, Hook, LayerName, ThreadInfo};
use crate::codex::rollout::{Depth, Recorded};
use crate::side::{ChildSpec, ErrorCode, Result};

#[derive(Debug, Clone)]
pub struct Parent {
    pub thread: ThreadInfo,
    pub reach: Reach,
    pub server_version: Version,
    pub recorded: Recorded,
    /// Whether it may have been given other rights than those that are recorded.
    pub may_be_stale: bool,
    pub launch: Launch,
    /// Whether the config files are still as they were when it loaded them.
    pub config_is_as_loaded: bool,
    /// The hooks that a fork in its folder would load from files.
    pub hooks: Vec<Hook>,
    /// Its own hooks, if it is loaded in a Codex that tells.
    pub live_hooks: Option<Vec<Hook>>,
    /// The features in which a loaded parent differs from the server's config. No rollout records these.
    pub own_features: Vec<(String, bool)>,
    /// A folder of command rules, if there is one.
    pub rules: Option<PathBuf>,
    /// The environment variables that the server has and its owner lacks.
    pub foreign_variables: Vec<String>,
    pub profile_files: Vec<PathBuf>,
}

impl Parent {
    pub async fn survey(client: &Client, thread: ThreadInfo, spec: &ChildSpec, depth: Depth) -> Result<Self> {
        match Self::gather(client, thread.clone(), spec, depth).await {
            // The server has let go of it since it was read, so nothing that being loaded would prove counts.
            Err(error) if error.code == ErrorCode::NoThread && thread.is_loaded() => {
                Self::gather(client, thread.unloaded(), spec, depth).await
            }
            surveyed => surveyed,
        }
    }

    async fn gather(client: &Client, thread: ThreadInfo, spec: &ChildSpec, depth: Depth) -> Result<Self> {
        // Nearly every thread is still in the folder that Codex has it in, so all can be asked at once.
        let (record, ownership, view) = tokio::join!(
            settled_record(client, &thread, depth),
            Ownership::of(client, &thread.id),
            ServerView::of(client, &thread, &thread.cwd),
        );
        let recorded = record?;
        let view = match &recorded.settings {
            Some(settings) if settings.cwd != thread.cwd => ServerView::of(client, &thread, &settings.cwd).await?,
            _ => view?,
        };

        let provider = provider(&thread, &recorded);
        let owner = ownership.owner();
        let stated = Stated::of(&thread, owner.map(|owner| (&owner.command_line, owner.process.started)), spec)?;
        let profiles = ProfileFile::read_possible(client, stated.profile.as_ref()).await?;
        let role = match client.reach {
            _ if thread.is_loaded() => ServerRole::HoldsParent,
            Reach::Own if spec.names_options() => ServerRole::CallersOwn,
            _ => ServerRole::Stranger,
        };
        let launch = Launch::resolve(stated, &profiles, &view.layers, provider, role)?;
        let mut foreign_variables = Vec::new();
        if let Some((owner, server)) = owner.zip(client.env.as_ref()) {
            launch::check_environment(provider, &owner.process, server)?;
            // Codex matches these names in any letter case.
            let is_foreign = |name: &&str| !owner.process.env.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
            foreign_variables
                .extend(server.iter().filter_map(|(name, _)| name.to_str()).filter(is_foreign).map(String::from));
        }

        let config_files: Vec<_> = view.layers.iter().filter_map(config_file).collect();
        let is_older = |file: &PathBuf| file.metadata().and_then(|file| file.modified()).ok() <= ownership.taken;
        Ok(Self {
            reach: client.reach,
            server_version: client.version.clone(),
            may_be_stale: may_be_stale(client, &thread, &recorded, &ownership).await,
            config_is_as_loaded: ownership.taken.is_some() && config_files.iter().all(is_older),
            rules: rules_folder(client, &config_files).await,
            hooks: view.hooks,
            live_hooks: view.live_hooks,
            own_features: view.own_features,
            profile_files: profiles.into_iter().map(|profile| profile.path).collect(),
            thread,
            recorded,
            launch,
            foreign_variables,
        })
    }

    /// The same parent, with the part of its record that a glance skips. Codex is asked again only if it has to be.
    pub async fn with_whole_record(&self, client: &Client, spec: &ChildSpec) -> Result<Self> {
        let whole = Self { recorded: settled_record(client, &self.thread, Depth::Whole).await?, ..self.clone() };
        let basis = |parent: &Self| {
            let cwd = parent.recorded.settings.as_ref().map(|settings| settings.cwd.clone());
            (cwd, parent.provider().to_owned(), parent.recorded.settings_written)
        };
        match basis(&whole) == basis(self) {
            true => Ok(whole),
            false => Self::survey(client, self.thread.clone(), spec, Depth::Whole).await,
        }
    }

    pub fn provider(&self) -> &str {
        provider(&self.thread, &self.recorded)
    }
}

fn provider<'a>(thread: &'a ThreadInfo, recorded: &'a Recorded) -> &'a str {
    let newest = recorded.settings.as_ref().and_then(|settings| settings.model_provider_id.as_deref());
    newest.unwrap_or(&thread.model_provider)
}

fn config_file(layer: &ConfigLayer) -> Option<PathBuf> {
    match &layer.name {
        LayerName::System { file } | LayerName::User { file } => Some(file.clone()),
        LayerName::Project { dot_codex_folder } => Some(dot_codex_folder.join("config.toml")),
        LayerName::SessionFlags | LayerName::Other => None,
    }
}

/// Codex loads rules from a folder beside each config file.
async fn rules_folder(client: &Client, config_files: &[PathBuf]) -> Option<PathBuf> {
    for folder in config_files.iter().map(|file| file.with_file_name("rules")) {
        match list_folder(client, &folder).await {
            Ok(files) if files.is_empty() => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Ok(_) | Err(_) => return Some(folder),
        }
    }
    None
}
