//! A profile: the file `NAME.config.toml` in Codex's home. It may hold secrets, which stay in memory.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::codex::connection::{Client, list_folder, read_file};
use crate::codex::protocol::ConfigTable;
use crate::side::{Error, Profile, Result};

const SUFFIX: &str = ".config.toml";
/// What Codex puts in the key of a hook that comes from overrides, in place of a file.
const OVERRIDES_FILE: &str = "/<session-flags>/config.toml";
/// In a file these are relative to its folder, but in overrides to the thread's.
const PATH_KEYS: [&str; 5] =
    ["model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file", "sqlite_home", "log_dir"];

pub struct ProfileFile {
    pub name: String,
    pub path: PathBuf,
    table: ConfigTable,
}

impl ProfileFile {
    /// The `stated` profile, or all that there are if nobody can say.
    pub async fn read_possible(client: &Client, stated: Option<&Profile>) -> Result<Vec<Self>> {
        let names = match stated {
            Some(Profile::None) => Vec::new(),
            Some(Profile::Named(name)) => vec![name.clone()],
            None => {
                let files =
                    list_folder(client, &client.home).await.map_err(|error| unreadable(&client.home, &error))?;
                let mut names: Vec<_> =
                    files.iter().filter_map(|file| Some(file.strip_suffix(SUFFIX)?.into())).collect();
                names.retain(|name: &String| is_name(name));
                names.sort();
                names
            }
        };
        let mut profiles = Vec::new();
        for name in names {
            if !is_name(&name) {
                return Err(Error::invalid_input("A profile's name has only letters, digits, - and _. Give it alone."));
            }
            let path = client.home.join(format!("{name}{SUFFIX}"));
            let bytes = read_file(client, &path).await.map_err(|error| unreadable(&path, &error))?;
            profiles.push(Self::parse(name, path, &bytes)?);
        }
        Ok(profiles)
    }

    pub fn parse(name: String, path: PathBuf, bytes: &[u8]) -> Result<Self> {
        // The parser's own report would quote the line, which may hold a key.
        let mut table: ConfigTable = toml::from_slice(bytes).map_err(|error| {
            let before = &bytes[..error.span().map_or(0, |span| span.start).min(bytes.len())];
            let line = before.split(|byte| *byte == b'\n').count();
            Error::unsafe_fork(format!("line {line} of {} is not UTF-8 TOML", path.display()), "Mend that file.")
        })?;
        let roles: Vec<_> = table.entries("agents").map(|(role, _)| format!("agents.{role}.config_file")).collect();
        for key in PATH_KEYS.into_iter().chain(roles.iter().map(String::as_str)) {
            if let Some(relative) = table.get(key).as_str().filter(|text| !text.starts_with('~')) {
                table.set(key, path.with_file_name("").join(relative).to_string_lossy());
            }
        }
        Ok(Self { name, path, table })
    }

    /// All but its hooks, as overrides. Those beat the `project`'s config, which a profile does not.
    pub fn settings_below(&self, project: &ConfigTable) -> ConfigTable {
        let mut settings = self.table.clone();
        settings.remove("hooks");
        settings.give_way_to(project);
        settings
    }

    /// Adds its hooks to those in `overrides`, each trusted and enabled as it is in the profile or in the `files`.
    pub fn add_hooks(&self, files: &ConfigTable, overrides: &mut ConfigTable) {
        let states = files.under(&self.table);
        for (event, groups) in self.table.entries("hooks") {
            let Some(groups) = groups.as_array() else { continue };
            let mut all = overrides.get("hooks")[event].as_array().cloned().unwrap_or_default();
            for (key, state) in states.entries("hooks.state") {
                if let Some(key) = self.key_in_overrides(key, event, all.len()) {
                    overrides.set_at(&["hooks", "state", &key], state.clone());
                }
            }
            all.extend(groups.iter().cloned());
            overrides.set_at(&["hooks", event], all);
        }
        // It can also trust or enable the hooks of other files. One that it turns off merely stays on.
        for (key, state) in self.table.entries("hooks.state").filter(|(_, state)| state["enabled"] != false) {
            overrides.set_at(&["hooks", "state", key], Value::clone(state));
        }
    }

    /// A hook's key is `FILE:EVENT:GROUP:HANDLER`. In the overrides, `shift` other groups come before the profile's.
    fn key_in_overrides(&self, key: &str, event: &str, shift: usize) -> Option<String> {
        let [handler, group, spelt, file] = key.rsplitn(4, ':').collect::<Vec<_>>().try_into().ok()?;
        let is_ours = Path::new(file).file_name() == self.path.file_name();
        let group = group.parse::<usize>().ok()?.checked_add(shift)?;
        (is_ours && spelt.replace('_', "").eq_ignore_ascii_case(event))
            .then(|| format!("{OVERRIDES_FILE}:{spelt}:{group}:{handler}"))
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_'))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    let remedy = match error.kind() {
        io::ErrorKind::NotFound => "Check the profile's name, or restore that file.",
        _ => "Make it readable.",
    };
    Error::unsafe_fork(format!("{} cannot be read ({error})", path.display()), remedy)
}
