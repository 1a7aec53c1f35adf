//! Markdown as steps that build elements. The page never parses HTML, so text cannot become markup.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Step {
    Text(String),
    Open(Element),
    Close,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'static str>,
}

#[derive(Default)]
struct Builder {
    steps: Vec<Step>,
    in_head: bool,
    alignments: Vec<Alignment>,
    column: usize,
    /// For each open link or image: where it leads, and the step at which its text starts.
    links: Vec<(String, usize)>,
}

pub fn steps(markdown: &str) -> Vec<Step> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS | Options::ENABLE_FOOTNOTES;
    let mut builder = Builder::default();
    if btw::is_too_deep(markdown) {
        builder.leaf("pre", markdown.into());
        return builder.steps;
    }
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(tag) => builder.start(tag),
            Event::End(tag) => builder.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                builder.steps.push(Step::Text(text.into()))
            }
            Event::Code(code) => builder.leaf("code", code.into()),
            Event::FootnoteReference(label) => builder.leaf("sup", format!("[{label}]")),
            Event::SoftBreak | Event::HardBreak => builder.steps.extend([open("br"), Step::Close]),
            Event::Rule => builder.steps.extend([open("hr"), Step::Close]),
            Event::TaskListMarker(done) => builder.steps.push(Step::Text(if done { "☑ " } else { "☐ " }.into())),
            _ => {}
        }
    }
    builder.steps
}

fn open(tag: &'static str) -> Step {
    Step::Open(Element { tag, ..Element::default() })
}

fn is_web_address(destination: &str) -> bool {
    destination.starts_with("https://") || destination.starts_with("http://")
}

impl Builder {
    fn leaf(&mut self, tag: &'static str, text: String) {
        self.steps.extend([open(tag), Step::Text(text), Step::Close]);
    }

    fn start(&mut self, tag: Tag) {
        let mut element = Element { tag: name(&tag, self.in_head), ..Element::default() };
        match &tag {
            // An image would be fetched without a click, so it becomes a link.
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                element.href = is_web_address(dest_url).then(|| dest_url.to_string());
                self.links.push((dest_url.to_string(), self.steps.len() + 1));
            }
            Tag::List(start) => element.start = *start,
            Tag::Table(alignments) => self.alignments.clone_from(alignments),
            Tag::TableHead | Tag::TableRow => (self.in_head, self.column) = (tag == Tag::TableHead, 0),
            Tag::TableCell => {
                element.class = match self.alignments.get(self.column) {
                    Some(Alignment::Left) => Some("left"),
                    Some(Alignment::Center) => Some("center"),
                    Some(Alignment::Right) => Some("right"),
                    Some(Alignment::None) | None => None,
                };
                self.column += 1;
            }
            Tag::FootnoteDefinition(_) => element.class = Some("footnote"),
            _ => {}
        }
        self.steps.push(Step::Open(element));
        if let Tag::FootnoteDefinition(label) = tag {
            self.leaf("span", format!("[{label}]"));
        }
    }

    fn end(&mut self, tag: TagEnd) {
        let link = if matches!(tag, TagEnd::Link | TagEnd::Image) { self.links.pop() } else { None };
        match link {
            Some((destination, start)) if start == self.steps.len() => self.steps.push(Step::Text(destination)),
            // What cannot be clicked, such as the file and line that Codex cites, is spelt out.
            Some((destination, start)) if !is_web_address(&destination) => {
                let is_shown =
                    self.steps[start..].iter().any(|step| matches!(step, Step::Text(text) if *text == destination));
                if !is_shown && !destination.is_empty() {
                    self.leaf("small", format!(" ({destination})"));
                }
            }
            _ => {}
        }
        self.steps.push(Step::Close);
    }
}

fn name(tag: &Tag, in_head: bool) -> &'static str {
    match tag {
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph | Tag::HtmlBlock => "p",
        // The page's own headings take the first two levels.
        Tag::Heading { level, .. } if *level as u8 <= 2 => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::FootnoteDefinition(_) => "div",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_past_a_sane_depth_is_plain_text() {
        let source = format!("{} deep\nx", ">".repeat(5_000));
        assert_eq!(steps(&source), [open("pre"), Step::Text(source), Step::Close]);
    }
}
