//! The tools that Codex's config can turn off, and the keys that govern each.

use std::fmt;

use serde_json::Value;

use super::ConfigTable;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Shell,
    WebSearch,
    ViewImage,
    ImageGeneration,
    SubAgents,
    Goals,
    Apps,
    Plugins,
    McpServer(String),
}

impl Tool {
    /// Those that a thread with `config` could have.
    pub fn allowed_by(config: &ConfigTable) -> Vec<Self> {
        use Tool::*;
        let built_in = [Shell, WebSearch, ViewImage, ImageGeneration, SubAgents, Goals, Apps, Plugins];
        let servers = config.entries("mcp_servers").map(|(name, _)| McpServer(name.clone()));
        let is_on = |tool: &Self| {
            let (path, off) = tool.switch();
            *config.get_at(&path) != off
        };
        built_in.into_iter().chain(servers).filter(is_on).collect()
    }

    pub fn turn_off(&self, config: &mut ConfigTable) {
        let (path, off) = self.switch();
        config.set_at(&path, off);
    }

    /// Whether a thread's list of features tells if it has this.
    pub fn is_feature(&self) -> bool {
        self.switch().0[0] == "features"
    }

    /// Whether this would do the same under both configs.
    pub fn is_alike_in(&self, one: &ConfigTable, other: &ConfigTable) -> bool {
        let keys: &[&str] = match self {
            Self::Shell => &["allow_login_shell", "permissions", "features.network_proxy"],
            Self::WebSearch => &["tools.web_search"],
            Self::SubAgents => &["agents", "features.multi_agent", "features.multi_agent_v2"],
            Self::Apps => &["apps"],
            Self::Plugins => &["plugins"],
            Self::McpServer(name) => return one.get("mcp_servers")[name] == other.get("mcp_servers")[name],
            Self::ViewImage | Self::ImageGeneration | Self::Goals => &[],
        };
        let switch = self.switch().0;
        one.get_at(&switch) == other.get_at(&switch) && keys.iter().all(|key| one.get(key) == other.get(key))
    }

    /// Where it is turned off, and by which value.
    fn switch(&self) -> (Vec<&str>, Value) {
        let path = match self {
            Self::WebSearch => return (vec!["web_search"], "disabled".into()),
            Self::Shell => vec!["features", "shell_tool"],
            Self::ViewImage => vec!["features", "view_image"],
            Self::ImageGeneration => vec!["features", "image_generation"],
            Self::SubAgents => vec!["agents", "enabled"],
            Self::Goals => vec!["features", "goals"],
            Self::Apps => vec!["features", "apps"],
            Self::Plugins => vec!["features", "plugins"],
            Self::McpServer(name) => vec!["mcp_servers", name, "enabled"],
        };
        (path, false.into())
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Shell => "the shell",
            Self::WebSearch => "web search",
            Self::ViewImage => "image viewing",
            Self::ImageGeneration => "image generation",
            Self::SubAgents => "sub-agents",
            Self::Goals => "goals",
            Self::Apps => "apps",
            Self::Plugins => "plugins",
            Self::McpServer(name) => return write!(formatter, "the MCP server {name}"),
        })
    }
}
