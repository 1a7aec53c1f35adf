//! Where a command shows its answer and its remarks.

use std::fs::File;
use std::io::{self, Write};

use btw::Outcome;

use crate::terminal_text::inert;

/// Somewhere to show an answer as it arrives.
pub trait Output {
    fn delta(&mut self, text: &str) -> io::Result<()>;
    /// The text so far was not the answer.
    fn void(&mut self);
    fn note(&mut self, text: &str);
    /// Gets out of the way of a prompt, until the next call.
    fn pause(&mut self) {}
    fn finish(&mut self, outcome: &Outcome) -> io::Result<()>;
}

/// Says something on stderr, if anyone is still there.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", inert(text)).ok();
}

/// The terminal's input, also where stdin is a pipe.
pub fn keyboard() -> io::Result<File> {
    File::open("/dev/tty")
}
