//! A stock OpenClaw Gateway with its official Codex plugin, on the scripted model.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::install::{self, npm_install, once, repository};
use crate::rpc::{Heard, Rpc};
use crate::{OLD, World, processes};

pub const VERSION: &str = "2026.9.5";
pub const SESSION: &str = "agent:main:main";
const TOKEN: &str = "made-up-token";

/// The folder of a Node that OpenClaw runs on: the one that `.ci/run` installs, else the one on PATH.
fn node_folder() -> PathBuf {
    let installed = repository().join("target/tools/node/bin/node");
    let mut node = std::process::Command::new(if installed.exists() { installed } else { "node".into() });
    let found = install::run(node.args(["-p", "parseInt(process.versions.node) >= 24 && process.execPath"]));
    assert_ne!(found.trim(), "false", "OpenClaw needs Node 24. Put it on PATH, or run .ci/run once.");
    Path::new(found.trim()).parent().unwrap().into()
}

/// OpenClaw records absolute paths as it installs a plugin, so its home cannot move. It is reset instead.
fn installed() -> PathBuf {
    once(&format!("openclaw-{VERSION}"), |folder| {
        let path = format!("{}:{}", node_folder().display(), std::env::var("PATH").unwrap());
        install::run(npm_install(folder).env("PATH", &path).arg(format!("openclaw@{VERSION}")));
        // This step keeps the user's environment, for npm's sake. Only OpenClaw's own installer gives the Codex
        // plugin its state store.
        let mut openclaw = std::process::Command::new(folder.join("node_modules/.bin/openclaw"));
        openclaw.env("PATH", &path).env("OPENCLAW_HOME", folder.join("home"));
        install::run(openclaw.args(["plugins", "install", &format!("@openclaw/codex@{VERSION}")]));
        copy_state(&folder.join("home/.openclaw"), &folder.join("pristine"));
    })
}

/// Makes `to` hold what `from` does, installed packages aside.
fn copy_state(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let entries =
        |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("npm"));
    install::run(std::process::Command::new("rm").arg("-rf").args(entries(to)));
    install::run(std::process::Command::new("cp").arg("-Rp").args(entries(from)).arg(to));
}

/// OpenClaw's home, for one user at a time.
pub struct OpenClaw {
    pub world: World,
    folder: PathBuf,
    path: String,
    port: u16,
    _lock: File,
}

impl OpenClaw {
    /// A fresh default set-up, with the folder of `btw` on its PATH.
    pub async fn new(btw: &str) -> Self {
        let folder = installed();
        let lock = File::create(folder.join(".in-use")).unwrap();
        lock.lock().unwrap();
        copy_state(&folder.join("pristine"), &folder.join("home/.openclaw"));
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let path = format!("{}:{}:/usr/bin:/bin", Path::new(btw).parent().unwrap().display(), node_folder().display());
        let openclaw = Self { world: World::new(OLD).await, folder, path, port, _lock: lock };

        let url = &openclaw.world.model.url;
        let no_catalog = json!({ "config": { "sessionCatalog": { "enabled": false } } });
        let models = json!([{ "id": "utility", "name": "utility" }, { "id": "direct", "name": "direct" }]);
        openclaw.configure(json!({
            "gateway": { "mode": "local", "port": port, "bind": "loopback", "auth": { "mode": "token", "token": TOKEN } },
            "update": { "checkOnStart": false },
            "discovery": { "mdns": { "mode": "off" } },
            "logging": { "file": openclaw.world.path("openclaw.log") },
            "tools": { "profile": "full" },
            "agents": { "defaults": { "model": "openai/gpt-6-astra", "utilityModel": "scripted/utility", "heartbeat": { "every": "0m" } } },
            "models": {
                "catalogRefresh": { "enabled": false },
                "providers": {
                    "openai": { "agentRuntime": { "id": "codex" } },
                    "scripted": { "baseUrl": url, "apiKey": "made-up", "api": "openai-responses", "models": models },
                },
            },
            "plugins": { "entries": { "codex": no_catalog, "anthropic": no_catalog } },
        }));
        let codex_home = openclaw.state().join("agents/main/agent/codex-home");
        fs::create_dir_all(&codex_home).unwrap();
        let codex = format!(
            "openai_base_url = \"{url}\"\nchatgpt_base_url = \"{url}/\"\nanalytics.enabled = false\n\
             features.plugins = false\nfeatures.enable_request_compression = false\n"
        );
        fs::write(codex_home.join("config.toml"), codex).unwrap();
        openclaw
    }

    pub fn state(&self) -> PathBuf {
        self.folder.join("home/.openclaw")
    }

    /// Merges `patch` into the config file. A null removes a key.
    pub fn configure(&self, patch: Value) {
        fn merge(target: &mut Value, patch: Value) {
            let Value::Object(fields) = patch else { return *target = patch };
            fields.into_iter().for_each(|(key, value)| merge(&mut target[key], value));
            target.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        }
        let path = self.state().join("openclaw.json");
        let mut config = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        merge(&mut config, patch);
        fs::write(path, format!("{config:#}")).unwrap();
    }

    pub fn program(&self) -> PathBuf {
        self.folder.join("node_modules/.bin/openclaw")
    }

    /// What the `openclaw` program needs beyond the world's environment.
    pub fn env(&self) -> [(&'static str, String); 6] {
        [
            ("NO_COLOR", "1".into()),
            ("HOME", self.folder.join("home").display().to_string()),
            ("PATH", self.path.clone()),
            ("OPENAI_API_KEY", "sk-made-up".into()),
            ("OPENCLAW_NO_AUTO_UPDATE", "1".into()),
            ("DO_NOT_TRACK", "1".into()),
        ]
    }

    pub fn command(&self) -> Command {
        let mut command = self.world.command(self.program());
        command.envs(self.env()).env_remove("CODEX_HOME").env_remove("BTW_CODEX");
        command
    }

    /// Runs the install command that the manual gives.
    pub async fn install_plugin(&self) {
        let manual = fs::read_to_string(repository().join("docs/openclaw.md")).unwrap();
        let arguments = manual.lines().find_map(|line| line.strip_prefix("openclaw plugins install")).unwrap();
        let mut install = self.command();
        install.args(["plugins", "install"]).args(arguments.split_whitespace()).current_dir(repository());
        install::run(install.as_std_mut());
    }

    /// What the Gateways started so far have printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.world.path("gateway.log")).unwrap_or_default()
    }

    pub async fn start(&self) -> Gateway {
        let log = File::options().create(true).append(true).open(self.world.path("gateway.log")).unwrap();
        let mut command = self.command();
        let mut process =
            command.args(["gateway", "run"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let started = Instant::now();
        loop {
            assert!(process.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 240, "{}", self.log());
            if let Some(client) = self.connect(&["operator.read", "operator.write", "operator.admin"]).await {
                return Gateway { process, client };
            }
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    }

    pub async fn connect(&self, scopes: &[&str]) -> Option<Client> {
        let url = format!("ws://127.0.0.1:{}", self.port);
        let client =
            Client(Rpc::websocket(tokio_tungstenite::connect_async_with_config(url, None, true).await.ok()?.0));
        client.0.take("the challenge", |message| message["event"] == "connect.challenge").await;
        let hello = json!({
            "minProtocol": 4, "maxProtocol": 4, "role": "operator", "scopes": scopes, "auth": { "token": TOKEN },
            "client": { "id": "gateway-client", "version": "0", "platform": "linux", "mode": "backend" },
        });
        (client.try_call("connect", hello).await["ok"] == true).then_some(client)
    }
}

impl Drop for OpenClaw {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "The end of the Gateway's log:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(3_000))..]
            );
        }
    }
}

/// Dropping it kills the Gateway and all that it started.
pub struct Gateway {
    process: Child,
    pub client: Client,
}

impl Gateway {
    pub fn pid(&self) -> u32 {
        self.process.id().unwrap()
    }

    pub async fn stop(mut self) {
        processes::signal(self.pid(), "TERM");
        self.process.wait().await.unwrap();
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let descendants = self.process.id().map(processes::below).unwrap_or_default();
        descendants.iter().for_each(|process| processes::signal(process.pid, "KILL"));
    }
}

pub struct Client(pub Rpc);

impl Client {
    async fn try_call(&self, method: &str, params: Value) -> Value {
        let id = self.0.next_id();
        self.0.send(json!({ "type": "req", "id": id, "method": method, "params": params }));
        self.0.take(method, |message| message["id"] == id).await.message
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        let mut reply = self.try_call(method, params).await;
        assert_eq!(reply["ok"], true, "{method}: {reply}");
        reply["payload"].take()
    }

    /// Sends a chat message, and returns its run's id. `more` adds to the params.
    pub async fn send(&self, message: &str, more: Value) -> String {
        let run = format!("{}-{}", crate::model::clock(), self.0.next_id());
        let mut params = json!({ "sessionKey": SESSION, "message": message, "idempotencyKey": run });
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.call("chat.send", params).await;
        run
    }

    pub async fn event(&self, run: &str, name: &str) -> Heard {
        self.0.take(name, |message| message["event"] == name && message["payload"]["runId"] == run).await
    }

    /// Waits for a run to end.
    pub async fn finish(&self, run: &str) -> Value {
        let is_end = |message: &Value| {
            let is_last = ["final", "error", "aborted"].iter().any(|state| message["payload"]["state"] == *state);
            message["event"] == "chat" && message["payload"]["runId"] == run && is_last
        };
        self.0.take("the end of the run", is_end).await.message["payload"].take()
    }

    /// A message and its whole run.
    pub async fn turn(&self, message: &str) -> Value {
        self.finish(&self.send(message, json!({})).await).await
    }

    /// Sends a side question, and returns the payload of its result.
    pub async fn ask(&self, message: &str, more: Value) -> Value {
        let run = self.send(message, more).await;
        let mut result = self.event(&run, "chat.side_result").await;
        self.finish(&run).await;
        result.message["payload"].take()
    }
}
