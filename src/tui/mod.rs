//! `btw` with no arguments: a side chat in the terminal, beside a live view of the thread.

mod app;
mod keys;
mod parent;
mod picker;
mod session;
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
use self::parent::Parent;
use crate::terminal_text::inert;

const FRAME: Duration = Duration::from_millis(16);
const SPIN: Duration = Duration::from_millis(100);
/// For the ages on the screen.
const TICK: Duration = Duration::from_secs(1);
const SLOW_TICK: Duration = Duration::from_secs(10);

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

/// `first` has the options of every question. If it has a text, it is asked.
pub async fn run(btw: &Btw, first: Question) -> Result<()> {
    let mut app = App::new(btw.clone(), first, std::env::current_dir()?);
    let mut screen = Screen::enter()?;
    let mut input = EventStream::new();
    // When the next frame is due, and how soon after the last it may be drawn.
    let (mut due, mut earliest) = (Instant::now(), Instant::now());
    while !app.has_quit {
        tokio::select! {
            biased;
            () = sleep_until(due) => {
                let began = Instant::now();
                screen.0.draw(|frame| view::draw(frame, &mut app))?;
                earliest = Instant::now() + FRAME.max(began.elapsed());
                let is_ticking = app.session.parent.as_ref().is_some_and(Parent::is_ticking);
                let pause = if app.session.side.is_running() { SPIN } else if is_ticking { TICK } else { SLOW_TICK };
                due = earliest + pause;
                continue;
            }
            event = input.next() => match event {
                Some(event) => keys::handle(&mut app, event?),
                None => break,
            },
            () = app.progress() => {}
        }
        due = earliest;
        if let Some(text) = app.to_copy.take() {
            execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
        }
    }
    drop(screen);
    // Repeated here, where it outlasts the screen and can be selected in one piece.
    let mut kept = app.others.iter().chain([&app.session]).flat_map(|session| &session.kept);
    Ok(kept.try_for_each(|command| writeln!(io::stdout(), "Kept side chat: {}", inert(command)))?)
}
