//! The variables that hold providers' keys.

pub(super) const OPENAI: &[&str] = &["OPENAI_API_KEY"];
pub(super) const ANTHROPIC: &[&str] = &["ANTHROPIC_API_KEY"];
pub(super) const GEMINI: &[&str] = &["GEMINI_API_KEY", "GOOGLE_API_KEY"];
pub(super) const ANY_OTHER: &[&str] = &["BTW_API_KEY"];
const CLAUDE_CLI: &[&str] = &["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

/// The value of the first of the variables `names` that is set and not blank.
pub(super) fn variable(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

/// A provider may quote a key that it refuses. `sent` is the key of the request, which need not be in a variable.
pub(super) fn without_keys(report: &str, sent: Option<&str>) -> String {
    let names = [OPENAI, ANTHROPIC, GEMINI, ANY_OTHER, CLAUDE_CLI].concat();
    let keys = sent.map(str::to_owned).into_iter().chain(names.into_iter().filter_map(|name| variable(&[name])));
    // Something shorter is a placeholder for a local server, and replacing it would garble the report.
    keys.filter(|key| key.len() >= 6).fold(report.to_owned(), |report, key| report.replace(&key, "[key]"))
}
