//! Calls that write to a thread, which must be a child.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Call, ChildId, Turn};
use crate::side::boundary::{Message, Role};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InjectItems<'a> {
    pub thread_id: &'a ChildId,
    pub items: Vec<Injected<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Injected<'a> {
    /// From the parent's rollout, as it stands there.
    Recorded(&'a RawValue),
    Message(ResponseItem<'a>),
}

impl Call for InjectItems<'_> {
    const METHOD: &'static str = "thread/inject_items";
    type Reply = IgnoredAny;
}

/// A message as the Responses API has it, which is what `thread/inject_items` takes. It borrows, since images are large.
#[derive(Serialize)]
#[serde(tag = "type", rename = "message")]
pub struct ResponseItem<'a> {
    role: &'static str,
    content: Vec<Content<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    InputText { text: Cow<'a, str> },
    OutputText { text: Cow<'a, str> },
    InputImage { image_url: &'a str },
}

impl<'a> From<Message<'a>> for ResponseItem<'a> {
    fn from(Message { role, text, images }: Message<'a>) -> Self {
        let (role, text) = match role {
            Role::User => ("user", Content::InputText { text }),
            Role::Assistant => ("assistant", Content::OutputText { text }),
        };
        let images = images.iter().map(|image| Content::InputImage { image_url: image.data_url() });
        Self { role, content: std::iter::once(text).chain(images).collect() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartTurn<'a> {
    pub thread_id: ChildId,
    pub input: Vec<TurnInput<'a>>,
    #[serde(flatten)]
    pub settings: TurnSettings,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum TurnInput<'a> {
    Text { text: &'a str },
    Image { url: &'a str },
}

/// What a fork cannot set.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_policy: Option<Value>,
    /// An empty list takes away every place where a command could run or a file be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environments: Option<[Value; 0]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collaboration_mode: Option<Value>,
}

#[derive(Deserialize)]
pub struct TurnStarted {
    pub turn: Turn,
}

impl Call for StartTurn<'_> {
    const METHOD: &'static str = "turn/start";
    type Reply = TurnStarted;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interrupt<'a> {
    pub thread_id: &'a ChildId,
    /// Empty means whichever turn is starting or running.
    pub turn_id: &'a str,
}

impl Call for Interrupt<'_> {
    const METHOD: &'static str = "turn/interrupt";
    type Reply = IgnoredAny;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetName<'a> {
    pub thread_id: &'a ChildId,
    pub name: &'a str,
}

impl Call for SetName<'_> {
    const METHOD: &'static str = "thread/name/set";
    type Reply = IgnoredAny;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StopCommands<'a> {
    pub thread_id: &'a ChildId,
}

impl Call for StopCommands<'_> {
    const METHOD: &'static str = "thread/backgroundTerminals/clean";
    type Reply = IgnoredAny;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unsubscribe<'a> {
    pub thread_id: &'a ChildId,
}

impl Call for Unsubscribe<'_> {
    const METHOD: &'static str = "thread/unsubscribe";
    type Reply = IgnoredAny;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delete<'a> {
    pub thread_id: &'a ChildId,
}

impl Call for Delete<'_> {
    const METHOD: &'static str = "thread/delete";
    type Reply = IgnoredAny;
}
