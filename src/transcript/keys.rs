//! The variables that hold providers' keys.

/// A provider may quote a key that it refuses.
pub(super) fn without_keys(report: &str) -> String {
    const VARIABLES: [&str; 6] = [
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
    ];
    let keys = VARIABLES.into_iter().filter_map(|name| std::env::var(name).ok());
    // Something shorter is a placeholder for a local server, and replacing it would garble the report.
    keys.filter(|key| key.trim().len() >= 6).fold(report.to_owned(), |report, key| report.replace(key.trim(), "[key]"))
}
