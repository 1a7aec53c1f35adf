//! The messages that follow the inherited history, the same for every runtime.

use std::borrow::Cow;
use std::time::SystemTime;

pub(crate) use super::quote;
use super::{Exchange, Image, InFlight, MainTask, Question};

const PROMPT: &str = include_str!("boundary.txt").trim_ascii_end();
/// Ends a side chat that is kept. It also tells such a thread from one that has had a turn of its own.
pub(crate) const KEPT: &str =
    "This side chat is now a conversation of its own. The messages that follow are live: do what they ask.";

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

/// What goes between the inherited history and the question: the running turn, the main task's present, the
/// boundary, earlier exchanges.
pub(crate) fn preamble<'a>(question: &'a Question, main_task: Option<&MainTask>) -> Vec<Message<'a>> {
    let running = question.in_flight.as_ref().and_then(running_turn);
    let present = main_task.map(|task| Message::new(Role::User, task.block(SystemTime::now())));
    running.into_iter().chain(present).chain(side_chat(&question.history)).collect()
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
    Message { images: &question.images, ..Message::new(Role::User, question.prompt()) }
}

fn running_turn(turn: &InFlight) -> Option<Message<'static>> {
    let parts = [("The main task is working on this request", &turn.prompt), ("Its reply so far", &turn.partial)];
    let lines: Vec<_> = parts
        .into_iter()
        .filter_map(|(label, text)| Some(format!("{label}: {}", quote(text.as_deref().filter(|t| !t.is_empty())?))))
        .collect();
    (!lines.is_empty()).then(|| Message::new(Role::User, lines.join("\n")))
}
