//! Where Claude Code sends a conversation.

pub(super) const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Each cloud's name in a conversation file, and the variable that selects it.
pub(super) const CLOUDS: [(&str, &str); 6] = [
    ("bedrock", "CLAUDE_CODE_USE_BEDROCK"),
    ("vertex", "CLAUDE_CODE_USE_VERTEX"),
    ("foundry", "CLAUDE_CODE_USE_FOUNDRY"),
    ("mantle", "CLAUDE_CODE_USE_MANTLE"),
    ("anthropicAws", "CLAUDE_CODE_USE_ANTHROPIC_AWS"),
    ("anthropicGoogleCloud", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
];
