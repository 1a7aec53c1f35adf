//! A parent's id and a child's id are different types, and every call that writes takes a child's.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

/// A thread that is not ours. It can only be read and forked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ThreadId(pub String);

/// A thread that we forked, or a sub-agent of one. It has no constructor: only Codex's messages name one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChildId(String);

impl ThreadId {
    /// Whether `text` has the form of a whole id, which also makes it safe in a file's name.
    pub fn is_well_formed(text: &str) -> bool {
        text.len() == uuid::fmt::Hyphenated::LENGTH && uuid::Uuid::try_parse(text).is_ok()
    }
}

impl From<&str> for ThreadId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl ChildId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for ChildId {
    fn borrow(&self) -> &str {
        &self.0
    }
}
