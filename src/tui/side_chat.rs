//! The side chat: its turns, the question under way, and their rows on the screen.

use std::collections::VecDeque;

use btw::{Answer, Event, Exchange, Request, RequestKind};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use crate::terminal_text::{markdown, plain, prefixed};

#[derive(Default)]
pub struct SideChat {
    turns: Vec<Turn>,
    /// Dropping it cancels the question.
    answer: Option<Answer>,
    approvals: VecDeque<Request>,
    /// The command that resumes this chat, once it is kept.
    kept: Option<String>,
}

#[derive(Default)]
struct Turn {
    question: String,
    activities: Vec<String>,
    text: String,
    ending: Option<Result<(), String>>,
    /// The rows, and the width that they are for.
    rendered: Option<(usize, Vec<Line<'static>>)>,
}

impl SideChat {
    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    pub fn is_running(&self) -> bool {
        self.answer.is_some()
    }

    pub fn awaits_approval(&self) -> bool {
        !self.approvals.is_empty()
    }

    /// What a follow-up remembers: the turns that were answered.
    pub fn history(&self) -> Vec<Exchange> {
        let answered = self.turns.iter().filter(|turn| turn.ending == Some(Ok(())));
        answered.map(|turn| Exchange { question: turn.question.clone(), answer: turn.text.clone() }).collect()
    }

    pub fn can_retry(&self) -> bool {
        self.turns.last().is_some_and(|turn| matches!(turn.ending, Some(Err(_))))
    }

    /// Takes back the last turn if it failed, and returns its question.
    pub fn take_failed(&mut self) -> Option<String> {
        self.can_retry().then(|| self.turns.pop()).flatten().map(|turn| turn.question)
    }

    pub fn begin(&mut self, question: String, answer: Answer) {
        self.turns.push(Turn { question, ..Turn::default() });
        (self.answer, self.kept) = (Some(answer), None);
    }

    pub fn cancel(&self) {
        self.answer.iter().for_each(Answer::cancel);
    }

    pub fn decide(&mut self, allow: bool) {
        if let Some(request) = self.approvals.pop_front().filter(|_| allow) {
            request.approve();
        }
    }

    pub fn mark_kept(&mut self, command: String) {
        self.kept = Some(command);
    }

    /// The last thing worth copying: the resume command, else the last answer.
    pub fn copyable(&self) -> Option<String> {
        self.kept.clone().or_else(|| self.history().pop().map(|exchange| exchange.answer))
    }

    /// Takes in the next event. Without a question under way, it waits for ever.
    pub async fn progress(&mut self) {
        let (Some(answer), Some(turn)) = (&mut self.answer, self.turns.last_mut()) else {
            return std::future::pending().await;
        };
        match answer.next().await {
            Some(Event::Delta(text)) => turn.text += &text.delta,
            Some(Event::Activity(activity)) => {
                if activity.voids_text {
                    turn.text.clear();
                }
                turn.activities.extend((activity.kind != btw::ActivityKind::ToolEnd).then_some(activity.text));
            }
            Some(Event::Request(request)) if request.kind == RequestKind::Approval => self.approvals.push_back(request),
            Some(Event::Request(request)) => request.decline(),
            Some(Event::Result(outcome)) => {
                turn.ending = Some(outcome.error.map_or(Ok(()), |error| Err(error.message)))
            }
            None => {
                self.answer = None;
                self.approvals.clear();
            }
        }
        turn.rendered = None;
    }

    /// A labelled block behind a bar, so that it differs from a normal reply also without colour.
    pub fn rows(&mut self, width: usize) -> Vec<Line<'static>> {
        if self.is_empty() {
            return Vec::new();
        }
        let inner = width.saturating_sub(2);
        let mut rows = plain("BTW · not part of the thread", Style::new().magenta().bold(), inner);
        for (index, turn) in self.turns.iter_mut().enumerate() {
            rows.extend((index > 0).then(Line::default));
            rows.extend_from_slice(turn.rows(inner));
        }
        let approval = self.approvals.front().map(|request| ("Allow this?", &request.summary, Style::new().yellow()));
        let kept = self.kept.as_ref().map(|command| ("Kept. Continue it with:", command, Style::new().green()));
        for (title, text, style) in approval.into_iter().chain(kept) {
            rows.extend([Line::default(), Line::styled(title, style.bold())]);
            rows.extend(plain(text, style, inner));
        }
        [Line::default()].into_iter().chain(prefixed("┃ ".magenta(), "┃ ".magenta(), rows)).collect()
    }
}

impl Turn {
    fn rows(&mut self, width: usize) -> &[Line<'static>] {
        let rendered = self.rendered.take().filter(|(made_for, _)| *made_for == width).unwrap_or_else(|| {
            let inner = width.saturating_sub(2);
            let mut rows =
                prefixed("? ".magenta().bold(), "  ".into(), plain(&self.question, Style::new().bold(), inner));
            for activity in &self.activities {
                rows.extend(prefixed("· ".dim(), "  ".into(), plain(activity, Style::new().dim(), inner)));
            }
            rows.extend(markdown(&self.text, width));
            if let Some(Err(message)) = &self.ending {
                rows.extend(plain(message, Style::new().red(), width));
            }
            (width, rows)
        });
        &self.rendered.insert(rendered).1
    }
}
