//! A result as labelled messages for a chat channel, in its markup and within its limit.

mod markup;
mod packer;
mod spans;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::packer::Packer;
use self::spans::Style;
use super::{excerpt, is_too_deep};

/// Enough for a label such as `<b>BTW failed (10000/10000)</b>` and its newline.
const LABEL_ROOM: usize = 40;

/// A chat service.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// Up to 4,096 characters of HTML. Send it with `parse_mode: "HTML"`.
    Telegram,
    /// Up to 2,000 characters of Discord's Markdown.
    Discord,
    /// Up to 4,096 characters of WhatsApp's markup.
    WhatsApp,
}

/// One message, ready to send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelMessage {
    /// The text, in the channel's markup.
    pub text: String,
    /// Telegram's `parse_mode`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parse_mode: Option<&'static str>,
}

impl Channel {
    /// The messages that tell a question's result. `text` is Markdown, unless it is an error's message.
    pub fn messages(self, question: &str, text: &str, is_error: bool) -> Vec<ChannelMessage> {
        let mut packer = Packer::new(self, self.limit() - LABEL_ROOM);
        packer.add(&Style::PLAIN, &format!("Question: {}\n\n", excerpt(question, 200)));
        let is_plain = is_error || is_too_deep(text);
        let spans = if is_plain { vec![(Style::PLAIN, text.to_owned())] } else { spans::of(text) };
        spans.iter().for_each(|(style, text)| packer.add(style, text));

        let parts = packer.finish();
        let (open, close) = self.marks(&Style::BOLD);
        let (title, count) = (if is_error { "BTW failed" } else { "BTW" }, parts.len());
        let labelled = parts.into_iter().zip(1..).map(|(part, number)| {
            let place = if count > 1 { format!(" ({number}/{count})") } else { String::new() };
            let parse_mode = (self == Self::Telegram).then_some("HTML");
            ChannelMessage { text: format!("{open}{title}{place}{close}\n{part}"), parse_mode }
        });
        labelled.collect()
    }
}

#[cfg(test)]
mod tests;
