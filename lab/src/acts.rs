//! What models and people do in a world.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Child;

use crate::{Reply, Terminal, World, install};

impl World {
    /// A reply that calls `tool` in the way that this world's model does.
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        if !self.has_default_model {
            return Reply::new().call(tool, arguments);
        }
        let script = format!("text(await tools.{}({arguments}))", tool.replace('.', "__"));
        Reply::new().item(json!({ "type": "custom_tool_call", "name": "exec", "input": script }))
    }

    /// A reply that runs `command`, and waits for it for as long as Codex allows.
    pub fn run(&self, command: &str) -> Reply {
        self.call("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 }))
    }

    pub fn escalate(&self, command: &str) -> Reply {
        self.call(
            "exec_command",
            json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "To be sure" }),
        )
    }

    pub fn spawn_agent(&self, task: &str) -> Reply {
        match self.has_default_model {
            true => Reply::new().call("collaboration.spawn_agent", json!({ "message": task, "task_name": "errand" })),
            false => Reply::new().call("multi_agent_v1.spawn_agent", json!({ "message": task })),
        }
    }

    /// `codex exec` with `args`, which is killed when dropped.
    pub fn exec(&self, args: &[&str]) -> Child {
        let mut exec = self.command(self.codex());
        exec.args(["exec", "--skip-git-repo-check"])
            .args(args)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// Codex's terminal UI with `args`. The config must hold [`tui_config`](Self::tui_config).
    pub fn tui(&self, args: &[&str]) -> Terminal {
        Terminal::start(self, &[&[self.codex().to_str().unwrap()], args].concat(), &[])
    }

    /// What lets the terminal UI start without a question.
    pub fn tui_config(&self) -> String {
        let trust = format!("[projects.{:?}]\ntrust_level = \"trusted\"", self.workspace());
        format!("{trust}\n[notice.model_migrations]\n\"gpt-5.5\" = \"gpt-6-sol\"\n")
    }

    pub fn git(&self, args: &[&str]) {
        let mut git = std::process::Command::new("git");
        git.env_clear().envs(self.env()).current_dir(self.workspace());
        install::run(git.args(["-c", "user.name=btw", "-c", "user.email=btw@example.com"]).args(args));
    }

    /// Makes the workspace a repository on the branch `main`.
    pub fn make_repository(&self) {
        self.git(&["init", "--initial-branch", "main"]);
        self.git(&["commit", "--allow-empty", "-m", "Start"]);
    }
}
