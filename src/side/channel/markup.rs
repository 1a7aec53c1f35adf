//! How each channel spells styles, and what must be kept from meaning anything to it.

use super::Channel;
use super::spans::Style;

/// Invisible, but enough to break up a mention or a fence.
pub(super) const BREAKER: char = '\u{200b}';

impl Channel {
    /// In UTF-16 units, markup included, which is the strictest reading of each channel's limit.
    pub(super) fn limit(self) -> usize {
        match self {
            Self::Telegram | Self::WhatsApp => 4_096,
            Self::Discord => 2_000,
        }
    }

    /// How many of Telegram's entities `piece` adds to a message, after the marks `open`. An address becomes one too.
    pub(super) fn entities(self, open: &str, piece: &str) -> usize {
        match self {
            Self::Telegram => open.matches('<').count() + usize::from(piece.contains("://")),
            Self::Discord | Self::WhatsApp => 0,
        }
    }

    /// What opens and what closes `style`.
    pub(super) fn marks(self, style: &Style) -> (String, String) {
        match (style, self) {
            (Style::Block(language), Self::Telegram) => {
                let class = if language.is_empty() { String::new() } else { format!(" class=\"language-{language}\"") };
                (format!("<pre><code{class}>"), "</code></pre>".into())
            }
            (Style::Block(language), Self::Discord) => (format!("```{language}\n"), "\n```".into()),
            (Style::Block(_), Self::WhatsApp) => ("```\n".into(), "\n```".into()),
            (Style::Code, Self::Telegram) => ("<code>".into(), "</code>".into()),
            (Style::Code, _) => ("`".into(), "`".into()),
            (Style::Text { bold, italic, struck }, _) => {
                let pairs = match self {
                    Self::Telegram => [("<b>", "</b>"), ("<i>", "</i>"), ("<s>", "</s>")],
                    Self::Discord => [("**", "**"), ("*", "*"), ("~~", "~~")],
                    Self::WhatsApp => [("*", "*"), ("_", "_"), ("~", "~")],
                };
                let used = pairs.into_iter().zip([bold, italic, struck]).filter(|(_, on)| **on).map(|(pair, _)| pair);
                (used.clone().map(|(open, _)| open).collect(), used.rev().map(|(_, close)| close).collect())
            }
        }
    }

    /// Breaks up what would notify someone or end a code block. `piece` is a word, or a line of a block.
    pub(super) fn defuse(self, style: &Style, piece: &str) -> String {
        let is_prose = matches!(style, Style::Text { .. }) && !is_url(piece);
        let mut defused = String::with_capacity(piece.len());
        for (at, character) in piece.char_indices() {
            defused.push(character);
            let (before, after) = (piece[..at].chars().next_back(), &piece[at + character.len_utf8()..]);
            let is_live = match (character, self) {
                ('@', Self::Discord) => {
                    before == Some('<') || after.starts_with("everyone") || after.starts_with("here")
                }
                ('@', _) => {
                    let starts_word = before.is_none_or(|before| !before.is_ascii_alphanumeric());
                    is_prose && starts_word && after.starts_with(|next: char| next.is_alphanumeric() || next == '_')
                }
                ('`', Self::Discord | Self::WhatsApp) => after.starts_with("``"),
                _ => false,
            };
            if is_live {
                defused.push(BREAKER);
            }
        }
        defused
    }

    /// WhatsApp has no way to escape.
    pub(super) fn escape(self, style: &Style, text: &str) -> String {
        match (self, style) {
            (Self::Telegram, _) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            (Self::Discord, Style::Text { .. }) if !is_url(text) => {
                let escaped =
                    |character| "\\*_~|`#<>[".contains(character).then_some('\\').into_iter().chain([character]);
                text.chars().flat_map(escaped).collect()
            }
            _ => text.to_owned(),
        }
    }
}

/// A web address stops being one if anything is put into it.
fn is_url(word: &str) -> bool {
    let address = word.trim_start_matches('(').trim_end();
    let is_plain = |character: char| character.is_ascii_graphic() && !"`<>[]|*\\\"".contains(character);
    (address.starts_with("https://") || address.starts_with("http://")) && address.chars().all(is_plain)
}
