//! The things that happen in a turn: messages and tools.

use serde::Deserialize;

use super::ChildId;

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
        id: String,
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
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct AgentMessage {
    pub id: String,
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
}

#[derive(Debug, Default, Deserialize)]
struct ChangeKind {
    move_path: Option<String>,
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
            _ => return None,
        })
    }

    /// Whether Codex itself may change something by this. A Gateway's tool is the Gateway's to judge.
    pub fn may_write(&self) -> bool {
        match self {
            Self::CommandExecution { command_actions, .. } => {
                let looks = |action: &Action| matches!(&*action.kind, "read" | "listFiles" | "search");
                command_actions.is_empty() || !command_actions.iter().all(looks)
            }
            Self::FileChange { .. } | Self::McpToolCall { .. } | Self::CollabAgentToolCall { .. } => true,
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
