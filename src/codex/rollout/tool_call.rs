//! What a recorded tool call does, and what its output says of how it went.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const SHELL_TOOLS: [&str; 3] = ["exec_command", "shell_command", "shell"];
/// These only wait for a command that an earlier call began.
const POLLING_TOOLS: [&str; 2] = ["write_stdin", "wait"];

/// A `function_call`, or a `custom_tool_call` such as the script of a model that calls its tools from JavaScript.
#[derive(Deserialize)]
pub struct ToolCall<'a> {
    pub call_id: String,
    name: String,
    namespace: Option<String>,
    #[serde(borrow, alias = "input")]
    arguments: Cow<'a, str>,
}

#[derive(Deserialize)]
pub struct ToolOutput<'a> {
    pub call_id: String,
    #[serde(borrow)]
    output: &'a RawValue,
}

/// How far a call has got.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CallPhase {
    /// It has no output yet.
    Pending,
    /// The agent got its first output and went on, while its command runs.
    Yielded,
    /// Its turn was interrupted, which leaves a command running.
    Aborted,
    Declined,
    Over,
}

impl ToolCall<'_> {
    /// The shell commands that it starts, as far as they are spelt out.
    pub fn commands(&self) -> Vec<String> {
        if self.name == "exec" {
            return self.arguments.split("exec_command(").skip(1).filter_map(command_in_script).collect();
        }
        if !SHELL_TOOLS.contains(&self.name.as_str()) {
            return Vec::new();
        }
        let arguments: Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let last_word = arguments["command"].as_array().and_then(|words| words.last());
        let command =
            [&arguments["cmd"], last_word.unwrap_or(&arguments["command"])].into_iter().find_map(Value::as_str);
        command.map(str::to_owned).into_iter().collect()
    }

    pub fn only_polls(&self) -> bool {
        POLLING_TOOLS.contains(&self.name.as_str()) || self.name == "exec" && self.arguments.contains("write_stdin(")
    }

    /// What a call without a command does, for people.
    pub fn label(&self) -> String {
        match (self.name.as_str(), &self.namespace) {
            _ if self.arguments.contains("*** Begin Patch") => format!("Edit {}", self.patched_files().join(", ")),
            ("exec", _) => format!("Run the script {}", self.arguments),
            (name, Some(namespace)) => format!("Call {}.{name}", namespace.trim_start_matches("mcp__")),
            (name, None) => format!("Call {name}"),
        }
    }

    fn patched_files(&self) -> Vec<&str> {
        // In a script, the patch's lines end in an escape.
        let headings = self.arguments.split("*** ").filter_map(|heading| heading.split_once(" File: "));
        headings.filter_map(|(_, rest)| rest.split(['\n', '\\']).next()).collect()
    }
}

impl ToolOutput<'_> {
    pub fn phase(&self) -> CallPhase {
        // Codex's own words come first. What follows is the command's, and proves nothing.
        let output = self.output.get();
        let start = &output[..output.floor_char_boundary(400)];
        let says = |signs: &[&str]| signs.iter().any(|sign| start.contains(sign));
        if says(&["Process exited with code", r#"\"exit_code\":"#]) {
            CallPhase::Over
        } else if says(&["Process running with session ID", "Script running with cell ID", r#"\"session_id\":"#]) {
            CallPhase::Yielded
        } else if says(&["rejected by user"]) {
            CallPhase::Declined
        } else if says(&["aborted by user"]) {
            CallPhase::Aborted
        } else {
            CallPhase::Over
        }
    }
}

/// The string after `cmd:` in the arguments of a call in JavaScript.
fn command_in_script(arguments: &str) -> Option<String> {
    let value = arguments.split_once("cmd")?.1.trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?.trim_start();
    match value.chars().next()? {
        '"' => serde_json::Deserializer::from_str(value).into_iter().next()?.ok(),
        quote @ ('\'' | '`') => value[1..].split(quote).next().map(str::to_owned),
        _ => None,
    }
}
