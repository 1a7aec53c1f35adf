//! The plugin in a stock OpenClaw Gateway. A Gateway is slow to start, so each test takes one through many steps.

mod codex_plugins;
mod examples;
mod package;
mod policies;
mod stock;
mod telegram;

use std::sync::Arc;

use btw_lab::model::Request;
use btw_lab::openclaw::{Client, OpenClaw};
use btw_lab::{Model, Reply, eventually};
use serde_json::{Value, json};

use crate::support::BOUNDARY;

/// The newest request from Codex for `cue`.
async fn codex_request(model: &Model, cue: &str) -> Arc<Request> {
    let from_codex = async || model.requests(cue).into_iter().rfind(|request| !request.is_for_utility_model());
    eventually(cue, from_codex).await
}

/// On this model, tools are called from a script.
fn script(code: &str) -> Reply {
    Reply::new().item(json!({ "type": "custom_tool_call", "name": "exec", "input": format!("text(await {code})") }))
}

fn shell(command: &str) -> Reply {
    script(&format!("tools.exec_command({})", json!({ "cmd": command })))
}

/// Asks to run a command outside the sandbox.
fn escalate(command: &str) -> Reply {
    let call = json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "To be sure" });
    script(&format!("tools.exec_command({call})"))
}

/// Lists every tool that a script can call.
fn tool_names() -> Reply {
    script("ALL_TOOLS.map((tool) => tool.name).join()")
}

/// A prompt that no other has.
fn new_cue(kind: &str) -> String {
    format!("{kind} {}.", btw_lab::model::clock())
}

/// One agent's main conversation, as a Gateway client has it.
struct Chat<'a> {
    openclaw: &'a OpenClaw,
    client: &'a Client,
    session: Value,
}

impl<'a> Chat<'a> {
    fn new(openclaw: &'a OpenClaw, client: &'a Client, agent: &str) -> Self {
        Self { openclaw, client, session: json!({ "sessionKey": format!("agent:{agent}:main") }) }
    }

    /// A main turn. Returns what it sent to the model.
    async fn turn(&self, message: &str) -> Arc<Request> {
        let end = self.client.finish(&self.client.send(message, self.session.clone()).await).await;
        assert_eq!(end["state"], "final", "{end}");
        codex_request(&self.openclaw.world.model, message).await
    }

    /// A question that someone must answer. Returns the last request that it caused.
    async fn ask_anyone(&self, question: &str) -> Arc<Request> {
        let result = self.client.ask(&format!("/btw {question}"), self.session.clone()).await;
        assert_eq!(result["isError"], false, "{result}");
        codex_request(&self.openclaw.world.model, question).await
    }

    /// A question that btw must answer.
    async fn ask(&self, question: &str) -> Arc<Request> {
        let request = self.ask_anyone(question).await;
        assert!(request.holds(BOUNDARY), "the built-in answered {question:?}");
        request
    }

    /// A question that btw must leave to the built-in, which may refuse it.
    async fn assert_left_because(&self, reason: &str) {
        let (question, line) = (new_cue("not for btw"), format!("left to the built-in, because {reason}"));
        let before = self.openclaw.log().matches(&line).count();
        self.client.ask(&format!("/btw {question}"), self.session.clone()).await;
        btw_lab::until(&line, || self.openclaw.log().matches(&line).count() > before).await;
        assert!(!self.openclaw.world.model.requests(&question).iter().any(|request| request.holds(BOUNDARY)));
    }

    /// What btw's child gets back from a tool call.
    async fn output_of(&self, call: Reply) -> String {
        let question = new_cue("use a tool");
        self.openclaw.world.model.script(&question, [call, Reply::text("Done")]);
        self.ask(&question).await.tool_output()
    }

    /// After a new turn, the child's request starts with all of its parent's, tools included. Returns the child's.
    async fn assert_child_is_exact(&self) -> Arc<Request> {
        let parent = self.turn(&new_cue("task")).await;
        let child = self.ask(&new_cue("question")).await;
        assert_eq!(child.tools(), parent.tools());
        assert_eq!(child.shared_prefix(&parent), 1.0, "{}", first_difference(&parent, &child));
        assert_eq!(child.body["service_tier"], parent.body["service_tier"]);
        assert_eq!(child.headers["authorization"], parent.headers["authorization"]);
        child
    }
}

fn first_difference(parent: &Request, child: &Request) -> String {
    let lines = |request: &Request| {
        let text = format!("{:#}\n{:#}", request.body["tools"], request.body["input"]).replace("\\n", "\n");
        text.lines().filter(|line| !line.contains("\"id\":")).map(str::to_owned).collect::<Vec<_>>()
    };
    let differing = lines(parent).into_iter().zip(lines(child)).find(|(parent, child)| parent != child);
    format!("the parent's line and the child's: {differing:?}")
}
