//! Draws one frame: a header, the log with the side chat at its end, the input and the hints.

use std::time::UNIX_EPOCH;

use btw::Thread;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, List, ListState, Padding, Paragraph};
use ratatui_textarea::WrapMode;

use super::app::App;
use crate::terminal_text::{age, inert, plain, wants_color};

const SPINNER: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];

pub fn draw(frame: &mut Frame, app: &mut App) {
    let width = usize::from(frame.area().width);
    let footer = match &app.status {
        Some(status) => plain(status, Style::new().yellow(), width),
        None => plain(&hints(app).join("  "), Style::new().dim(), width),
    };
    let input_rows = plain(&format!("{} ", app.typed()), Style::new(), width.saturating_sub(4)).len();
    let heights = [1, 0, input_rows.clamp(1, 6) + 2, footer.len().min(3)].map(|rows| match rows {
        0 => Constraint::Fill(1),
        rows => Constraint::Length(rows as u16),
    });
    let [header_area, log_area, input_area, footer_area] = Layout::vertical(heights).areas(frame.area());

    draw_header(frame, app, header_area);
    match &mut app.picker {
        Some((threads, list)) => draw_picker(frame, threads, list, log_area),
        None => draw_log(frame, app, log_area),
    }
    draw_input(frame, app, input_area);
    frame.render_widget(Paragraph::new(footer), footer_area);
    if !wants_color() {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

fn draw_header(frame: &mut Frame, app: &App, area: Rect) {
    let (title, state) = match &app.parent {
        Ok(parent) => {
            (inert(&parent.thread.title), if parent.working { " ● working".green() } else { " ○ idle".dim() })
        }
        Err(_) => Default::default(),
    };
    let [left, right] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(state.width() as u16)]).areas(area);
    frame.render_widget(Line::from(vec![" btw ".magenta().reversed().bold(), " ".into(), title.bold()]), left);
    frame.render_widget(state, right);
}

fn draw_log(frame: &mut Frame, app: &mut App, area: Rect) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let parent = match &mut app.parent {
        Ok(parent) => parent,
        Err(notice) => {
            let rows = plain(&format!("\n{notice}"), Style::new(), width);
            return frame.render_widget(Paragraph::new(rows), area);
        }
    };
    let side = app.side.rows(width);
    let rows = parent.rows(width).chain(&side);
    app.scroll.height = height;
    app.scroll.last_top = rows.clone().count().saturating_sub(height);
    app.scroll.top = app.scroll.top.filter(|top| *top < app.scroll.last_top);
    for (row, place) in rows.skip(app.scroll.top.unwrap_or(app.scroll.last_top)).zip(area.rows()) {
        frame.render_widget(row, place);
    }
}

fn draw_picker(frame: &mut Frame, threads: &[Thread], list: &mut ListState, area: Rect) {
    let rows = threads.iter().map(|thread| {
        let folder = inert(&thread.cwd.file_name().unwrap_or_default().to_string_lossy());
        Line::from(vec![
            format!("{:>8}  ", age(thread.updated_at)).dim(),
            folder.cyan(),
            "  ".into(),
            inert(&thread.title).into(),
        ])
    });
    let title = if threads.is_empty() { " No Codex threads yet " } else { " Threads " };
    let block = Block::bordered().border_type(BorderType::Rounded).title(title);
    frame.render_stateful_widget(
        List::new(rows).block(block).highlight_symbol("› ").highlight_style(Style::new().bold()),
        area,
        list,
    );
}

fn draw_input(frame: &mut Frame, app: &mut App, area: Rect) {
    let mut block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().magenta());
    if app.side.is_running() && !app.side.awaits_approval() {
        let step = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() / 100 % SPINNER.len() as u128;
        block = block.title(format!(" {} answering ", SPINNER[step as usize]));
    }
    if app.scroll.top.is_some() {
        block = block.title(Line::from(" ↓ more below ").right_aligned());
    }
    app.input.set_placeholder_text(match (app.side.awaits_approval(), app.side.is_empty()) {
        (true, _) => "Allow? Type y or n",
        (_, true) => "Ask a side question",
        (_, false) => "Follow up",
    });
    app.input.set_block(block.padding(Padding::horizontal(1)));
    app.input.set_placeholder_style(Style::new().dim());
    app.input.set_cursor_line_style(Style::new());
    app.input.set_wrap_mode(WrapMode::WordOrGlyph);
    frame.render_widget(&app.input, area);
}

/// A no-break space keeps each key with its meaning when the line wraps.
fn hints(app: &App) -> Vec<String> {
    let hints: &[&str] = if app.picker.is_some() {
        &["↑↓ choose", "Enter open", "Esc back"]
    } else if app.side.awaits_approval() {
        &["y Enter allow", "Enter decline", "^C cancel"]
    } else if app.side.is_running() {
        &["^C cancel", "Esc dismiss", "PgUp scroll"]
    } else if app.side.can_retry() {
        &["^R retry", "Esc dismiss", "^T threads", "^C quit"]
    } else if app.side.is_empty() {
        &["Enter ask", "^J new line", "PgUp scroll", "^T threads", "^C quit"]
    } else {
        &["Esc dismiss", "^Y copy", "^S keep as a thread", "^T threads", "^C quit"]
    };
    hints.iter().map(|hint| hint.replace(' ', "\u{a0}")).collect()
}
