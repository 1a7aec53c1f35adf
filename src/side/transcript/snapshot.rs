//! Bounds a conversation and writes it out as quoted reference text.

use std::collections::VecDeque;

use crate::side::boundary::quote;
use crate::side::excerpt;

/// About 64,000 tokens, which leaves room in a context of 128,000.
const BUDGET: usize = 256 << 10;
/// A longer message loses its middle.
const LONGEST_MESSAGE: usize = 64 << 10;
const NO_RESULT: &str = " has no result so far";
const HEADING: &str = "This is the main conversation so far, oldest first, with one quoted message on each line.";

#[derive(Debug)]
pub(super) struct Snapshot {
    pub text: String,
    pub is_empty: bool,
    /// What was left out, in sentences.
    pub omissions: Vec<String>,
}

#[derive(Default)]
pub(super) struct Builder {
    /// The newest entries, within the budget.
    entries: VecDeque<Entry>,
    bytes: usize,
    /// How many entries came before those.
    dropped: usize,
    /// The newest prompt among the dropped. It is the running one if no later prompt is left.
    dropped_prompt: Option<Entry>,
    /// What the last rewind took away.
    undone: VecDeque<Entry>,
}

struct Entry {
    role: String,
    text: String,
    is_shortened: bool,
    /// The id of a tool call that has no result yet.
    awaits: Option<String>,
}

impl Entry {
    fn size(&self) -> usize {
        self.role.len() + self.text.len() + 8
    }

    fn is_prompt(&self) -> bool {
        self.role == "user"
    }

    fn line(&self) -> String {
        let outcome = if self.awaits.is_some() { NO_RESULT } else { "" };
        format!("{}: {}", self.role, quote(&format!("{}{outcome}", self.text)))
    }
}

impl Builder {
    pub fn len(&self) -> usize {
        self.dropped + self.entries.len()
    }

    pub fn message(&mut self, role: &str, text: &str) {
        let text = text.trim();
        if text.is_empty() {
            return;
        }
        let is_shortened = text.len() > LONGEST_MESSAGE;
        let text = if is_shortened {
            let (head, tail) = (LONGEST_MESSAGE / 2, text.len() - LONGEST_MESSAGE / 2);
            format!("{}\n[…]\n{}", &text[..text.floor_char_boundary(head)], &text[text.ceil_char_boundary(tail)..])
        } else {
            text.to_owned()
        };
        let role = role.chars().filter(|letter| letter.is_alphanumeric()).take(20).collect();
        self.push(Entry { role, text, is_shortened, awaits: None });
    }

    pub fn call(&mut self, id: &str, call: &str) {
        self.push(Entry {
            role: "tool".into(),
            text: excerpt(call, 1_000),
            is_shortened: false,
            awaits: Some(id.into()),
        });
    }

    /// Returns whether a call was waiting for it.
    pub fn result(&mut self, id: &str, output: &str) -> bool {
        // A result follows its call closely. The bound keeps a file of stray results from taking quadratic time.
        let mut recent = self.entries.iter_mut().rev().take(256);
        let Some(call) = recent.find(|entry| entry.awaits.as_deref() == Some(id)) else { return false };
        let outcome = format!(" → {}", excerpt(output, 240));
        self.bytes += outcome.len();
        call.text += &outcome;
        call.awaits = None;
        self.shrink();
        true
    }

    /// Takes away all but the first `length` entries.
    pub fn undo(&mut self, length: usize) {
        self.undone = self.entries.split_off(length.saturating_sub(self.dropped).min(self.entries.len()));
        self.bytes -= self.undone.iter().map(Entry::size).sum::<usize>();
        if length < self.dropped {
            (self.dropped, self.dropped_prompt) = (length, None);
        }
    }

    /// Appends what the last [`undo`](Self::undo) took away.
    pub fn redo(&mut self) {
        for entry in std::mem::take(&mut self.undone) {
            self.push(entry);
        }
    }

    /// `skipped` tells of what could not be read.
    pub fn finish(self, skipped: Option<String>) -> Snapshot {
        let prompt = self.dropped_prompt.filter(|_| !self.entries.iter().any(Entry::is_prompt));
        let left_out = self.dropped - usize::from(prompt.is_some());
        let kept: Vec<_> = prompt.iter().chain(&self.entries).collect();
        let cut = match (left_out, kept.iter().filter(|entry| entry.is_shortened).count()) {
            (0, 0) => None,
            (_, 0) => Some(format!("To fit, {left_out} older messages were left out.")),
            (0, long) => Some(format!("To fit, the middle of {long} long messages was left out.")),
            (_, long) => {
                Some(format!("To fit, {left_out} older messages and the middle of {long} long ones were left out."))
            }
        };
        let omissions: Vec<_> = skipped.into_iter().chain(cut).collect();
        let mut lines = vec![HEADING.to_owned()];
        lines.extend(omissions.iter().cloned());
        lines.extend(kept.iter().map(|entry| entry.line()));
        Snapshot { text: lines.join("\n"), is_empty: kept.is_empty(), omissions }
    }

    fn push(&mut self, entry: Entry) {
        self.bytes += entry.size();
        self.entries.push_back(entry);
        self.shrink();
    }

    fn shrink(&mut self) {
        while self.bytes > BUDGET
            && let Some(oldest) = self.entries.pop_front()
        {
            self.bytes -= oldest.size();
            self.dropped += 1;
            if oldest.is_prompt() {
                self.dropped_prompt = Some(oldest);
            }
        }
    }
}
