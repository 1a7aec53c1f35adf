//! The thread's messages, as far as they are loaded, and their rows on the screen.

use btw::{Message, Role, Thread, ToolStatus};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use crate::follow::{Update, shown_text};
use crate::terminal_text::{age, markdown, plain, prefixed, tool_style};

#[derive(Default)]
pub struct Parent {
    pub thread: Thread,
    pub has_older: bool,
    messages: Vec<Rendered>,
    width: usize,
}

struct Rendered {
    message: Message,
    rows: Vec<Line<'static>>,
}

impl Parent {
    /// Returns how many rows it added above all others.
    pub fn apply(&mut self, update: Update) -> usize {
        let is_above = update.start == 0 && update.removed == 0 && !self.messages.is_empty();
        // Until the first frame, the width is not known.
        let rows = |message: &Message| if self.width == 0 { Vec::new() } else { render(message, self.width) };
        let fresh: Vec<_> =
            update.messages.into_iter().map(|message| Rendered { rows: rows(&message), message }).collect();
        let added = fresh.iter().map(|fresh| fresh.rows.len()).sum();
        self.messages.splice(update.start..update.start + update.removed, fresh);
        (self.thread, self.has_older) = (update.thread, update.has_older);
        if is_above { added } else { 0 }
    }

    /// Whether an age on the screen is growing.
    pub fn is_ticking(&self) -> bool {
        self.thread.state.is_live() || self.messages.last().is_some_and(|last| last.message.started_at.is_some())
    }

    pub fn rows(&mut self, width: usize) -> impl Iterator<Item = &Line<'static>> + Clone {
        let is_resized = std::mem::replace(&mut self.width, width) != width;
        for loaded in self.messages.iter_mut().filter(|loaded| is_resized || loaded.message.started_at.is_some()) {
            loaded.rows = render(&loaded.message, width);
        }
        self.messages.iter().flat_map(|loaded| &loaded.rows)
    }
}

fn render(message: &Message, width: usize) -> Vec<Line<'static>> {
    let (mut text, inner) = (shown_text(message), width.saturating_sub(2));
    if message.status == Some(ToolStatus::Running) {
        let phase = message.note.as_deref().unwrap_or("running");
        text += &message.started_at.map_or(format!("  ({phase})"), |started| format!("  ({phase}, {})", age(started)));
    }
    let (mark, rows) = match message.role {
        Role::User => ("› ".cyan().bold(), plain(&text, Style::new().bold(), inner)),
        Role::Assistant => ("• ".into(), markdown(&text, inner)),
        Role::Tool => return prefixed("└ ".dim(), "  ".into(), plain(&text, tool_style(message.status), inner)),
    };
    [Line::default()].into_iter().chain(prefixed(mark, "  ".into(), rows)).collect()
}
