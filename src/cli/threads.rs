//! `btw threads`: which agent needs me?

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use btw::{Btw, ClaudeCode, Thread};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use textwrap::core::display_width;

use super::args::ThreadsArgs;
use super::live::{ansi, size};
use super::output::note;
use crate::terminal_text::{age, inert, state_style};

const WIDEST_BRANCH: usize = 24;
/// The id, the state and the age, with their gaps.
const FIXED_COLUMNS: usize = 28;

pub async fn run(btw: &Btw, args: ThreadsArgs) -> Result<()> {
    let folder = if args.all { None } else { Some(std::env::current_dir()?) };
    let (kind, threads) = match args.runtime {
        Some(_) => ("Claude Code conversation", ClaudeCode.threads(folder.as_deref(), args.limit).await?),
        None => ("Codex thread", btw.threads(folder.as_deref(), args.limit).await?),
    };
    if threads.is_empty() {
        let elsewhere = if args.all { "" } else { ", or see other folders with --all" };
        note(&format!("There is no {kind} here yet. Send a normal message first{elsewhere}."));
    }
    print(&threads, &args)
}

pub fn print(threads: &[Thread], args: &ThreadsArgs) -> Result<()> {
    let mut out = io::stdout().lock();
    if args.json {
        return threads.iter().try_for_each(|thread| Ok(writeln!(out, "{}", serde_json::to_string(thread)?)?));
    }
    let width = out.is_terminal().then(|| size().0);
    for row in table(threads, args.all, width) {
        let text = if width.is_some() { ansi(&[row]) } else { format!("{}\n", row.to_string().trim_end()) };
        out.write_all(text.as_bytes())?;
    }
    Ok(())
}

/// One row for each thread. With a `width`, the title and the activity are cut to fit it.
fn table(threads: &[Thread], shows_folders: bool, width: Option<usize>) -> Vec<Line<'static>> {
    let place = |thread: &Thread| {
        let folder = shows_folders.then(|| thread.cwd.display().to_string());
        folder.into_iter().chain(thread.branch.clone()).collect::<Vec<_>>().join(" ")
    };
    let title = |thread: &Thread| format!("{}{}", if thread.parent_id.is_some() { "└ " } else { "" }, thread.title);
    let widest =
        |cell: &dyn Fn(&Thread) -> String| threads.iter().map(|thread| display_width(&cell(thread))).max().unwrap_or(0);

    let place_width = widest(&place).min(if shows_folders || width.is_none() { usize::MAX } else { WIDEST_BRANCH });
    let room = width.map_or(usize::MAX, |width| width.saturating_sub(FIXED_COLUMNS + place_width + 2).max(30));
    let activity_width = widest(&|thread| thread.activity.clone().unwrap_or_default());
    let title_width = widest(&title).min(room.saturating_sub(activity_width + 2).max(room / 5 * 2 - 2));
    let row = |thread: &Thread| {
        Line::from(vec![
            Span::styled(format!("{}  ", inert(thread.short_id())), Style::new().dim()),
            Span::styled(format!("{:<11} {:>4}  ", thread.state, age(thread.since)), state_style(thread.state)),
            Span::styled(cell(&place(thread), place_width), Style::new().cyan()),
            Span::raw(cell(&title(thread), title_width)),
            Span::styled(
                cut(thread.activity.as_deref().unwrap_or_default(), room.saturating_sub(title_width + 2)),
                state_style(thread.state),
            ),
        ])
    };
    threads.iter().map(row).collect()
}

/// `text` in just `width` columns and a gap, or nothing if the column is empty.
fn cell(text: &str, width: usize) -> String {
    let text = cut(text, width);
    let padding = if width == 0 { 0 } else { width.saturating_sub(display_width(&text)) + 2 };
    text + &" ".repeat(padding)
}

fn cut(text: &str, width: usize) -> String {
    let mut text = inert(text).replace(['\n', '\t'], " ");
    if display_width(&text) > width {
        while display_width(&text) >= width && text.pop().is_some() {}
        text.push('…');
    }
    text
}
