//! The user's own Codex, which runs the main task.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::process::Child;

use crate::World;
use crate::rpc::Rpc;

const EDITOR: &str = "codex_vscode";
const TERMINAL_UI: &str = "codex-tui";
const THIRD_PARTY: &str = "lab";

/// A real `codex app-server` and a client of it. Dropping it kills the server.
pub struct Host {
    rpc: Rpc,
    process: Option<Child>,
    workspace: PathBuf,
}

impl Deref for Host {
    type Target = Rpc;

    fn deref(&self) -> &Rpc {
        &self.rpc
    }
}

impl Host {
    /// A server that nobody else can join, as under Codex's own editor extension.
    pub async fn private(world: &World) -> Self {
        Self::private_with(world, &[]).await
    }

    pub async fn private_with(world: &World, args: &[&str]) -> Self {
        let mut process = spawn(world, args);
        Self::greet(Rpc::stdio(&mut process), Some(process), world, EDITOR).await
    }

    /// A server on the shared daemon's socket, as under Codex's own terminal UI.
    pub async fn daemon(world: &World) -> Self {
        let process = spawn(world, &["--listen", "unix://"]);
        Self::greet(Rpc::websocket(daemon_socket(world).await), Some(process), world, TERMINAL_UI).await
    }

    /// A private or a shared server whose client is not Codex's own, and may give a thread any overrides.
    pub async fn third_party(world: &World, is_shared: bool) -> Self {
        let mut process = spawn(world, if is_shared { &["--listen", "unix://"] } else { &[] });
        let rpc = if is_shared { Rpc::websocket(daemon_socket(world).await) } else { Rpc::stdio(&mut process) };
        Self::greet(rpc, Some(process), world, THIRD_PARTY).await
    }

    /// One more client of the daemon that is already running.
    pub async fn guest(world: &World) -> Self {
        Self::greet(Rpc::websocket(daemon_socket(world).await), None, world, THIRD_PARTY).await
    }

    async fn greet(rpc: Rpc, process: Option<Child>, world: &World, name: &str) -> Self {
        let hello =
            json!({ "clientInfo": { "name": name, "version": "0" }, "capabilities": { "experimentalApi": true } });
        rpc.call("initialize", hello).await;
        rpc.send(json!({ "method": "initialized" }));
        Self { rpc, process, workspace: world.workspace() }
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().and_then(Child::id).unwrap()
    }

    /// A thread in the workspace, with these `thread/start` params, that has had no turn.
    pub async fn empty_thread(&self, mut params: Value) -> String {
        params.as_object_mut().unwrap().entry("cwd").or_insert(json!(self.workspace));
        self.call("thread/start", params).await["thread"]["id"].as_str().unwrap().to_owned()
    }

    /// The same after one turn, whose prompt is `the main task`.
    pub async fn thread(&self, params: Value) -> String {
        let thread = self.empty_thread(params).await;
        self.turn(&thread, "the main task").await;
        thread
    }

    pub async fn turn(&self, thread: &str, prompt: &str) {
        self.start_turn(thread, prompt).await;
        self.finish_turn(thread).await;
    }

    pub async fn start_turn(&self, thread: &str, prompt: &str) {
        self.call("turn/start", json!({ "threadId": thread, "input": [{ "type": "text", "text": prompt }] })).await;
    }

    /// Waits for the thread's turn to end, which must be a success.
    pub async fn finish_turn(&self, thread: &str) {
        let turn = self.end_of_turn(thread).await;
        assert_eq!(turn["status"], "completed", "{turn}");
    }

    pub async fn end_of_turn(&self, thread: &str) -> Value {
        let is_end = |message: &Value| message["method"] == "turn/completed" && message["params"]["threadId"] == thread;
        let turn = self.take("the end of the turn", is_end).await.message["params"]["turn"].take();
        self.drain(|message| message["params"]["threadId"] == thread && message["id"].is_null());
        turn
    }

    /// Takes back the last turn, as editing its message does.
    pub async fn undo_turn(&self, thread: &str) {
        let last = self.call("thread/turns/list", json!({ "threadId": thread, "limit": 1 })).await;
        self.call("thread/revert", json!({ "threadId": thread, "beforeTurnId": last["data"][0]["id"] })).await;
    }

    pub async fn interrupt(&self, thread: &str) {
        self.call("turn/interrupt", json!({ "threadId": thread, "turnId": "" })).await;
        self.end_of_turn(thread).await;
    }

    pub async fn approval_request(&self) -> Value {
        let is_request =
            |message: &Value| message["method"].as_str().is_some_and(|name| name.ends_with("requestApproval"));
        self.take("an approval request", is_request).await.message
    }

    /// Kills the server, and waits until it is gone.
    pub async fn kill(mut self) {
        let process = self.process.as_mut().unwrap();
        crate::processes::kill_tree(process.id().unwrap());
        process.wait().await.unwrap();
    }

    pub async fn rollout(&self, thread: &str) -> PathBuf {
        self.call("thread/read", json!({ "threadId": thread })).await["thread"]["path"].as_str().unwrap().into()
    }

    pub async fn loaded_threads(&self) -> usize {
        self.call("thread/loaded/list", json!({})).await["data"].as_array().unwrap().len()
    }

    /// Waits until just `count` threads are loaded.
    pub async fn settle_at(&self, count: usize) {
        crate::eventually("children to unload", async || (self.loaded_threads().await == count).then_some(())).await;
    }
}

pub async fn daemon_socket(world: &World) -> tokio_tungstenite::WebSocketStream<UnixStream> {
    let socket = world.codex_home().join("app-server-control/app-server-control.sock");
    let stream =
        crate::eventually("the daemon", async || UnixStream::connect(socket.canonicalize().ok()?).await.ok()).await;
    tokio_tungstenite::client_async("ws://localhost/", stream).await.unwrap().0
}

fn spawn(world: &World, args: &[&str]) -> Child {
    let mut command = world.command(world.codex());
    command.arg("app-server").args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    command.spawn().unwrap()
}
