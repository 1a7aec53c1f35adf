//! Draws one frame: a header, the log with the side chat at its end, the input and the hints.

use std::time::UNIX_EPOCH;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};
use ratatui_textarea::WrapMode;

use super::app::App;
use super::session::Session;
use super::side_chat::attachments;
use crate::terminal_text::{age, inert, plain, state_style, wants_color};

const SPINNER: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];

pub fn draw(frame: &mut Frame, app: &mut App) {
    let (width, waiting) = (usize::from(frame.area().width), app.waiting_elsewhere());
    let footer = match &app.session.status {
        Some(status) => plain(status, Style::new().yellow(), width),
        None => plain(&hints(app).join("  "), Style::new().dim(), width),
    };
    let session = &mut app.session;
    let mut alerts = cause(session, width);
    if !waiting.is_empty() {
        let alert = "The side chat of another thread needs an approval. Ctrl-T shows which.";
        alerts.extend(plain(alert, Style::new().yellow().bold(), width));
    }
    let input_rows = plain(&format!("{} ", session.typed()), Style::new(), width.saturating_sub(4)).len();
    let rows = |count: usize| Constraint::Length(count as u16);
    let heights =
        [rows(1), rows(alerts.len()), Constraint::Fill(1), rows(input_rows.clamp(1, 6) + 2), rows(footer.len().min(3))];
    let [header_area, alert_area, log_area, input_area, footer_area] = Layout::vertical(heights).areas(frame.area());

    draw_header(frame, session, header_area);
    frame.render_widget(Paragraph::new(alerts), alert_area);
    match &mut app.picker {
        Some(picker) => picker.draw(frame, log_area, &waiting),
        None => draw_log(frame, session, log_area),
    }
    draw_input(frame, session, input_area);
    frame.render_widget(Paragraph::new(footer), footer_area);
    if !wants_color() {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

fn draw_header(frame: &mut Frame, session: &Session, area: Rect) {
    let thread = session.parent.as_ref().map(|parent| &parent.thread);
    let state = match thread {
        None => Span::default(),
        Some(_) if session.fault.is_some() => " ? unknown".red(),
        Some(thread) => {
            let mark = if thread.state.is_live() { '●' } else { '○' };
            Span::styled(format!(" {mark} {} {}", thread.state, age(thread.since)), state_style(thread.state))
        }
    };
    let title = thread.map(|thread| inert(&thread.title)).unwrap_or_default();
    let [left, right] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(state.width() as u16)]).areas(area);
    frame.render_widget(Line::from(vec![" btw ".magenta().reversed().bold(), " ".into(), title.bold()]), left);
    frame.render_widget(state, right);
}

/// Why the thread is as the header says, where that is not plain from its messages.
fn cause(session: &Session, width: usize) -> Vec<Line<'static>> {
    let Some(thread) = session.parent.as_ref().map(|parent| &parent.thread) else { return Vec::new() };
    let mut rows = match (&session.fault, &thread.activity) {
        (Some(fault), _) => plain(fault, Style::new().red(), width),
        (None, Some(activity)) if thread.state != btw::State::Working => {
            plain(activity, state_style(thread.state), width)
        }
        (None, _) => Vec::new(),
    };
    rows.truncate(3);
    rows
}

fn draw_log(frame: &mut Frame, session: &mut Session, area: Rect) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let Some(parent) = &mut session.parent else {
        let notice = session.fault.as_deref().unwrap_or("Opening the thread…");
        return frame.render_widget(Paragraph::new(plain(&format!("\n{notice}"), Style::new(), width)), area);
    };
    let (side, scroll) = (session.side.rows(width), &mut session.scroll);
    let rows = parent.rows(width).chain(&side);
    scroll.height = height;
    scroll.last_top = rows.clone().count().saturating_sub(height);
    scroll.top = scroll.top.filter(|top| *top < scroll.last_top);
    for (row, place) in rows.skip(scroll.top.unwrap_or(scroll.last_top)).zip(area.rows()) {
        frame.render_widget(row, place);
    }
}

fn draw_input(frame: &mut Frame, session: &mut Session, area: Rect) {
    let side = &session.side;
    let mut block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().magenta());
    if side.awaits_approval() {
        block = block.border_style(Style::new().yellow()).title(" needs your approval ".bold());
    } else if side.is_running() {
        let step = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() / 100 % SPINNER.len() as u128;
        block = block.title(format!(" {} answering ", SPINNER[step as usize]));
    }
    if let Some(attached) = attachments(&session.draft) {
        block = block.title_bottom(format!(" with {attached} "));
    }
    if session.scroll.top.is_some() {
        block = block.title(Line::from(" ↓ more below ").right_aligned());
    }
    let input = &mut session.input;
    input.set_placeholder_text(match (side.awaits_approval(), side.is_empty()) {
        (true, _) => "Allow? Type y or n",
        (_, true) => "Ask a side question",
        (_, false) => "Follow up",
    });
    input.set_block(block.padding(Padding::horizontal(1)));
    input.set_placeholder_style(Style::new().dim());
    input.set_cursor_line_style(Style::new());
    input.set_wrap_mode(WrapMode::WordOrGlyph);
    frame.render_widget(&*input, area);
}

/// A no-break space keeps each key with its meaning when the line wraps.
fn hints(app: &App) -> Vec<String> {
    let side = &app.session.side;
    let hints: &[&str] = if app.picker.is_some() {
        &["↑↓ choose", "Enter open", "Esc back"]
    } else if side.awaits_approval() {
        &["y Enter allow", "Enter decline", "^C cancel"]
    } else if side.is_running() {
        &["^C cancel", "Esc dismiss", "PgUp scroll"]
    } else if side.failed_question().is_some() {
        &["^R retry", "Esc dismiss", "^T threads", "^C quit"]
    } else if side.is_empty() {
        &["Enter ask", "^J new line", "^P earlier", "/image FILE", "PgUp scroll", "^T threads", "^C quit"]
    } else {
        &["Esc dismiss", "^P earlier", "^Y copy", "^S keep as a thread", "^T threads", "^C quit"]
    };
    hints.iter().map(|hint| hint.replace(' ', "\u{a0}")).collect()
}
