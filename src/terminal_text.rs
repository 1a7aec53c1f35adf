//! Makes text from users and models fit for a terminal: inert, styled and wrapped.

use btw::{State, ToolStatus};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use textwrap::core::{Fragment, Word, break_words};
use textwrap::wrap_algorithms::wrap_first_fit;
use tui_markdown::StyleSheet;

const CODE: Color = Color::Cyan;

/// `text` with every character that could steer a terminal, or reorder what it shows, made harmless.
pub fn inert(text: &str) -> String {
    let harmless = |character| match character {
        '\r' => None,
        '\n' | '\t' => Some(character),
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        _ if char::is_control(character) => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(character),
    };
    text.chars().filter_map(harmless).collect()
}

/// Whether the user has not asked for plain output by <https://no-color.org>.
pub fn wants_color() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// How much time has passed since the Unix time `seconds`, such as `5m`.
pub fn age(seconds: u64) -> String {
    match std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().saturating_sub(seconds) {
        past @ 0..60 => format!("{past}s"),
        past @ 60..3_600 => format!("{}m", past / 60),
        past @ 3_600..86_400 => format!("{}h", past / 3_600),
        past => format!("{}d", past / 86_400),
    }
}

/// The colour of a state, from those that need the user to those that need nothing.
pub fn state_style(state: State) -> Style {
    match state {
        State::Waiting => Style::new().yellow().bold(),
        State::Failed | State::Dead => Style::new().red(),
        State::Working => Style::new().green(),
        State::Interrupted => Style::new().yellow(),
        State::Idle => Style::new().dim(),
    }
}

pub fn tool_style(status: Option<ToolStatus>) -> Style {
    match status {
        Some(ToolStatus::Running) => Style::new().green(),
        Some(ToolStatus::Failed) => Style::new().red(),
        Some(ToolStatus::Declined) => Style::new().yellow(),
        Some(ToolStatus::Done) | None => Style::new().dim(),
    }
}

/// Plain `text` in rows of at most `width` columns.
pub fn plain(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    text.lines().flat_map(|line| wrap(&Line::styled(line, style), width)).collect()
}

/// Rendered Markdown in rows of at most `width` columns.
pub fn markdown(source: &str, width: usize) -> Vec<Line<'static>> {
    lines_of(source, width).iter().flat_map(|line| wrap(line, width)).collect()
}

/// The same, but a line with code in it stays one row, however long.
pub fn markdown_with_whole_code(source: &str, width: usize) -> Vec<Line<'static>> {
    let has_code =
        |line: &Line| line.style.fg == Some(CODE) || line.spans.iter().any(|span| span.style.fg == Some(CODE));
    let whole = |line: &Line| -> Line<'static> {
        line.spans
            .iter()
            .map(|span| Span::styled(inert(&span.content).replace('\n', " "), line.style.patch(span.style)))
            .collect()
    };
    lines_of(source, width)
        .iter()
        .flat_map(|line| if has_code(line) { vec![whole(line)] } else { wrap(line, width) })
        .collect()
}

fn lines_of(source: &str, width: usize) -> Vec<Line<'_>> {
    if btw::is_too_deep(source) {
        return source.lines().map(Line::raw).collect();
    }
    let options = tui_markdown::Options::new(Theme).table_width(u16::try_from(width).unwrap_or(u16::MAX));
    tui_markdown::from_str_with_options(source, &options).lines
}

/// `rows` with `first` before the first and `rest` before the others.
pub fn prefixed(first: Span<'static>, rest: Span<'static>, mut rows: Vec<Line<'static>>) -> Vec<Line<'static>> {
    for (index, row) in rows.iter_mut().enumerate() {
        row.spans.insert(0, if index == 0 { first.clone() } else { rest.clone() });
    }
    rows
}

/// Colours that read on light and dark backgrounds alike.
#[derive(Clone)]
struct Theme;

impl StyleSheet for Theme {
    fn heading(&self, _level: u8) -> Style {
        Style::new().bold().underlined()
    }

    fn heading_marker(&self, _level: u8) -> &str {
        ""
    }

    fn code(&self) -> Style {
        Style::new().fg(CODE)
    }

    fn code_block_fence(&self) -> &str {
        ""
    }
}

fn wrap(line: &Line, width: usize) -> Vec<Line<'static>> {
    // Made inert only now, because Markdown can spell a control character as an entity.
    let mut text = String::new();
    let mut styles = Vec::new();
    for span in &line.spans {
        let start = text.len();
        text.push_str(&inert(&span.content).replace('\t', "    ").replace('\n', " "));
        styles.push((start..text.len(), line.style.patch(span.style)));
    }

    let words: Vec<Word> = break_words(textwrap::WordSeparator::UnicodeBreakProperties.find_words(&text), width.max(2));
    let (mut row_start, mut first_style) = (0, 0);
    let rows = wrap_first_fit(&words, &[width as f64]).into_iter().map(|row| {
        let length: usize = row.iter().map(|word| word.word.len() + word.whitespace.len()).sum();
        let (start, next) = (row_start, row_start + length);
        let end = next - row.last().map_or(0, |word| word.whitespace_width() as usize);
        row_start = next;
        first_style += styles[first_style..].partition_point(|(range, _)| range.end <= start);
        let overlapping = styles[first_style..].iter().take_while(|(range, _)| range.start < end);
        overlapping
            .map(|(range, style)| Span::styled(text[range.start.max(start)..range.end.min(end)].to_owned(), *style))
            .collect()
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(lines: Vec<Line>) -> Vec<String> {
        lines.iter().map(Line::to_string).collect()
    }

    #[test]
    fn rows_fit_and_keep_their_styles() {
        let lines = markdown("one **two three** 日本語のテキスト", 9);
        assert!(lines[1].spans[0].style.add_modifier.contains(ratatui::style::Modifier::BOLD));
        assert_eq!(rows(lines), ["one two", "three 日", "本語のテ", "キスト"]);
    }

    #[test]
    fn code_can_stay_whole() {
        let source = "some words here\n\n```\ncargo test --all\n```\n\nor `cargo test --lib`";
        let rows = rows(markdown_with_whole_code(source, 10));
        for whole in ["some words", "cargo test --all", "or cargo test --lib"] {
            assert!(rows.iter().any(|row| row == whole), "{rows:?}");
        }
    }

    #[test]
    fn places_footnotes_and_alignment_are_shown() {
        let source = "[sync.rs](/src/sync.rs:42)[^1] ![](a.png)\n\n| wide |\n|-:|\n| 1 |\n\n[^1]: The note";
        let shown = rows(markdown(source, 80)).join("\n");
        for part in ["/src/sync.rs:42", "a.png", "[1]", "The note", "    1 │"] {
            assert!(shown.contains(part), "{part} in {shown}");
        }
    }

    #[test]
    fn markdown_past_a_sane_depth_is_plain_text() {
        let source = format!("{} deep{}", ">".repeat(5_000), "\nx".repeat(2_500));
        assert!(rows(markdown(&source, 80)).concat().len() <= source.len());
    }

    #[test]
    fn any_markdown_gives_inert_rows_at_any_width() {
        let pieces = [
            "# ",
            "> ",
            "- ",
            "1. ",
            "```",
            "|a|b|\n|-|-|\n",
            "|",
            "**",
            "[^1]",
            "[^1]: ",
            "[x](y)",
            "![x](y)",
            "- [ ] ",
            "$$",
            "---",
            "<b>",
            ": ",
            "> [!NOTE]",
            "\n",
            "\n\n",
            "    ",
            "\t",
            "日本",
            "e\u{301}",
            "👩‍👩‍👧",
            "word ",
            "\x1b[",
            "&#27;",
            "\u{ad}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let source: String = (0..random.usize(..25)).map(|_| random.choice(pieces).unwrap()).collect();
            let shown = rows(markdown(&source, random.usize(..30))).concat();
            assert!(!shown.contains(char::is_control), "{source:?}");
        }
    }

    #[test]
    fn control_characters_are_inert_however_they_are_spelt() {
        assert_eq!(rows(markdown("a\x1b[2J &#27;]52;c &#x9d;", 80)), ["a\u{fffd}[2J \u{fffd}]52;c \u{fffd}"]);
    }
}
