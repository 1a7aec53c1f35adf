//! The live list of threads to pick from.

use std::path::PathBuf;
use std::time::Duration;

use btw::{Btw, Thread};
use futures_util::StreamExt;
use futures_util::stream::{self, LocalBoxStream};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, List, ListState};

use crate::follow::threads_to_pick;
use crate::terminal_text::{age, inert, state_style};

const REFRESH: Duration = Duration::from_secs(1);

pub struct Picker {
    lists: LocalBoxStream<'static, btw::Result<[Vec<Thread>; 2]>>,
    /// This repository's come first.
    threads: Vec<Thread>,
    title: String,
    /// By id, since the order changes under it.
    selected: Option<String>,
    view: ListState,
}

impl Picker {
    pub fn new(btw: Btw, folder: PathBuf, selected: Option<String>) -> Self {
        let lists = stream::unfold(Duration::ZERO, move |pause| {
            let (btw, folder) = (btw.clone(), folder.clone());
            async move {
                tokio::time::sleep(pause).await;
                Some((threads_to_pick(&btw, &folder).await, REFRESH))
            }
        });
        Self {
            lists: lists.boxed_local(),
            threads: Vec::new(),
            title: "Looking…".into(),
            selected,
            view: ListState::default(),
        }
    }

    pub async fn progress(&mut self) {
        match self.lists.next().await {
            Some(Ok(lists)) => {
                self.threads = lists.concat();
                self.title = if self.threads.is_empty() { "No Codex threads yet" } else { "Threads" }.into();
                self.move_by(0);
            }
            Some(Err(error)) => (self.threads, self.title) = (Vec::new(), error.message),
            None => std::future::pending().await,
        }
    }

    pub fn move_by(&mut self, rows: isize) {
        let index = self.index().unwrap_or(0).saturating_add_signed(rows);
        if let Some(thread) = self.threads.get(index).or(self.threads.last()) {
            self.selected = Some(thread.id.clone());
        }
    }

    pub fn into_choice(self) -> Option<String> {
        self.selected.filter(|_| !self.threads.is_empty())
    }

    fn index(&self) -> Option<usize> {
        self.threads.iter().position(|thread| Some(&thread.id) == self.selected.as_ref())
    }

    /// `waiting` are the threads whose side chat waits for an approval.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, waiting: &[String]) {
        let row = |thread: &Thread| {
            let folder = inert(&thread.cwd.file_name().unwrap_or_default().to_string_lossy());
            let indent = if thread.parent_id.is_some() { "└ " } else { "" };
            Line::from(vec![
                Span::styled(format!("{:<11} {:>4}  ", thread.state, age(thread.since)), state_style(thread.state)),
                if waiting.contains(&thread.id) {
                    "side chat needs approval  ".yellow().bold()
                } else {
                    Span::default()
                },
                folder.cyan(),
                format!("  {indent}{}  ", inert(&thread.title)).into(),
                inert(thread.activity.as_deref().unwrap_or_default()).dim(),
            ])
        };
        let block = Block::bordered().border_type(BorderType::Rounded).title(format!(" {} ", inert(&self.title)));
        let list = List::new(self.threads.iter().map(row))
            .block(block)
            .highlight_symbol("› ")
            .highlight_style(Style::new().bold());
        self.view.select(self.index());
        frame.render_stateful_widget(list, area, &mut self.view);
    }
}
