//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::app::App;
use crate::terminal_text::inert;

pub fn handle(app: &mut App, event: Event) {
    let was_empty = app.input.is_empty();
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            app.status = None;
            if app.picker.is_some() { in_picker(app, key) } else { in_chat(app, key) }
        }
        // Terminals paste a line break as a carriage return.
        Event::Paste(text) => drop(app.input.insert_str(inert(&text.replace("\r\n", "\n").replace('\r', "\n")))),
        _ => {}
    }
    if was_empty && !app.input.is_empty() && !app.side.awaits_approval() {
        app.prepare();
    }
}

fn in_chat(app: &mut App, key: KeyEvent) {
    let page = app.scroll.height.saturating_sub(1).max(1) as isize;
    let is_one_line = app.input.lines().len() == 1;
    match (key.code, key.modifiers) {
        (KeyCode::Char(letter), KeyModifiers::CONTROL) => match letter {
            'c' if app.side.is_running() => app.side.cancel(),
            'c' | 'd' if app.input.is_empty() => app.has_quit = true,
            'c' | 'u' => app.input = Default::default(),
            'j' => app.input.insert_newline(),
            'r' => app.retry(),
            's' => app.keep(),
            't' => app.pick_thread(),
            'y' => app.copy(),
            _ => drop(app.input.input(key)),
        },
        (KeyCode::Enter, KeyModifiers::NONE) => app.submit(),
        (KeyCode::Enter, _) => app.input.insert_newline(),
        (KeyCode::Esc, _) => app.dismiss(),
        (KeyCode::PageUp, _) => app.scroll_by(-page),
        (KeyCode::PageDown, _) => app.scroll_by(page),
        // The mouse is left to the terminal, for selecting. Its wheel arrives as these keys.
        (KeyCode::Up, _) if is_one_line => app.scroll_by(-1),
        (KeyCode::Down, _) if is_one_line => app.scroll_by(1),
        (KeyCode::End, _) if app.input.is_empty() => app.scroll.top = None,
        _ => drop(app.input.input(key)),
    }
}

fn in_picker(app: &mut App, key: KeyEvent) {
    let Some((threads, list)) = &mut app.picker else { return };
    match (key.code, key.modifiers) {
        (KeyCode::Up, _) => list.select_previous(),
        (KeyCode::Down, _) => list.select_next(),
        (KeyCode::PageUp, _) => list.scroll_up_by(10),
        (KeyCode::PageDown, _) => list.scroll_down_by(10),
        (KeyCode::Enter, _) => {
            let chosen = list.selected().and_then(|index| threads.get(index).or(threads.last()));
            let chosen = chosen.map(|thread| thread.id.clone());
            app.picker = None;
            if chosen.is_some() && chosen.as_ref() != app.parent.as_ref().ok().map(|parent| &parent.thread.id) {
                app.open(chosen);
            }
        }
        (KeyCode::Esc, _) | (KeyCode::Char('c' | 't'), KeyModifiers::CONTROL) => app.picker = None,
        _ => {}
    }
}
