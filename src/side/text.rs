//! Text from a conversation, made fit for a message or a prompt.

/// The start of `text` on one line, with an ellipsis if there is more than `chars` characters of it.
pub(crate) fn excerpt(text: &str, chars: usize) -> String {
    let mut flat = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut excerpt: String = flat.by_ref().take(chars).collect();
    if flat.next().is_some() {
        excerpt.push('…');
    }
    excerpt
}

/// Inherited text as a JSON string without `<`, so that it can neither end its quotation nor spell the boundary.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('<', "\\u003c")
}

/// The start of a command or the like, with its lines as they are.
pub(crate) fn clip(text: &str) -> String {
    const LONGEST: usize = 600;
    text.char_indices().nth(LONGEST).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
