//! Which Codex to use and how to reach it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fmt};

const DEFAULT_PROGRAM: &str = "codex";

/// How to reach the Codex app-server.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Connect {
    /// Codex's shared daemon if it answers, because live threads are loaded there, else as [`Connect::Stdio`].
    #[default]
    Auto,
    /// A private `codex app-server` that btw starts and stops.
    Stdio,
    /// A server on this Unix socket.
    Unix(PathBuf),
    /// A server at this `ws://` address.
    WebSocket(String),
}

impl FromStr for Connect {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once("://") {
            None if text == "auto" => Ok(Self::Auto),
            None if text == "stdio" => Ok(Self::Stdio),
            Some(("unix", path)) if !path.is_empty() => Ok(Self::Unix(path.into())),
            Some(("ws", address)) if !address.is_empty() => Ok(Self::WebSocket(text.into())),
            _ => Err("expected auto, stdio, unix://PATH or ws://HOST:PORT"),
        }
    }
}

/// Which Codex to use. The default follows `BTW_CODEX`, `BTW_CODEX_TOKEN` and `CODEX_HOME`.
#[derive(Clone)]
pub struct CodexOptions {
    /// How to reach it.
    pub connect: Connect,
    /// The program to start, if one is started. The default, a bare `codex`, gives way to a Codex that is running.
    pub program: PathBuf,
    /// The whole environment of that program. `CODEX_HOME` and `HOME` in it also locate the daemon.
    pub env: Vec<(OsString, OsString)>,
    /// The bearer token for a `ws://` server.
    pub token: Option<String>,
}

impl Default for CodexOptions {
    fn default() -> Self {
        Self {
            connect: Connect::Auto,
            program: env::var_os("BTW_CODEX").filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PROGRAM.into()).into(),
            env: env::vars_os().collect(),
            token: env::var("BTW_CODEX_TOKEN").ok(),
        }
    }
}

impl CodexOptions {
    /// Whether the user chose the program.
    pub(crate) fn names_program(&self) -> bool {
        self.program != Path::new(DEFAULT_PROGRAM)
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.path_variable("CODEX_HOME").or_else(|| Some(self.path_variable("HOME")?.join(".codex")))
    }

    pub(crate) fn path_variable(&self, name: &str) -> Option<PathBuf> {
        self.env.iter().rfind(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into())
    }

    pub(super) fn daemon_socket(&self) -> Option<PathBuf> {
        Some(self.home()?.join("app-server-control/app-server-control.sock"))
    }
}

/// Leaves out the token and the environment, which holds keys.
impl fmt::Debug for CodexOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("CodexOptions");
        fields.field("connect", &self.connect).field("program", &self.program).finish_non_exhaustive()
    }
}
