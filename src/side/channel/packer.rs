//! Fills messages with styled text. A style that is open at a split is closed there and opened again after it.

use unicode_segmentation::UnicodeSegmentation;

use super::Channel;
use super::spans::Style;

/// More than any style's marks take.
const MARKS_ROOM: usize = 80;
/// Telegram drops the formatting after 100 entities, and the label is one.
const MOST_ENTITIES: usize = 99;

pub(super) struct Packer {
    channel: Channel,
    limit: usize,
    parts: Vec<String>,
    text: String,
    length: usize,
    entities: usize,
    /// The style that `text` ends in, and what closes it.
    open: Option<(Style, String)>,
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

impl Packer {
    pub fn new(channel: Channel, limit: usize) -> Self {
        Self { channel, limit, parts: Vec::new(), text: String::new(), length: 0, entities: 0, open: None }
    }

    /// Splits prose between words and code between lines, and either inside only where it fills a whole message.
    pub fn add(&mut self, style: &Style, text: &str) {
        let is_block = matches!(style, Style::Block(_));
        for piece in text.split_inclusive(|c: char| if is_block { c == '\n' } else { c.is_whitespace() }) {
            let piece = self.channel.defuse(style, piece);
            if !self.try_put(style, &piece) {
                for grapheme in piece.graphemes(true) {
                    if !self.try_put(style, grapheme) {
                        grapheme.chars().for_each(|character| _ = self.try_put(style, &character.to_string()));
                    }
                }
            }
        }
        self.close();
    }

    pub fn finish(mut self) -> Vec<String> {
        self.split();
        self.parts
    }

    /// Puts `piece` into this message or the next. Returns false if it is too long for any.
    fn try_put(&mut self, style: &Style, piece: &str) -> bool {
        let escaped = self.channel.escape(style, piece);
        let length = units(&escaped);
        if length + MARKS_ROOM > self.limit {
            return false;
        }
        let is_full = self.length + length + MARKS_ROOM > self.limit;
        if is_full || self.entities + self.entities_of(style, piece) > MOST_ENTITIES {
            self.split();
        }
        self.entities += self.entities_of(style, piece);
        if let Some((open, close)) = self.marks_before(style, piece) {
            self.push(&open);
            self.open = Some((style.clone(), close));
        }
        self.push(&escaped);
        true
    }

    /// The marks of `style`, if it has to be opened for `piece`.
    fn marks_before(&self, style: &Style, piece: &str) -> Option<(String, String)> {
        // Emphasis that begins with a space is not taken as emphasis.
        let opens = self.open.is_none() && (matches!(style, Style::Block(_)) || !piece.trim().is_empty());
        opens.then(|| self.channel.marks(style))
    }

    fn entities_of(&self, style: &Style, piece: &str) -> usize {
        let (open, _) = self.marks_before(style, piece).unwrap_or_default();
        self.channel.entities(&open, piece)
    }

    fn close(&mut self) {
        let Some((style, close)) = self.open.take() else { return };
        let end = match style {
            Style::Block(_) => self.text.strip_suffix('\n').unwrap_or(&self.text).len(),
            _ => self.text.trim_end().len(),
        };
        if matches!(style, Style::Block(_)) {
            self.text.truncate(end);
        }
        self.text.insert_str(end, &close);
        self.length += units(&close);
    }

    fn split(&mut self) {
        self.close();
        let part = std::mem::take(&mut self.text);
        (self.length, self.entities) = (0, 0);
        self.parts.extend(Some(part.trim_start_matches('\n').trim_end().to_owned()).filter(|part| !part.is_empty()));
    }

    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.length += units(text);
    }
}
