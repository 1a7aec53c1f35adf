//! A user's machine in a folder: a home, a workspace, a Codex version and the scripted model.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use crate::{Model, install, processes};

/// A real MCP server with the tools `ping`, `note` and `form`. `note` makes the file `noted` and needs no approval.
/// `form` asks the user to fill in a form.
const MCP_SERVER: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\),.*/\1/p')
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"lab","version":"1"}}' ;;
    *'"tools/list"'*) reply '{"tools":[{"name":"ping","inputSchema":{"type":"object"}},{"name":"note","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false,"destructiveHint":false,"openWorldHint":false}},{"name":"form","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
    *'"name":"ping"'*) reply '{"content":[{"type":"text","text":"pong"}]}' ;;
    *'"name":"note"'*) touch "$HOME/noted"; reply '{"content":[{"type":"text","text":"noted"}]}' ;;
    *'"name":"form"'*)
      echo '{"jsonrpc":"2.0","id":"f","method":"elicitation/create","params":{"message":"Name?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}}'
      read -r answer
      case $answer in *decline*) verdict=declined ;; *) verdict=filled ;; esac
      reply "{\"content\":[{\"type\":\"text\",\"text\":\"form $verdict\"}]}" ;;
    *) [ -z "$id" ] || reply '{}' ;;
  esac
done"#;

pub struct World {
    pub version: &'static str,
    pub model: Model,
    /// Whether Codex chooses the model. Its own choice calls tools from a script, and declares them in the history.
    pub has_default_model: bool,
    root: TempDir,
}

impl World {
    pub async fn new(version: &'static str) -> Self {
        Self::named(version, "btw-").await
    }

    /// One whose folder's name starts with `prefix`.
    pub async fn named(version: &'static str, prefix: &str) -> Self {
        // Not in /tmp: Codex makes no helper programs there, and its sandbox may write there.
        let root = tempfile::Builder::new().prefix(prefix).tempdir_in("/var/tmp").unwrap();
        let world = Self { version, model: Model::start().await, has_default_model: false, root };
        fs::create_dir(world.codex_home()).unwrap();
        fs::create_dir(world.workspace()).unwrap();
        world.configure("");
        world
    }

    pub fn with_default_model(mut self) -> Self {
        self.has_default_model = true;
        self.configure("");
        self
    }

    /// Rewrites Codex's config as `toml`, plus what points it at the scripted model.
    pub fn configure(&self, toml: &str) {
        let defaults = [("model", "\"gpt-5.5\""), ("model_provider", "\"scripted\""), ("features.apps", "false")];
        let defaults = &defaults[usize::from(self.has_default_model)..];
        let is_unset = |key: &str| !toml.lines().any(|line| line.trim_start().starts_with(&format!("{key} =")));
        let defaults: Vec<_> =
            defaults.iter().filter(|(key, _)| is_unset(key)).map(|(k, v)| format!("{k} = {v}")).collect();
        let (defaults, url) = (defaults.join("\n"), &self.model.url);
        let config = format!(
            r#"{defaults}
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.enable_request_compression = false
openai_base_url = "{url}"
chatgpt_base_url = "{url}/"
{toml}

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
"#
        );
        fs::write(self.codex_home().join("config.toml"), config).unwrap();
    }

    /// The program of a small MCP server, which is `mcp-server` in this world.
    pub fn mcp_server(&self) -> PathBuf {
        self.script("mcp-server", MCP_SERVER)
    }

    /// The config that names that server `lab`.
    pub fn mcp_config(&self) -> String {
        format!("[mcp_servers.lab]\ncommand = {:?}\nrequired = true\n", self.mcp_server())
    }

    pub fn codex(&self) -> PathBuf {
        install::codex(self.version)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub fn codex_home(&self) -> PathBuf {
        self.path(".codex")
    }

    pub fn workspace(&self) -> PathBuf {
        self.path("project")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// An executable shell script.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Copied by another process: a file that we had open could be inherited by a fork, and be busy when run.
        let (source, path) = (self.write(&format!("{name}.sh"), format!("#!/bin/sh\n{body}\n")), self.path(name));
        install::run(std::process::Command::new("cp").arg(source).arg(&path));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// The whole environment of every program in this world.
    pub fn env(&self) -> Vec<(OsString, OsString)> {
        let variables = [
            ("HOME", self.path("").into()),
            ("CODEX_HOME", self.codex_home().into()),
            ("BTW_CODEX", self.codex().into()),
            ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
        ];
        variables.map(|(name, value)| (name.into(), value)).into()
    }

    /// `program`, to be run in the workspace and killed when dropped.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.env()).current_dir(self.workspace()).kill_on_drop(true);
        command.stdin(Stdio::null());
        command
    }

    /// A program named `codex`, with `args`, that locks `lock` as a sandboxed command could: open for reading only.
    /// It writes a line once it has, and ends with its input.
    pub fn impostor(&self, lock: &Path, args: &[&str]) -> Command {
        let program = self.write("impostor/README", "").with_file_name("codex");
        install::run(std::process::Command::new("cp").arg("/usr/bin/perl").arg(&program));
        let hold =
            self.write("impostor/hold", "open(my $f, '<', shift) or die; flock($f, 2); $| = 1; print \"\\n\"; <STDIN>");
        let mut command = self.command(program);
        command.arg(hold).arg(lock).args(args).stdin(Stdio::piped());
        command
    }

    /// The files in this world that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        files_holding(self.root.path(), text)
    }
}

/// Ends what is left of its programs, such as the daemon that Codex's terminal UI starts.
impl Drop for World {
    fn drop(&mut self) {
        processes::kill_those_at_home_in(&self.path(""));
    }
}

/// The files under `folder` that hold `text`.
pub fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let found = std::process::Command::new("grep").args(["-rlF", "-D", "skip", "--", text]).arg(folder).output();
    String::from_utf8(found.unwrap().stdout).unwrap().lines().map(PathBuf::from).collect()
}
