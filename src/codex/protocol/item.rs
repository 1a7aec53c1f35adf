//! The things that happen in a turn: messages and tools.

use serde::Deserialize;
use serde_json::Value;

use super::ChildId;
use crate::side::{STOPPED, ToolStatus};

/// An item with the fields that its kinds share.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnItem {
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    status: Value,
    #[serde(default)]
    exit_code: Value,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Item {
    UserMessage {
        content: Vec<Input>,
    },
    AgentMessage(AgentMessage),
    Plan {
        text: String,
    },
    CommandExecution {
        command: String,
        #[serde(default)]
        command_actions: Vec<Action>,
    },
    FileChange {
        changes: Vec<Change>,
    },
    McpToolCall {
        server: String,
        tool: String,
    },
    DynamicToolCall {
        tool: String,
    },
    CollabAgentToolCall {
        tool: String,
        #[serde(default)]
        receiver_thread_ids: Vec<ChildId>,
    },
    SubAgentActivity {
        kind: String,
        agent_thread_id: ChildId,
    },
    WebSearch {
        #[serde(default)]
        query: String,
    },
    ImageView {
        path: String,
    },
    ImageGeneration,
    ContextCompaction,
    EnteredReviewMode {
        review: String,
    },
    #[serde(alias = "hookPrompt", alias = "functionCallOutput", alias = "sleep", alias = "exitedReviewMode")]
    Reasoning,
    /// Of a kind or a shape that we do not know. It counts as a tool that may write.
    #[serde(untagged)]
    Unknown {
        #[serde(rename = "type")]
        kind: String,
    },
}

#[derive(Debug, Deserialize)]
pub struct AgentMessage {
    #[serde(default)]
    pub text: String,
    phase: Option<String>,
    /// Set on a message that a tool sends to the user while the turn goes on.
    delivery: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Input {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Action {
    #[serde(rename = "type")]
    kind: String,
    command: String,
}

#[derive(Debug, Deserialize)]
pub struct Change {
    path: String,
    #[serde(default)]
    kind: ChangeKind,
    #[serde(default)]
    diff: String,
}

#[derive(Debug, Default, Deserialize)]
struct ChangeKind {
    #[serde(rename = "type", default)]
    kind: String,
    move_path: Option<String>,
}

impl TurnItem {
    /// How a tool went, and in what way if it failed.
    pub fn ending(&self) -> (ToolStatus, Option<String>) {
        match (self.status.as_str(), self.exit_code.as_i64()) {
            (Some("inProgress"), _) => (ToolStatus::Running, None),
            (Some("declined"), _) => (ToolStatus::Declined, None),
            (None | Some("completed"), _) => (ToolStatus::Done, None),
            // Codex gives -1 for a command that it has ended itself.
            (Some("interrupted"), _) | (_, Some(-1)) => (ToolStatus::Failed, Some(STOPPED.into())),
            (_, code) => (ToolStatus::Failed, code.map(|code| format!("exit status {code}"))),
        }
    }
}

impl Change {
    /// As in a unified diff. For a file that is added or deleted, Codex gives the bare contents.
    pub fn as_diff(&self) -> String {
        let mark = match self.kind.kind.as_str() {
            "add" => "+",
            "delete" => "-",
            _ => "",
        };
        let lines: String = self.diff.lines().map(|line| format!("\n{mark}{line}")).collect();
        format!("=== {}{lines}", self.path)
    }
}

impl AgentMessage {
    pub fn is_commentary(&self) -> bool {
        self.phase.as_deref() == Some("commentary") || self.delivery.is_some()
    }
}

impl Item {
    /// What a tool is doing, for people. `None` if this is no tool.
    pub fn tool_label(&self) -> Option<String> {
        Some(match self {
            // A lone action is the command without the shell that wraps it.
            Self::CommandExecution { command, command_actions } => match command_actions.as_slice() {
                [action] => format!("Run {}", action.command),
                _ => format!("Run {command}"),
            },
            Self::FileChange { changes, .. } => {
                let paths = changes.iter().flat_map(|change| [Some(&change.path), change.kind.move_path.as_ref()]);
                format!("Edit {}", paths.flatten().map(String::as_str).collect::<Vec<_>>().join(", "))
            }
            Self::McpToolCall { server, tool } => format!("Call {server}.{tool}"),
            Self::DynamicToolCall { tool } | Self::CollabAgentToolCall { tool, .. } => format!("Call {tool}"),
            Self::WebSearch { query } => format!("Search the web {query}").trim_end().to_owned(),
            Self::ImageView { path } => format!("Look at {path}"),
            Self::ImageGeneration => "Generate an image".into(),
            Self::ContextCompaction => "Compact the context".into(),
            Self::EnteredReviewMode { review } => format!("Review {review}"),
            Self::Unknown { kind } => format!("Use {kind}"),
            Self::UserMessage { .. }
            | Self::AgentMessage(_)
            | Self::Plan { .. }
            | Self::SubAgentActivity { .. }
            | Self::Reasoning => return None,
        })
    }

    /// Whether Codex itself may change something by this. A Gateway's tool is the Gateway's to judge.
    pub fn may_write(&self) -> bool {
        match self {
            Self::CommandExecution { command_actions, .. } => {
                let looks = |action: &Action| matches!(&*action.kind, "read" | "listFiles" | "search");
                command_actions.is_empty() || !command_actions.iter().all(looks)
            }
            Self::FileChange { .. }
            | Self::McpToolCall { .. }
            | Self::CollabAgentToolCall { .. }
            | Self::ImageGeneration
            | Self::Unknown { .. } => true,
            _ => false,
        }
    }

    pub fn spawned_agents(&self) -> &[ChildId] {
        match self {
            Self::CollabAgentToolCall { tool, receiver_thread_ids } if tool == "spawnAgent" => receiver_thread_ids,
            Self::SubAgentActivity { kind, agent_thread_id } if kind == "started" => {
                std::slice::from_ref(agent_thread_id)
            }
            _ => &[],
        }
    }
}
