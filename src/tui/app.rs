//! What the terminal UI knows and can do. Calls to Codex run in the background, so keys are never kept waiting.

use std::path::PathBuf;

use btw::{Btw, Command, Question};
use futures_util::FutureExt;
use futures_util::future::select_all;
use ratatui_textarea::TextArea;

use super::picker::Picker;
use super::session::Session;
use crate::image_file::read_image;

pub struct App {
    btw: Btw,
    template: Question,
    folder: PathBuf,
    /// The one that is shown.
    pub session: Session,
    pub others: Vec<Session>,
    pub picker: Option<Picker>,
    /// All that was asked, oldest first, and which of it is in the input now.
    asked: Vec<String>,
    recalled: Option<usize>,
    pub to_copy: Option<String>,
    pub has_quit: bool,
}

impl App {
    /// `first` has the options of every question. If it has a text, it is asked.
    pub fn new(btw: Btw, mut first: Question, folder: PathBuf) -> Self {
        let (text, images, attachment) =
            (std::mem::take(&mut first.text), std::mem::take(&mut first.images), first.attachment.take());
        let mut session = Session::new(btw.clone(), first.clone(), folder.clone());
        session.draft = Question { images, attachment, ..Question::default() };
        let mut app = Self {
            btw,
            template: first,
            folder,
            session,
            others: Vec::new(),
            picker: None,
            asked: Vec::new(),
            recalled: None,
            to_copy: None,
            has_quit: false,
        };
        if !text.trim().is_empty() {
            app.ask(text);
        }
        app
    }

    /// Waits for something to happen in the background, and takes it in. Safe to use in `select!`.
    pub async fn progress(&mut self) {
        let sessions =
            self.others.iter_mut().chain([&mut self.session]).map(|session| session.progress().boxed_local());
        select_all(sessions.chain(self.picker.as_mut().map(|picker| picker.progress().boxed_local()))).await;
    }

    pub fn pick_thread(&mut self) {
        self.picker = Some(Picker::new(self.btw.clone(), self.folder.clone(), self.session.thread_id().cloned()));
    }

    pub fn open(&mut self, thread_id: String) {
        if self.session.thread_id() == Some(&thread_id) {
            return;
        }
        let session = match self.others.iter().position(|other| other.thread_id() == Some(&thread_id)) {
            Some(index) => self.others.remove(index),
            None => {
                let template = Question { thread_id: Some(thread_id), ..self.template.clone() };
                Session::new(self.btw.clone(), template, self.folder.clone())
            }
        };
        self.others.push(std::mem::replace(&mut self.session, session));
        self.recalled = None;
    }

    /// The threads, other than the one shown, whose side chat waits for an approval.
    pub fn waiting_elsewhere(&self) -> Vec<String> {
        let waiting = self.others.iter().filter(|other| other.side.awaits_approval());
        waiting.filter_map(|other| other.thread_id().cloned()).collect()
    }

    /// Enter: decides an approval, attaches an image, asks what is typed, or with nothing typed dismisses the side chat.
    pub fn submit(&mut self) {
        let typed = self.session.typed();
        if self.session.side.awaits_approval() {
            return self.decide(&typed);
        }
        if let Some(path) = typed.trim().strip_prefix("/image").filter(|rest| rest.is_empty() || rest.starts_with(' '))
        {
            return self.attach(path.trim());
        }
        match Command::parse(&typed, None) {
            Command::Usage { text } => self.session.status = Some(text.into()),
            _ if !self.session.is_free() => {}
            _ if typed.trim().is_empty() => self.session.dismiss(),
            Command::Question { question } => self.ask(question.to_owned()),
            Command::Other => self.ask(typed.trim().to_owned()),
        }
    }

    fn ask(&mut self, text: String) {
        self.asked.push(text.clone());
        (self.session.input, self.recalled) = (TextArea::default(), None);
        self.session.ask(text);
    }

    /// A word and Enter, so that no key of a follow-up being typed can approve anything.
    fn decide(&mut self, typed: &str) {
        let session = &mut self.session;
        match typed.trim().to_lowercase().as_str() {
            _ if session.scroll.top.take().is_some() => return session.status = Some("Read this, then answer.".into()),
            "" if session.side.approval_is_new() => return,
            "y" | "yes" => session.side.decide(true),
            "" | "n" | "no" => session.side.decide(false),
            _ => return session.status = Some("Clear the input with Ctrl-U, then answer y or n.".into()),
        }
        session.input = TextArea::default();
    }

    /// `typed` is a path as it is, or as a shell would take it, which is how a terminal drops in a file.
    fn attach(&mut self, typed: &str) {
        let unquoted =
            shlex::split(typed).filter(|words| words.len() == 1).map_or(typed.to_owned(), |words| words.concat());
        let in_home = unquoted.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        match read_image(&in_home.unwrap_or(unquoted.into())) {
            _ if typed.is_empty() => {
                self.session.status = Some("Usage: /image FILE attaches it to the next question.".into())
            }
            Ok(image) => {
                self.session.draft.images.push(image);
                self.session.input = TextArea::default();
            }
            Err(problem) => self.session.status = Some(problem),
        }
    }

    /// Puts an earlier or a later question into the input, unless that holds words of the user's own.
    pub fn recall(&mut self, step: isize) {
        let shown = self.recalled.and_then(|index| self.asked.get(index));
        if self.session.typed() != shown.map_or("", String::as_str) && !self.session.input.is_empty() {
            return self.session.status = Some("Clear the input with Ctrl-U first.".into());
        }
        let index = self.recalled.unwrap_or(self.asked.len()).saturating_add_signed(step);
        self.recalled = (index < self.asked.len()).then_some(index);
        self.session.input = TextArea::default();
        self.session.input.insert_str(self.asked.get(index).map_or("", String::as_str));
    }

    pub fn copy(&mut self) {
        self.to_copy = self.session.side.copyable();
        let status = if self.to_copy.is_some() { "Sent to the clipboard." } else { "There is no answer to copy yet." };
        self.session.status = Some(status.into());
    }
}
