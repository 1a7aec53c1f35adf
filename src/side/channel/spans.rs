//! Flattens Markdown into runs of text in the few styles that every chat channel has.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Style {
    Text {
        bold: bool,
        italic: bool,
        struck: bool,
    },
    Code,
    /// A code block and its language, which may be empty.
    Block(String),
}

impl Style {
    pub const PLAIN: Self = Self::Text { bold: false, italic: false, struck: false };
    pub const BOLD: Self = Self::Text { bold: true, italic: false, struck: false };
}

#[derive(Default)]
struct Flattener {
    spans: Vec<(Style, String)>,
    /// How many of each are open.
    bold: usize,
    italic: usize,
    struck: usize,
    quotes: usize,
    block: Option<String>,
    /// For each open list, the next number if it has numbers.
    lists: Vec<Option<u64>>,
    /// For each open link, its target and the text so far.
    links: Vec<(String, String)>,
    /// Newlines owed before the next text.
    gap: usize,
}

pub(super) fn of(markdown: &str) -> Vec<(Style, String)> {
    let mut flattener = Flattener::default();
    Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH).for_each(|event| flattener.take(event));
    flattener.spans
}

impl Flattener {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            // Backticks cannot be quoted inside inline code on every channel.
            Event::Code(code) if !code.contains('`') => self.write(Style::Code, &code),
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::SoftBreak | Event::HardBreak => self.gap = 1,
            Event::Rule => {
                self.part(2);
                self.text("———");
                self.part(2);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Strong | Tag::Heading { .. } => self.bold += 1,
            Tag::Emphasis => self.italic += 1,
            Tag::Strikethrough => self.struck += 1,
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into(), String::new()))
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                let marker = number.map_or("•".into(), |number| format!("{number}."));
                self.gap = self.gap.max(1);
                self.write(Style::PLAIN, &format!("{}{marker} ", "  ".repeat(self.lists.len().clamp(1, 8) - 1)));
            }
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { info.as_ref() } else { "" };
                let language = info.chars().take_while(|c| c.is_ascii_alphanumeric() || "+#-".contains(*c));
                self.block = Some(language.take(20).collect());
                self.gap = self.gap.max(1);
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.bold -= 1,
            TagEnd::Emphasis => self.italic -= 1,
            TagEnd::Strikethrough => self.struck -= 1,
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            // A link shows where it leads, so it can neither mislead nor be a mention in disguise.
            TagEnd::Link | TagEnd::Image => {
                if let Some((target, _)) = self.links.pop().filter(|(target, text)| target != text) {
                    self.write(Style::PLAIN, &format!(" ({target})"));
                }
            }
            TagEnd::Heading(_) => {
                self.bold -= 1;
                self.part(2);
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.part(if self.lists.is_empty() { 2 } else { 1 });
            }
            TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                self.block = None;
                self.part(2);
            }
            _ => {}
        }
    }

    fn part(&mut self, newlines: usize) {
        self.gap = self.gap.max(newlines);
    }

    fn text(&mut self, text: &str) {
        let emphasis = Style::Text { bold: self.bold > 0, italic: self.italic > 0, struck: self.struck > 0 };
        self.write(self.block.clone().map_or(emphasis, Style::Block), text);
    }

    fn write(&mut self, style: Style, text: &str) {
        let (gap, is_first) = (std::mem::take(&mut self.gap), self.spans.is_empty());
        if gap > 0 && !is_first {
            self.push(Style::PLAIN, &"\n".repeat(gap));
        }
        if (gap > 0 || is_first) && self.quotes > 0 && self.block.is_none() {
            self.push(Style::PLAIN, "│ ");
        }
        if let Some((_, link_text)) = self.links.last_mut() {
            link_text.push_str(text);
        }
        self.push(style, text);
    }

    fn push(&mut self, style: Style, text: &str) {
        match self.spans.last_mut() {
            Some((last, so_far)) if *last == style => so_far.push_str(text),
            _ => self.spans.push((style, text.to_owned())),
        }
    }
}
