//! Markdown as steps that build elements. The page never parses HTML, so text cannot become markup.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Step {
    Text(String),
    Open {
        tag: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        href: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<u64>,
    },
    Close,
}

fn open(tag: &'static str) -> Step {
    Step::Open { tag, href: None, start: None }
}

pub fn steps(markdown: &str) -> Vec<Step> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut steps, mut in_head) = (Vec::new(), false);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(tag) => {
                in_head |= tag == Tag::TableHead;
                steps.push(element(tag, in_head));
            }
            Event::End(tag) => {
                in_head &= tag != TagEnd::TableHead;
                steps.push(Step::Close);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => steps.push(Step::Text(text.into())),
            Event::Code(code) => steps.extend([open("code"), Step::Text(code.into()), Step::Close]),
            Event::SoftBreak | Event::HardBreak => steps.extend([open("br"), Step::Close]),
            Event::Rule => steps.extend([open("hr"), Step::Close]),
            Event::TaskListMarker(done) => steps.push(Step::Text(if done { "☑ " } else { "☐ " }.into())),
            _ => {}
        }
    }
    steps
}

fn element(tag: Tag, in_head: bool) -> Step {
    open(match tag {
        // An image would be fetched without a click, so it becomes a link.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
            if dest_url.starts_with("https://") || dest_url.starts_with("http://") =>
        {
            return Step::Open { tag: "a", href: Some(dest_url.into()), start: None };
        }
        Tag::List(start @ Some(_)) => return Step::Open { tag: "ol", href: None, start },
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph | Tag::HtmlBlock => "p",
        // The page's own headings take the first two levels.
        Tag::Heading { level, .. } if level as u8 <= 2 => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    })
}
