//! The answer as rendered Markdown on a terminal.
//!
//! Finished blocks are printed for good. The block that is still growing is redrawn below them, over the spinner.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use btw::Outcome;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use parking_lot::Mutex;
use pulldown_cmark::{Options, Parser};
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use ratatui::text::Line;

use super::output::Output;
use crate::terminal_text::{markdown, markdown_with_whole_code, plain, wants_color};

const FRAME: Duration = Duration::from_millis(50);

pub struct Live {
    spinner: Option<ProgressBar>,
    /// The text that is not printed for good yet. The spinner's thread draws it.
    growing: Arc<Mutex<String>>,
    next_look: Instant,
    printed_any: bool,
}

impl Live {
    pub fn is_possible() -> bool {
        let is_capable = std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        is_capable && io::stdout().is_terminal() && io::stderr().is_terminal()
    }

    pub fn new() -> Self {
        let mut live = Self { spinner: None, growing: Arc::default(), next_look: Instant::now(), printed_any: false };
        live.spinner();
        live
    }

    fn spinner(&mut self) -> &ProgressBar {
        self.spinner.get_or_insert_with(|| {
            let growing = self.growing.clone();
            let draw_growing = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                let (width, height) = size();
                let rows = markdown(&growing.lock(), width);
                out.write_str(&ansi(&rows[rows.len().saturating_sub(height.saturating_sub(3))..])).ok();
            };
            let style = ProgressStyle::with_template("{growing}{spinner} {elapsed}  Ctrl-C cancels")
                .unwrap_or_else(|_| ProgressStyle::default_spinner())
                .with_key("growing", draw_growing);
            let spinner = ProgressBar::new_spinner().with_style(style);
            spinner.enable_steady_tick(FRAME);
            spinner
        })
    }

    fn render(&mut self, source: &str) -> String {
        let gap = if std::mem::replace(&mut self.printed_any, true) { "\n" } else { "" };
        format!("{gap}{}", rendered(source))
    }
}

impl Output for Live {
    fn delta(&mut self, text: &str) -> io::Result<()> {
        self.growing.lock().push_str(text);
        self.spinner();
        let now = Instant::now();
        if now < self.next_look {
            return Ok(());
        }
        let finished = take_finished_blocks(&mut self.growing.lock());
        self.next_look = Instant::now() + FRAME.max(4 * now.elapsed());
        if finished.trim().is_empty() {
            return Ok(());
        }
        let rendered = self.render(&finished);
        self.spinner().suspend(|| io::stdout().write_all(rendered.as_bytes()))
    }

    fn void(&mut self) {
        self.growing.lock().clear();
        if std::mem::take(&mut self.printed_any) {
            self.note("The answer starts again.");
        }
    }

    fn note(&mut self, text: &str) {
        let rows = ansi(&plain(&format!("· {text}"), Style::new().dim(), size().0));
        self.spinner().suspend(|| io::stderr().write_all(rows.as_bytes())).ok();
    }

    fn pause(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }

    fn finish(&mut self, _: &Outcome) -> io::Result<()> {
        self.pause();
        let rest = std::mem::take(&mut *self.growing.lock());
        if rest.trim().is_empty() { Ok(()) } else { io::stdout().write_all(self.render(&rest).as_bytes()) }
    }
}

/// Markdown for a terminal that scrolls. It wraps long lines of code by itself, and so they are copied whole.
pub fn rendered(source: &str) -> String {
    ansi(&markdown_with_whole_code(source, size().0))
}

/// Removes and returns all blocks but the last. The unfinished line is not looked at: it may yet join the block before.
fn take_finished_blocks(text: &mut String) -> String {
    let whole_lines = &text[..text.rfind('\n').unwrap_or(0)];
    if btw::is_too_deep(whole_lines) {
        return String::new();
    }
    let (mut last_start, mut covered) = (0, 0);
    for (_, range) in Parser::new_ext(whole_lines, Options::ENABLE_TABLES).into_offset_iter() {
        if range.start >= covered {
            (last_start, covered) = (range.start, range.end);
        }
    }
    let cut = text[..last_start].rfind('\n').map_or(0, |newline| newline + 1);
    text.drain(..cut).collect()
}

pub fn ansi(rows: &[Line]) -> String {
    let (mut text, color) = (String::new(), wants_color());
    for row in rows {
        for span in &row.spans {
            let style = if color { span.style } else { Style::new() };
            write!(text, "{}", style.into_crossterm().apply(&span.content)).ok();
        }
        text.push('\n');
    }
    text
}

pub fn size() -> (usize, usize) {
    let known = crossterm::terminal::size().ok().filter(|(width, _)| *width > 0);
    known.map_or((80, 24), |(width, height)| (width.into(), height.into()))
}
