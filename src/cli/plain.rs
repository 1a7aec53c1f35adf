//! The answer as plain text, for a pipe or a file.

use std::io::{self, Write};

use btw::Outcome;

use super::output::{Output, note};
use crate::terminal_text::inert;

/// A pipe cannot take text back. When the answer starts over, what it repeats is not written twice, and if it turns
/// out different it starts on a new line.
pub struct Plain<W> {
    out: W,
    written: String,
    /// How much of `written` the current attempt has reached.
    reached: usize,
}

impl<W: Write> Plain<W> {
    pub fn new(out: W) -> Self {
        Self { out, written: String::new(), reached: 0 }
    }

    fn start_again(&mut self) -> io::Result<()> {
        self.end_line()?;
        note("The answer starts again.");
        self.written.truncate(self.reached);
        self.write(&self.written.clone())
    }

    fn end_line(&mut self) -> io::Result<()> {
        if self.written.is_empty() || self.written.ends_with('\n') { Ok(()) } else { self.write("\n") }
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(inert(text).as_bytes())?;
        self.out.flush()
    }
}

impl<W: Write> Output for Plain<W> {
    fn delta(&mut self, text: &str) -> io::Result<()> {
        let ahead = &self.written[self.reached..];
        let new = match text.strip_prefix(ahead) {
            Some(new) => new,
            None if ahead.starts_with(text) => "",
            None => {
                self.start_again()?;
                text
            }
        };
        self.reached += text.len();
        self.written.push_str(new);
        self.write(new)
    }

    fn void(&mut self) {
        self.reached = 0;
    }

    fn note(&mut self, text: &str) {
        note(text);
    }

    fn finish(&mut self, outcome: &Outcome) -> io::Result<()> {
        if !outcome.is_error && self.reached < self.written.len() {
            self.start_again()?;
        }
        self.end_line()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_retry(first: &[&str], second: &[&str]) -> String {
        let mut plain = Plain::new(Vec::new());
        first.iter().for_each(|text| plain.delta(text).unwrap());
        plain.void();
        second.iter().for_each(|text| plain.delta(text).unwrap());
        String::from_utf8(plain.out).unwrap()
    }

    #[test]
    fn a_retry_that_repeats_itself_is_written_once() {
        assert_eq!(after_retry(&["The an", "swer"], &["The", " answer is", " 42"]), "The answer is 42");
    }

    #[test]
    fn a_retry_that_differs_is_written_whole_on_its_own_line() {
        assert_eq!(after_retry(&["The answer"], &["The ", "result ", "is 42"]), "The answer\nThe result is 42");
    }
}
