//! What the terminal UI knows and can do. Calls to Codex run in the background, so keys are never kept waiting.

use std::future::Future;
use std::path::PathBuf;

use btw::{Btw, Command, History, Question, Thread};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, FuturesUnordered, LocalBoxStream};
use futures_util::{FutureExt, StreamExt};
use ratatui::widgets::ListState;
use ratatui_textarea::TextArea;

use super::parent::Parent;
use super::side_chat::SideChat;

const PAGE: u32 = 100;

/// What to do with the result of a background call.
type Effect = Box<dyn FnOnce(&mut App)>;

pub struct App {
    btw: Btw,
    template: Question,
    folder: PathBuf,
    jobs: FuturesUnordered<LocalBoxFuture<'static, Effect>>,
    /// The open thread's newest page, each time that it changes.
    pages: LocalBoxStream<'static, btw::Result<History>>,
    is_loading_older: bool,
    /// Whether to send the input once a thread is open.
    sends_when_open: bool,

    /// The open thread, or what to show in its place.
    pub parent: Result<Parent, String>,
    pub side: SideChat,
    pub input: TextArea<'static>,
    pub picker: Option<(Vec<Thread>, ListState)>,
    pub scroll: Scroll,
    /// Shown in place of the hints until the next key.
    pub status: Option<String>,
    pub to_copy: Option<String>,
    pub kept: Vec<String>,
    pub has_quit: bool,
}

#[derive(Default)]
pub struct Scroll {
    /// The first row shown, or `None` to follow the end.
    pub top: Option<usize>,
    /// As of the last frame: the first row when following, and how many rows fit.
    pub last_top: usize,
    pub height: usize,
}

impl App {
    pub fn new(btw: Btw, template: Question, folder: PathBuf) -> Self {
        let mut app = Self {
            btw,
            template,
            folder,
            jobs: FuturesUnordered::new(),
            pages: stream::empty().boxed_local(),
            is_loading_older: false,
            sends_when_open: false,
            parent: Err("Opening the thread…".into()),
            side: SideChat::default(),
            input: TextArea::default(),
            picker: None,
            scroll: Scroll::default(),
            status: None,
            to_copy: None,
            kept: Vec::new(),
            has_quit: false,
        };
        app.open(app.template.thread_id.clone());
        app
    }

    /// Waits for something to happen in the background, and takes it in. Safe to use in `select!`.
    pub async fn progress(&mut self) {
        tokio::select! {
            () = self.side.progress() => {}
            Some(effect) = self.jobs.next() => effect(self),
            Some(page) = self.pages.next() => self.show(page),
        }
    }

    /// Opens `thread`, or this folder's latest.
    pub fn open(&mut self, thread: Option<String>) {
        let (btw, folder) = (self.btw.clone(), self.folder.clone());
        let start = async move {
            let id = match thread {
                Some(which) => btw.find_thread(&folder, &which).await?.id,
                None => btw.latest_thread(&folder).await?.id,
            };
            let changes = stream::iter([()]).chain(btw.changes(&id).await?);
            Ok(changes.then(move |()| {
                let (btw, id) = (btw.clone(), id.clone());
                async move { btw.history(&id, None, PAGE).await }
            }))
        };
        let pages = start
            .map(|opened| opened.map_or_else(|error| stream::iter([Err(error)]).boxed_local(), StreamExt::boxed_local));
        self.pages = pages.flatten_stream().fuse().boxed_local();
        (self.parent, self.side, self.scroll) =
            (Err("Opening the thread…".into()), SideChat::default(), Scroll::default());
    }

    fn show(&mut self, page: btw::Result<History>) {
        match (page, &mut self.parent) {
            (Ok(page), Ok(parent)) => parent.refresh(page),
            (Ok(page), Err(_)) => self.parent = Ok(Parent::new(page)),
            (Err(error), Ok(_)) => self.status = Some(error.message),
            (Err(error), Err(notice)) => *notice = error.message,
        }
        if std::mem::take(&mut self.sends_when_open) && self.parent.is_ok() {
            self.submit();
        }
    }

    pub fn typed(&self) -> String {
        self.input.lines().join("\n")
    }

    /// Enter: decides an approval, asks what is typed, or with nothing typed dismisses the side chat.
    pub fn submit(&mut self) {
        let typed = self.typed();
        let question = match Command::parse(&typed, None) {
            _ if self.side.awaits_approval() => return self.decide(&typed),
            _ if typed.trim().is_empty() => return self.dismiss(),
            Command::Usage { text } => return self.status = Some(text.into()),
            Command::Question { question } => question,
            Command::Other => typed.trim(),
        };
        if self.parent.is_err() {
            // A thread may have begun since we last looked.
            self.sends_when_open = true;
            self.open(self.template.thread_id.clone());
        } else if self.side.is_running() {
            self.status = Some("Wait for this answer, or cancel it with Ctrl-C.".into());
        } else {
            self.ask(question.to_owned());
            self.input = TextArea::default();
        }
    }

    /// A word and Enter, so that no key of a follow-up being typed can approve anything.
    fn decide(&mut self, typed: &str) {
        match typed.trim().to_lowercase().as_str() {
            "y" | "yes" => self.side.decide(true),
            "" | "n" | "no" => self.side.decide(false),
            _ => return self.status = Some("Clear the input with Ctrl-U, then answer y or n.".into()),
        }
        self.input = TextArea::default();
    }

    pub fn dismiss(&mut self) {
        (self.side, self.scroll.top) = (SideChat::default(), None);
    }

    pub fn retry(&mut self) {
        if let Some(question) = self.side.take_failed() {
            self.ask(question);
        }
    }

    fn question(&self) -> Question {
        Question {
            thread_id: self.parent.as_ref().ok().map(|parent| parent.thread.id.clone()),
            ..self.template.clone()
        }
    }

    fn ask(&mut self, text: String) {
        let question =
            Question { text: text.clone(), history: self.side.history(), forward_requests: true, ..self.question() };
        self.side.begin(text, self.btw.ask(question));
        self.scroll.top = None;
    }

    /// Someone has begun to type. Whatever is wrong, the question itself will tell.
    pub fn prepare(&self) {
        if let Ok(spec) = self.question().child_spec() {
            let btw = self.btw.clone();
            tokio::spawn(async move { btw.prepare(spec).await });
        }
    }

    pub fn copy(&mut self) {
        self.to_copy = self.side.copyable();
        self.status = Some(
            if self.to_copy.is_some() { "Sent to the clipboard." } else { "There is no answer to copy yet." }.into(),
        );
    }

    pub fn keep(&mut self) {
        let (btw, thread_id, history) = (self.btw.clone(), self.question().thread_id, self.side.history());
        let spec = Question { thread_id, ..Question::default() }.child_spec();
        self.call(async move { btw.keep(&spec?, &history).await }, |app, kept| {
            app.side.mark_kept(kept.command.clone());
            app.kept.push(kept.command);
        });
    }

    pub fn pick_thread(&mut self) {
        let btw = self.btw.clone();
        self.call(async move { btw.threads(None, PAGE).await }, |app, threads| {
            let open = threads.iter().position(|thread| Some(&thread.id) == app.question().thread_id.as_ref());
            app.picker = Some((threads, ListState::default().with_selected(open.or(Some(0)))));
        });
    }

    pub fn scroll_by(&mut self, rows: isize) {
        let top = self.scroll.top.unwrap_or(self.scroll.last_top).saturating_add_signed(rows);
        self.scroll.top = (top < self.scroll.last_top).then_some(top);
        if top < self.scroll.height {
            self.load_older();
        }
    }

    fn load_older(&mut self) {
        let Ok(Parent { thread, older: Some(cursor), .. }) = &self.parent else { return };
        if std::mem::replace(&mut self.is_loading_older, true) {
            return;
        }
        let (btw, id, cursor) = (self.btw.clone(), thread.id.clone(), cursor.clone());
        self.call(async move { Ok((btw.history(&id, Some(&cursor), PAGE).await, cursor)) }, |app, (page, cursor)| {
            app.is_loading_older = false;
            match (page, &mut app.parent) {
                (Ok(page), Ok(parent)) if parent.older == Some(cursor) => {
                    let added = parent.prepend(page);
                    app.scroll.top = app.scroll.top.map(|top| top + added);
                    app.scroll.last_top += added;
                }
                (Err(error), _) => app.status = Some(error.message),
                // Another thread has been opened meanwhile.
                _ => {}
            }
        });
    }

    fn call<T: 'static>(&mut self, call: impl Future<Output = btw::Result<T>> + 'static, then: fn(&mut Self, T)) {
        self.jobs.push(Box::pin(call.map(move |result| -> Effect {
            Box::new(move |app| match result {
                Ok(value) => then(app, value),
                Err(error) => app.status = Some(error.message),
            })
        })));
    }
}
