//! The messages that follow the inherited history, the same for every runtime.

use std::borrow::Cow;

use super::{Exchange, Image, InFlight, Question};

const PROMPT: &str = include_str!("boundary.txt").trim_ascii_end();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    User,
    Assistant,
}

#[derive(Debug)]
pub(crate) struct Message<'a> {
    pub role: Role,
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
}

impl<'a> Message<'a> {
    pub fn new(role: Role, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role, text: text.into(), images: &[] }
    }
}

/// What goes between the inherited history and the question: the running turn, the boundary, earlier exchanges.
pub(crate) fn preamble(question: &Question) -> Vec<Message<'_>> {
    let running = question.in_flight.as_ref().and_then(running_turn);
    running.into_iter().chain(side_chat(&question.history)).collect()
}

/// The boundary and the exchanges after it.
pub(crate) fn side_chat(history: &[Exchange]) -> impl Iterator<Item = Message<'_>> {
    let exchanges = history.iter().flat_map(|exchange| {
        [Message::new(Role::User, &exchange.question), Message::new(Role::Assistant, &exchange.answer)]
    });
    // The user's role, because compaction keeps those messages and drops the developer's.
    std::iter::once(Message::new(Role::User, PROMPT)).chain(exchanges)
}

pub(crate) fn question(question: &Question) -> Message<'_> {
    Message { images: &question.images, ..Message::new(Role::User, &question.text) }
}

/// Inherited text as a JSON string without `<`, so that it can neither end its quotation nor spell the boundary.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('<', "\\u003c")
}

fn running_turn(turn: &InFlight) -> Option<Message<'static>> {
    let parts = [("The main task is working on this request", &turn.prompt), ("Its reply so far", &turn.partial)];
    let lines: Vec<_> = parts
        .into_iter()
        .filter_map(|(label, text)| Some(format!("{label}: {}", quote(text.as_deref().filter(|t| !t.is_empty())?))))
        .collect();
    (!lines.is_empty()).then(|| Message::new(Role::User, lines.join("\n")))
}
