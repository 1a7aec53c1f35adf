//! The side chat: its turns, the question under way, and their rows on the screen.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use btw::{Activity, ActivityKind, Answer, Event, Exchange, Question, Request, RequestKind};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use crate::terminal_text::{markdown, plain, prefixed, tool_style};

/// Enter alone does nothing this soon after an approval has appeared: it was meant for what came before.
const REACTION_TIME: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct SideChat {
    turns: Vec<Turn>,
    /// Dropping it cancels the question.
    answer: Option<Answer>,
    approvals: VecDeque<Request>,
    /// When the first of them became the first.
    approval_shown: Option<Instant>,
    pub keeping: Keeping,
}

#[derive(Default, PartialEq)]
pub enum Keeping {
    #[default]
    No,
    UnderWay,
    /// With the command that resumes it.
    Kept(String),
}

#[derive(Default)]
struct Turn {
    question: Question,
    activities: Vec<Activity>,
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
        answered.map(|turn| Exchange { question: turn.question.prompt().into(), answer: turn.text.clone() }).collect()
    }

    /// The last question, if it failed. Its turn stays, with the tools that it ran.
    pub fn failed_question(&self) -> Option<&Question> {
        self.turns.last().filter(|turn| matches!(turn.ending, Some(Err(_)))).map(|turn| &turn.question)
    }

    pub fn begin(&mut self, question: Question, answer: Answer) {
        self.turns.push(Turn { question, ..Turn::default() });
        (self.answer, self.keeping) = (Some(answer), Keeping::No);
    }

    pub fn cancel(&mut self) {
        self.answer.iter().for_each(Answer::cancel);
        self.approvals.clear();
    }

    pub fn approval_is_new(&self) -> bool {
        self.approval_shown.is_some_and(|shown| shown.elapsed() < REACTION_TIME)
    }

    pub fn decide(&mut self, allow: bool) {
        if let Some(request) = self.approvals.pop_front().filter(|_| allow) {
            request.approve();
        }
        self.approval_shown = Some(Instant::now());
    }

    pub fn kept_command(&self) -> Option<&String> {
        if let Keeping::Kept(command) = &self.keeping { Some(command) } else { None }
    }

    /// The last thing worth copying: the resume command, else the last answer.
    pub fn copyable(&self) -> Option<String> {
        self.kept_command().cloned().or_else(|| self.history().pop().map(|exchange| exchange.answer))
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
                let is_end = activity.kind == ActivityKind::ToolEnd;
                match turn.activities.iter_mut().rfind(|earlier| is_end && earlier.tool_id == activity.tool_id) {
                    Some(start) => *start = activity,
                    None => turn.activities.push(activity),
                }
            }
            Some(Event::Request(request)) if request.kind == RequestKind::Approval => {
                if self.approvals.is_empty() {
                    self.approval_shown = Some(Instant::now());
                }
                self.approvals.push_back(request);
            }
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
        let ask = match self.approvals.len() {
            0 | 1 => "Allow this?".to_owned(),
            waiting => format!("Allow this? (1 of {waiting})"),
        };
        let approval = self.approvals.front().map(|request| (ask, &request.summary, Style::new().yellow()));
        let kept =
            self.kept_command().map(|command| ("Kept. Continue it with:".to_owned(), command, Style::new().green()));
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
                prefixed("? ".magenta().bold(), "  ".into(), plain(&self.question.text, Style::new().bold(), inner));
            let attached = attachments(&self.question).map(|attached| (format!("With {attached}"), None));
            let activities = self.activities.iter().map(|activity| (activity.text.clone(), activity.status));
            for (text, status) in attached.into_iter().chain(activities) {
                rows.extend(prefixed("· ".dim(), "  ".into(), plain(&text, tool_style(status), inner)));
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

/// What goes with a question beside its text, for people.
pub fn attachments(question: &Question) -> Option<String> {
    let images = match question.images.len() {
        0 => None,
        1 => Some("1 image".to_owned()),
        count => Some(format!("{count} images")),
    };
    let parts: Vec<_> = images.into_iter().chain(question.attachment.as_ref().map(|_| "piped input".into())).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}
