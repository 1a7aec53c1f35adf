//! Which Markdown is safe to render.

use pulldown_cmark::{Event, Parser};

/// Far more quotes, lists or emphases inside each other than anyone can read.
const DEEPEST: usize = 100;

/// Whether `markdown` nests so deeply that it must be shown as plain text. Rendering it would cost its depth for each
/// of its lines. This check takes linear time.
pub fn is_too_deep(markdown: &str) -> bool {
    // The parser pays that cost too, so it only gets text whose blocks are shallow.
    if markdown.split(['\n', '\r']).any(|line| block_depth(line) > DEEPEST) {
        return true;
    }
    let mut depth = 0;
    Parser::new(markdown).any(|event| {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        depth > DEEPEST
    })
}

/// At least as many quotes and list items as are around the last one that `line` opens. Each takes a `>` or two columns.
fn block_depth(line: &str) -> usize {
    let (mut columns, mut depth) = (0, 0);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let ends_marker = characters.peek().is_none_or(|next| matches!(next, ' ' | '\t'));
        match character {
            ' ' | '0'..='9' => columns += 1,
            '\t' => columns += 4,
            '>' => (columns, depth) = (columns + 2, columns / 2 + 1),
            '-' | '+' | '*' | '.' | ')' if ends_marker => (columns, depth) = (columns + 1, columns / 2 + 1),
            _ => break,
        }
    }
    depth
}

#[cfg(test)]
mod tests {
    use super::is_too_deep;

    #[test]
    fn every_way_of_nesting_is_seen() {
        let stairs: String = (0..200).map(|step| format!("{}- item\n", "  ".repeat(step))).collect();
        let markers = [">", "> ", "- ", "1. ", ">\t* "].map(|marker| format!("text\r{}x", marker.repeat(5_000)));
        let emphasis = format!("{0}x{0}", "*".repeat(5_000));
        for markdown in markers.into_iter().chain([stairs, emphasis]) {
            assert!(is_too_deep(&markdown), "{markdown:.40}");
        }
    }

    #[test]
    fn rules_tables_and_indented_code_are_not_deep() {
        let lines = ["-".repeat(300), "*".repeat(300), format!("{}code", " ".repeat(300)), "1234 ".repeat(100)];
        assert!(!is_too_deep(&format!("> > - 1. **a _b_**\n\n{}", lines.join("\n\n"))));
    }
}
