//! The options that the parent's Codex was started with, as far as its owner, the caller and the files tell.

mod endpoint;
mod profile;
mod stated;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use self::endpoint::Endpoint;
pub use self::endpoint::check_environment;
pub use self::profile::ProfileFile;
pub use self::stated::Stated;
use crate::codex::protocol::{ConfigLayer, ConfigTable, LayerName, Tool, merge_layers};
use crate::side::{Error, Result};

/// What btw starts its own Codex with, which changes nothing for a thread.
const OUR_SERVER_FLAGS: [&str; 2] = ["thread_unload_delay_secs", "cli_auth_credentials_store"];
const ENVIRONMENT: &str = "shell_environment_policy";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Launch {
    pub stated: Stated,
    /// Its profile, if that is stated or only one fits.
    pub profile: Option<String>,
    /// Whether `overrides` are all that the parent has beyond the config files.
    pub is_known: bool,
    /// What a fork has to pass: the profile's table, and the options on top.
    pub overrides: ConfigTable,
    /// What the server loads by itself in the parent's folder.
    pub server_config: ConfigTable,
    /// The tools on which the profiles that may have applied disagree.
    pub disputed: Vec<Tool>,
}

/// What the server that would answer has to do with the parent, which says whether its own flags can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum ServerRole {
    HoldsParent,
    /// The caller who vouches for the parent's options has also set up this server.
    CallersOwn,
    Stranger,
}

/// One way in which the parent may have been configured.
struct Candidate<'a> {
    profile: Option<&'a ProfileFile>,
    overrides: ConfigTable,
    config: ConfigTable,
}

impl Launch {
    /// `profiles` are those that may have applied.
    pub fn resolve(
        stated: Stated,
        profiles: &[ProfileFile],
        layers: &[ConfigLayer],
        provider: &str,
        server: ServerRole,
    ) -> Result<Self> {
        let server_config = merge_layers(layers, |_| true);
        let mut server_flags = merge_layers(layers, |layer| *layer == LayerName::SessionFlags);
        OUR_SERVER_FLAGS.iter().for_each(|key| drop(server_flags.remove(key)));
        let project = merge_layers(layers, |layer| matches!(layer, LayerName::Project { .. }));
        let files = merge_layers(layers, |layer| match layer {
            LayerName::SessionFlags => server == ServerRole::HoldsParent,
            LayerName::User { .. } => stated.ignores.as_deref() != Some("--ignore-user-config"),
            _ => true,
        });

        let candidate = |profile: Option<_>| {
            let from_profile = profile.map(|profile: &ProfileFile| profile.settings_below(&project));
            let overrides = from_profile.unwrap_or_default().under(&stated.overrides);
            Candidate { profile, config: files.under(&overrides), overrides }
        };
        let may_have_none = stated.profile_name().is_none().then(|| candidate(None));
        let mut candidates: Vec<_> =
            may_have_none.into_iter().chain(profiles.iter().map(Some).map(candidate)).collect();
        keep_those_that_fit(&mut candidates, provider);

        let endpoint = Endpoint::shared_by(candidates.iter().map(|one| (one.label(), &one.config)), provider)?;
        let (mut overrides, disputed) = match candidates.as_slice() {
            [only] => (only.overrides.clone(), Vec::new()),
            several => common_ground(several, &files, &stated.overrides, provider),
        };
        for profile in candidates.iter().filter_map(|candidate| candidate.profile) {
            profile.add_hooks(&files, &mut overrides);
        }
        if Endpoint::of(&server_config.under(&overrides), provider) != endpoint {
            let cause = "the Codex that would answer has another address or login for the model than the thread has";
            let remedy = match stated.ignores {
                Some(_) => "Move that provider's settings out of config.toml, which the thread ignores.",
                None => "Use --connect stdio.",
            };
            return Err(Error::unsafe_fork(cause, remedy));
        }
        let is_known = stated.is_whole && (server != ServerRole::Stranger || server_flags.dotted().is_empty());
        let profile =
            candidates.first().filter(|_| candidates.len() == 1).and_then(|only| Some(only.profile?.name.clone()));
        Ok(Self { stated, profile, is_known, overrides, server_config, disputed })
    }

    /// What a fork that passes `overrides` loads.
    pub fn config(&self) -> ConfigTable {
        self.server_config.under(&self.overrides)
    }
}

impl Candidate<'_> {
    fn label(&self) -> String {
        self.profile.map_or("--no-profile".into(), |profile| format!("--profile {}", profile.name))
    }
}

/// The provider's name is recorded, which rules out a config that lacks it and a profile that chooses another.
fn keep_those_that_fit(candidates: &mut Vec<Candidate>, provider: &str) {
    let defines_it = |candidate: &Candidate| !candidate.config.get("model_providers")[provider].is_null();
    let chooses_no_other =
        |candidate: &Candidate| candidate.overrides.get("model_provider").as_str().is_none_or(|name| name == provider);
    for fits in [&defines_it as &dyn Fn(&Candidate) -> bool, &chooses_no_other] {
        if candidates.iter().any(fits) {
            candidates.retain(fits);
        }
    }
}

/// The overrides that every one of `candidates` allows, and the tools for which there are none.
fn common_ground(
    candidates: &[Candidate],
    files: &ConfigTable,
    stated: &ConfigTable,
    provider: &str,
) -> (ConfigTable, Vec<Tool>) {
    let (base, mut overrides) = (files.under(stated), stated.clone());
    let mut disputed = Tool::allowed_by(&base);
    disputed.retain(|tool| candidates.iter().any(|candidate| !tool.is_alike_in(&base, &candidate.config)));

    let mut policies = candidates.iter().map(|candidate| candidate.config.get(ENVIRONMENT));
    match policies.try_fold(base.get(ENVIRONMENT).clone(), narrower_environment) {
        Some(policy) if policy != *base.get(ENVIRONMENT) => overrides.set(ENVIRONMENT, policy),
        Some(_) => {}
        None => disputed.push(Tool::Shell),
    }
    // They all have the same endpoint, but the files alone may not.
    if let Some(first) = candidates.first() {
        Endpoint::copy(&first.overrides, &mut overrides, provider);
    }
    (overrides, disputed)
}

/// A policy under which a command sees only what it would under both, if there is a plain one.
fn narrower_environment(mut ours: Value, other: &Value) -> Option<Value> {
    let rank = |inherit: &Value| ["none", "core"].iter().position(|narrow| inherit == narrow).unwrap_or(usize::MAX);
    for (key, theirs) in other.as_object().into_iter().flatten() {
        let own = ours.get(key).cloned().unwrap_or_default();
        ours[key] = match key.as_str() {
            _ if own == *theirs => continue,
            "exclude" => json!([own.as_array(), theirs.as_array()].into_iter().flatten().flatten().collect::<Vec<_>>()),
            "inherit" if rank(&own) <= rank(theirs) => continue,
            "inherit" => theirs.clone(),
            "ignore_default_excludes" => false.into(),
            "include_only" if own.is_null() => theirs.clone(),
            "set" if own.as_object().into_iter().flatten().all(|(name, value)| theirs[name] == *value) => continue,
            _ => return None,
        };
    }
    Some(ours)
}
