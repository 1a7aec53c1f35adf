//! The thread's messages, as far as they are loaded, and their rows on the screen.

use btw::{History, Message, Role, Thread};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use crate::terminal_text::{markdown, plain, prefixed};

pub struct Parent {
    pub thread: Thread,
    pub working: bool,
    /// Leads to the messages before those that are loaded.
    pub older: Option<String>,
    messages: Vec<Rendered>,
    width: usize,
}

struct Rendered {
    message: Message,
    rows: Vec<Line<'static>>,
}

impl Parent {
    pub fn new(page: History) -> Self {
        let mut parent =
            Self { thread: page.thread.clone(), working: false, older: None, messages: Vec::new(), width: 0 };
        parent.refresh(page);
        parent
    }

    /// Takes in the newest page. If it does not reach back to what is loaded, it replaces that.
    pub fn refresh(&mut self, page: History) {
        let first = page.messages.first().map(|message| &message.id);
        let overlap = self.messages.iter().rposition(|loaded| Some(&loaded.message.id) == first);
        if overlap.is_none() {
            self.older = page.next_cursor;
        }
        let mut known = self.messages.split_off(overlap.unwrap_or(0)).into_iter();
        for message in page.messages {
            let unchanged = known.next().filter(|known| known.message == message);
            self.messages.push(unchanged.unwrap_or_else(|| Rendered::new(message, self.width)));
        }
        (self.thread, self.working) = (page.thread, page.working);
    }

    /// Takes in the page before, and returns how many rows that added at the top.
    pub fn prepend(&mut self, page: History) -> usize {
        let older: Vec<_> = page.messages.into_iter().map(|message| Rendered::new(message, self.width)).collect();
        let rows = older.iter().map(|message| message.rows.len()).sum();
        self.messages.splice(..0, older);
        self.older = page.next_cursor;
        rows
    }

    pub fn rows(&mut self, width: usize) -> impl Iterator<Item = &Line<'static>> + Clone {
        if std::mem::replace(&mut self.width, width) != width {
            self.messages.iter_mut().for_each(|loaded| loaded.rows = render(&loaded.message, width));
        }
        self.messages.iter().flat_map(|loaded| &loaded.rows)
    }
}

impl Rendered {
    fn new(message: Message, width: usize) -> Self {
        // Until the first frame, the width is not known.
        Self { rows: if width == 0 { Vec::new() } else { render(&message, width) }, message }
    }
}

fn render(message: &Message, width: usize) -> Vec<Line<'static>> {
    let (text, inner) = (&message.text, width.saturating_sub(2));
    let (mark, rows) = match message.role {
        Role::User => ("› ".cyan().bold(), plain(text, Style::new().bold(), inner)),
        Role::Assistant => ("• ".into(), markdown(text, inner)),
        Role::Tool => return prefixed("└ ".dim(), "  ".into(), plain(text, Style::new().dim(), inner)),
    };
    [Line::default()].into_iter().chain(prefixed(mark, "  ".into(), rows)).collect()
}
