//! How OpenClaw starts an agent's Codex: the program, its options and its environment. btw starts another like it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;

use super::situation::non_blank;
use crate::codex::split_option;
use crate::{Btw, CodexOptions, Connect, Error, Options, Result};

/// OpenClaw keeps these from its own Codex too, in any letter case, and all that start with `DYLD_`.
const LOADER_VARIABLES: [&str; 4] = ["NODE_PATH", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD"];
const LOGIN_VARIABLES: [&str; 3] = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];

/// What decides which Codex a `btw serve` of the plugin's starts. It is read from JSON.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Launch {
    /// The Codex that came with OpenClaw's Codex plugin.
    installed: PathBuf,
    agent_dir: PathBuf,
    has_native_tools: bool,
    // The rest is as in the Codex plugin's `appServer`.
    command: Option<String>,
    args: Option<Args>,
    #[serde(default)]
    clear_env: Vec<String>,
    home_scope: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Args {
    List(Vec<String>),
    Line(String),
}

impl FromStr for Launch {
    type Err = serde_json::Error;

    fn from_str(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }
}

impl Launch {
    /// A [`Btw`] with such a Codex. The environment in `options` is the Gateway's.
    pub fn btw(&self, options: Options) -> Result<Btw> {
        let server_args = self.server_args(&options.codex)?;
        Ok(Btw::with_server_args(Options { codex: self.codex(&options.codex), ..options }, server_args))
    }

    pub(super) fn codex(&self, gateway: &CodexOptions) -> CodexOptions {
        let commands = [self.command.clone(), variable(gateway, "OPENCLAW_CODEX_APP_SERVER_BIN")];
        let program = commands.iter().flatten().find_map(|command| non_blank(command)).map(PathBuf::from);
        let mut env = gateway.env.clone();
        env.retain(|(name, _)| !self.withholds(&name.to_string_lossy()));
        let mut set = |name: &str, value: Option<OsString>| {
            env.retain(|(other, _)| other != name);
            env.extend(value.map(|value| (name.into(), value)));
        };
        let home = if self.has_users_home() { gateway.home() } else { Some(self.agent_dir.join("codex-home")) };
        set("CODEX_HOME", home.map(OsString::from));
        if !self.has_native_tools {
            // No override takes `apply_patch` away. A Codex without an environment has no tool that touches this machine.
            set("CODEX_EXEC_SERVER_URL", Some("none".into()));
            // It would report this as one more writable folder than the parent has.
            set("TMPDIR", None);
        }
        CodexOptions { connect: Connect::Stdio, program: program.unwrap_or(self.installed.clone()), env, token: None }
    }

    fn has_users_home(&self) -> bool {
        self.home_scope.as_deref() == Some("user")
    }

    fn withholds(&self, variable: &str) -> bool {
        let capitals = variable.to_ascii_uppercase();
        let is_for_loader = LOADER_VARIABLES.contains(&capitals.as_str()) || capitals.starts_with("DYLD_");
        let is_other_login = LOGIN_VARIABLES.contains(&variable) && !self.has_users_home();
        is_for_loader || is_other_login || self.clear_env.iter().any(|cleared| cleared.trim() == variable)
    }

    /// The options among `args` that configure Codex. Fails on any other argument, which btw cannot pass on.
    pub(super) fn server_args(&self, gateway: &CodexOptions) -> Result<Vec<String>> {
        let args = self.args.clone().or(variable(gateway, "OPENCLAW_CODEX_APP_SERVER_ARGS").map(Args::Line));
        let words = match args {
            None => Vec::new(),
            Some(Args::List(words)) => words,
            Some(Args::Line(line)) if line.contains(['"', '\'', '\\']) => {
                return Err(Error::invalid_input("appServer.args has quotes; make it a list"));
            }
            Some(Args::Line(line)) => line.split_whitespace().map(String::from).collect(),
        };
        let mut words = words.iter().filter_map(|word| non_blank(word));
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            if word == "app-server" {
                continue;
            }
            let option =
                split_option(word).and_then(|(name, attached)| Some((name, attached.or_else(|| words.next())?)));
            match option {
                Some(("--listen", "stdio://")) => {}
                Some((name @ ("-c" | "--config" | "--enable" | "--disable"), value)) => {
                    kept.extend([name, value].map(String::from));
                }
                _ => return Err(Error::invalid_input("appServer.args has more than -c, --enable and --disable")),
            }
        }
        Ok(kept)
    }
}

fn variable(gateway: &CodexOptions, name: &str) -> Option<String> {
    Some(gateway.path_variable(name)?.display().to_string())
}
