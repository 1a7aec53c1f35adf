//! A stock OpenClaw Gateway with its official Codex plugin, on the scripted model.

mod client;
mod install;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

pub use self::client::Client;
use self::install::copy_state;
pub use self::install::{installed, node_folder, package};
use crate::install::{repository, run};
use crate::rpc::Rpc;
use crate::{OLD, World, processes, until};

pub const OLDEST: &str = "2026.9.5";
pub const NEWEST: &str = "2026.9.6";
pub const SESSION: &str = "agent:main:main";
const TOKEN: &str = "made-up-token";

fn merge(target: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else { return *target = patch };
    if !target.is_object() {
        *target = json!({});
    }
    fields.into_iter().for_each(|(key, value)| merge(&mut target[key], value));
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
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
    /// A fresh default set-up, with neither btw nor Rust on its PATH.
    pub async fn new(version: &str) -> Self {
        let folder = installed(version);
        let lock = File::create(folder.join(".in-use")).unwrap();
        lock.lock().unwrap();
        copy_state(&folder.join("pristine"), &folder.join("home/.openclaw"));
        let port = free_port();
        let path = format!("{}:/usr/bin:/bin", node_folder().display());
        let openclaw = Self { world: World::new(OLD).await, folder, path, port, _lock: lock };

        fs::create_dir(openclaw.world.path("tmp")).unwrap();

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
        openclaw.configure_codex(&openclaw.codex_home("main"), "");
        openclaw
    }

    pub fn codex_home(&self, agent: &str) -> PathBuf {
        self.state().join(format!("agents/{agent}/agent/codex-home"))
    }

    /// Points a Codex home at the scripted model. `toml` adds to its config.
    pub fn configure_codex(&self, home: &Path, toml: &str) {
        let url = &self.world.model.url;
        let config = format!(
            "openai_base_url = \"{url}\"\nchatgpt_base_url = \"{url}/\"\nanalytics.enabled = false\n\
             features.plugins = false\nfeatures.enable_request_compression = false\n{toml}"
        );
        fs::create_dir_all(home).unwrap();
        fs::write(home.join("config.toml"), config).unwrap();
    }

    pub fn state(&self) -> PathBuf {
        self.folder.join("home/.openclaw")
    }

    /// Merges `patch` into the config file.
    pub fn configure(&self, patch: Value) {
        self.edit_config(|config| merge(config, patch));
    }

    /// Merges `patch` into the config of a running Gateway.
    pub async fn reconfigure(&self, patch: Value) {
        self.edit_running_config(|config| merge(config, patch)).await;
    }

    /// Changes the config under a running Gateway, and waits until that has taken it in.
    pub async fn edit_running_config(&self, edit: impl FnOnce(&mut Value)) {
        let reloads = || ["hot reload applied", "config change applied"].map(|line| self.log().matches(line).count());
        // While 2026.9.6 is busy it refuses to replace a plugin, and its manual says to try again.
        let refusals = || self.log().matches("still has active retained work").count();
        let (before, mut refused) = (reloads(), refusals());
        self.edit_config(edit);
        until("the Gateway to reload its config", || {
            if refusals() > refused {
                refused = refusals();
                let mut config = File::options().append(true).open(self.state().join("openclaw.json")).unwrap();
                writeln!(config).unwrap();
            }
            reloads() != before
        })
        .await;
    }

    fn edit_config(&self, edit: impl FnOnce(&mut Value)) {
        let path = self.state().join("openclaw.json");
        let mut config = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        edit(&mut config);
        fs::write(path, format!("{config:#}")).unwrap();
    }

    pub fn program(&self) -> PathBuf {
        self.folder.join("node_modules/.bin/openclaw")
    }

    /// What the `openclaw` program needs beyond the world's environment.
    pub fn env(&self) -> [(&'static str, String); 8] {
        [
            ("NO_COLOR", "1".into()),
            ("HOME", self.folder.join("home").display().to_string()),
            ("PATH", self.path.clone()),
            ("OPENAI_API_KEY", "sk-made-up".into()),
            ("OPENCLAW_NO_AUTO_UPDATE", "1".into()),
            ("DO_NOT_TRACK", "1".into()),
            // OpenClaw looks for a Codex plugin of its own version as it starts.
            ("npm_config_offline", "true".into()),
            // It copies every plugin there, and a killed Gateway leaves the copies behind.
            ("TMPDIR", self.world.path("tmp").display().to_string()),
        ]
    }

    pub fn command(&self) -> Command {
        let mut command = self.world.command(self.program());
        command.envs(self.env()).env_remove("CODEX_HOME").env_remove("BTW_CODEX");
        command
    }

    /// Packs the plugin with the program `btw`, and installs it as the manual says, from outside the checkout.
    pub fn install_plugin(&self, btw: &str) {
        run(self.install_command(&package(btw, &self.world.workspace())).as_std_mut());
    }

    pub fn install_command(&self, tarball: &Path) -> Command {
        let manual = fs::read_to_string(repository().join("docs/openclaw.md")).unwrap();
        let options = manual.lines().find_map(|line| line.strip_prefix("openclaw plugins install FILE")).unwrap();
        let mut install = self.command();
        install.args(["plugins", "install"]).arg(tarball).args(options.split_whitespace());
        install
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
            "caps": ["approvals"],
        });
        (client.try_call("connect", hello).await["ok"] == true).then_some(client)
    }
}

impl Drop for OpenClaw {
    fn drop(&mut self) {
        // Codex 0.154 can orphan the sandbox in which it reads files, which is then below no Gateway.
        processes::kill_those_at_home_in(&self.folder.join("home"));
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
