//! The variables that hold providers' keys.

pub(super) const OPENAI: &[&str] = &["OPENAI_API_KEY"];
pub(super) const ANTHROPIC: &[&str] = &["ANTHROPIC_API_KEY"];
pub(super) const GEMINI: &[&str] = &["GEMINI_API_KEY", "GOOGLE_API_KEY"];
const CLAUDE_CLI: &[&str] = &["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

/// A provider may quote a key that it refuses.
pub(super) fn without_keys(report: &str) -> String {
    let keys =
        [OPENAI, ANTHROPIC, GEMINI, CLAUDE_CLI].into_iter().flatten().filter_map(|name| std::env::var(name).ok());
    // Something shorter is a placeholder for a local server, and replacing it would garble the report.
    keys.filter(|key| key.trim().len() >= 6).fold(report.to_owned(), |report, key| report.replace(key.trim(), "[key]"))
}
