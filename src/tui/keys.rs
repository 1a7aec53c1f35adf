//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::app::App;
use super::picker::Picker;
use crate::terminal_text::inert;

pub fn handle(app: &mut App, event: Event) {
    let was_empty = app.session.input.is_empty();
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            app.session.status = None;
            if app.picker.is_some() { in_picker(app, key) } else { in_chat(app, key) }
        }
        // Terminals paste a line break as a carriage return.
        Event::Paste(text) => {
            app.session.input.insert_str(inert(&text.replace("\r\n", "\n").replace('\r', "\n")));
        }
        _ => {}
    }
    if was_empty && !app.session.input.is_empty() && !app.session.side.awaits_approval() {
        app.session.prepare();
    }
}

fn in_chat(app: &mut App, key: KeyEvent) {
    let session = &mut app.session;
    let page = session.scroll.height.saturating_sub(1).max(1) as isize;
    let is_one_line = session.input.lines().len() == 1;
    match (key.code, key.modifiers) {
        (KeyCode::Char(letter), KeyModifiers::CONTROL) => match letter {
            'c' if session.side.is_running() => session.side.cancel(),
            'c' | 'd' if session.input.is_empty() => app.has_quit = true,
            'u' if session.input.is_empty() => session.draft = Default::default(),
            'c' | 'u' => session.input = Default::default(),
            'j' => session.input.insert_newline(),
            'n' => app.recall(1),
            'p' => app.recall(-1),
            'r' => session.retry(),
            's' => session.keep(),
            't' => app.pick_thread(),
            'y' => app.copy(),
            'z' => session.undo_dismissal(),
            _ => drop(session.input.input(key)),
        },
        (KeyCode::Enter, KeyModifiers::NONE) => app.submit(),
        (KeyCode::Enter, _) => session.input.insert_newline(),
        (KeyCode::Esc, _) => session.dismiss(),
        (KeyCode::PageUp, _) => session.scroll_by(-page),
        (KeyCode::PageDown, _) => session.scroll_by(page),
        // The mouse is left to the terminal, for selecting. Its wheel arrives as these keys.
        (KeyCode::Up, _) if is_one_line => session.scroll_by(-1),
        (KeyCode::Down, _) if is_one_line => session.scroll_by(1),
        (KeyCode::End, _) if session.input.is_empty() => session.scroll.top = None,
        _ => drop(session.input.input(key)),
    }
}

fn in_picker(app: &mut App, key: KeyEvent) {
    let Some(picker) = &mut app.picker else { return };
    match (key.code, key.modifiers) {
        (KeyCode::Up, _) => picker.move_by(-1),
        (KeyCode::Down, _) => picker.move_by(1),
        (KeyCode::PageUp, _) => picker.move_by(-10),
        (KeyCode::PageDown, _) => picker.move_by(10),
        (KeyCode::Enter, _) => {
            if let Some(chosen) = app.picker.take().and_then(Picker::into_choice) {
                app.open(chosen);
            }
        }
        (KeyCode::Esc, _) | (KeyCode::Char('c' | 't'), KeyModifiers::CONTROL) => app.picker = None,
        _ => {}
    }
}
