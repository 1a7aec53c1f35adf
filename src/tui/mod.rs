//! `btw` with no arguments: a side chat in the terminal, beside a live view of the thread.

mod app;
mod keys;
mod parent;
mod side_chat;
mod view;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use btw::{Btw, Question};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, EventStream};
use crossterm::execute;
use futures_util::StreamExt;
use ratatui::DefaultTerminal;
use tokio::time::{Instant, sleep_until};

use self::app::App;
use crate::terminal_text::inert;

const FRAME: Duration = Duration::from_millis(16);
const SPIN: Duration = Duration::from_millis(100);

/// The terminal in raw mode, until this is dropped.
struct Screen(DefaultTerminal);

impl Screen {
    fn enter() -> io::Result<Self> {
        let screen = Self(ratatui::try_init()?);
        execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // After a hang-up there is no terminal left to restore.
        execute!(io::stdout(), DisableBracketedPaste, crossterm::cursor::Show).ok();
        ratatui::try_restore().ok();
    }
}

/// `template` is a question that lacks only its text.
pub async fn run(btw: &Btw, template: Question) -> Result<()> {
    let mut app = App::new(btw.clone(), template, std::env::current_dir()?);
    let mut screen = Screen::enter()?;
    let mut input = EventStream::new();
    // When the next frame is due. While nothing happens none is, and the loop sleeps.
    let (mut due, mut earliest) = (Some(Instant::now()), Instant::now());
    while !app.has_quit {
        tokio::select! {
            biased;
            () = sleep_until(due.unwrap_or(earliest)), if due.is_some() => {
                let began = Instant::now();
                screen.0.draw(|frame| view::draw(frame, &mut app))?;
                earliest = Instant::now() + FRAME.max(began.elapsed());
                due = app.side.is_running().then(|| earliest + SPIN);
                continue;
            }
            event = input.next() => match event {
                Some(event) => keys::handle(&mut app, event?),
                None => break,
            },
            () = app.progress() => {}
        }
        due = Some(earliest);
        if let Some(text) = app.to_copy.take() {
            execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
        }
    }
    drop(screen);
    // Repeated here, where it outlasts the screen and can be selected in one piece.
    Ok(app.kept.iter().try_for_each(|command| writeln!(io::stdout(), "Kept side chat: {}", inert(command)))?)
}
