//! One thread with its side chat, its draft and its reading place. They stay together when another thread is opened.

use std::path::PathBuf;
use std::sync::Arc;

use btw::{Btw, ChildSpec, Question};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, FuturesUnordered, LocalBoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt};
use ratatui_textarea::TextArea;
use tokio::sync::Notify;

use super::parent::Parent;
use super::side_chat::{Keeping, SideChat};
use crate::follow::{self, Update};

pub struct Session {
    btw: Btw,
    /// The options of every question. Its thread is as the user named it.
    template: Question,
    folder: PathBuf,
    updates: LocalBoxStream<'static, btw::Result<Update>>,
    wants_older: Arc<Notify>,
    keeping: FuturesUnordered<LocalBoxFuture<'static, btw::Result<btw::Kept>>>,
    /// To be asked as soon as the thread is open.
    waiting_question: Option<String>,
    dismissed: Option<SideChat>,

    pub parent: Option<Parent>,
    /// Why the thread cannot be shown, or why what is shown may be outdated.
    pub fault: Option<String>,
    pub side: SideChat,
    pub input: TextArea<'static>,
    /// Holds what is attached to the next question.
    pub draft: Question,
    pub scroll: Scroll,
    /// Shown in place of the hints until the next key.
    pub status: Option<String>,
    pub kept: Vec<String>,
}

#[derive(Default)]
pub struct Scroll {
    /// The first row shown, or `None` to follow the end.
    pub top: Option<usize>,
    /// As of the last frame: the first row when following, and how many rows fit.
    pub last_top: usize,
    pub height: usize,
}

impl Session {
    pub fn new(btw: Btw, template: Question, folder: PathBuf) -> Self {
        let mut session = Self {
            btw,
            template,
            folder,
            updates: stream::empty().boxed_local(),
            wants_older: Arc::default(),
            keeping: FuturesUnordered::new(),
            waiting_question: None,
            dismissed: None,
            parent: None,
            fault: None,
            side: SideChat::default(),
            input: TextArea::default(),
            draft: Question::default(),
            scroll: Scroll::default(),
            status: None,
            kept: Vec::new(),
        };
        session.open();
        session
    }

    /// The id of its thread, or until that is open, the name that it was given.
    pub fn thread_id(&self) -> Option<&String> {
        self.parent.as_ref().map(|parent| &parent.thread.id).or(self.template.thread_id.as_ref())
    }

    /// Waits for something to happen in the background, and takes it in. Safe to use in `select!`.
    pub async fn progress(&mut self) {
        tokio::select! {
            () = self.side.progress() => {}
            Some(update) = self.updates.next() => self.show(update),
            Some(kept) = self.keeping.next() => self.show_kept(kept),
        }
    }

    fn open(&mut self) {
        let (btw, folder, which) = (self.btw.clone(), self.folder.clone(), self.template.thread_id.clone());
        let wants_older = self.wants_older.clone();
        let start = async move {
            let thread = follow::choose(&btw, &folder, which.as_deref()).await?;
            follow::follow(btw, thread.id, wants_older).await
        };
        (self.updates, self.fault) = (start.try_flatten_stream().fuse().boxed_local(), None);
    }

    fn show(&mut self, update: btw::Result<Update>) {
        match update {
            Ok(update) => {
                let added = self.parent.get_or_insert_default().apply(update);
                self.scroll.top = self.scroll.top.map(|top| top + added);
                self.scroll.last_top += added;
                self.fault = None;
            }
            Err(error) => self.fault = Some(error.message),
        }
        match self.waiting_question.take() {
            Some(text) if self.parent.is_some() => self.ask(text),
            Some(text) => drop(self.input.insert_str(text)),
            None => {}
        }
    }

    pub fn typed(&self) -> String {
        self.input.lines().join("\n")
    }

    /// Whether a question can be taken now. If not, the status says why.
    pub fn is_free(&mut self) -> bool {
        if self.side.is_running() || self.waiting_question.is_some() {
            self.status = Some("Wait for this answer, or cancel it with Ctrl-C.".into());
        }
        self.status.is_none()
    }

    /// Asks `text` with what is attached, of this session's thread and no other.
    pub fn ask(&mut self, text: String) {
        if self.parent.is_some() {
            let Question { images, attachment, .. } = std::mem::take(&mut self.draft);
            return self.begin(Question { text, images, attachment, ..self.question() });
        }
        self.waiting_question = Some(text);
        // A thread may have begun since we last looked.
        if self.fault.is_some() {
            self.open();
        }
    }

    pub fn retry(&mut self) {
        match self.side.failed_question().cloned() {
            _ if !self.is_free() => {}
            Some(question) => self.begin(question),
            None => self.status = Some("The last question did not fail. Ctrl-P brings back an earlier one.".into()),
        }
    }

    fn begin(&mut self, question: Question) {
        let answer =
            self.btw.ask(Question { history: self.side.history(), forward_requests: true, ..question.clone() });
        self.side.begin(question, answer);
        self.scroll.top = None;
    }

    fn question(&self) -> Question {
        Question { thread_id: self.parent.as_ref().map(|parent| parent.thread.id.clone()), ..self.template.clone() }
    }

    pub fn dismiss(&mut self) {
        if !self.side.is_empty() {
            self.side.cancel();
            (self.dismissed, self.scroll.top) = (Some(std::mem::take(&mut self.side)), None);
            self.status = Some("Dismissed. Ctrl-Z brings it back.".into());
        }
    }

    /// A side chat that has begun since takes the dismissed one's place, so that neither is lost.
    pub fn undo_dismissal(&mut self) {
        match self.dismissed.take() {
            Some(earlier) => {
                self.dismiss();
                (self.side, self.status) = (earlier, None);
            }
            None => self.status = Some("No side chat has been dismissed.".into()),
        }
    }

    /// Someone has begun to type. Whatever is wrong, the question itself will tell.
    pub fn prepare(&self) {
        if let Ok(spec) = self.question().child_spec() {
            let btw = self.btw.clone();
            tokio::spawn(async move { btw.prepare(spec).await });
        }
    }

    pub fn keep(&mut self) {
        self.scroll.top = None;
        if self.side.keeping != Keeping::No || !self.keeping.is_empty() || !self.is_free() {
            return;
        }
        let (btw, spec, history) = (self.btw.clone(), self.question().child_spec(), self.side.history());
        // The kept thread is as its parent, whatever narrowed the side questions.
        let keep = async move {
            btw.keep(&ChildSpec { read_only: false, model: None, effort: None, ..spec? }, &history).await
        };
        self.keeping.push(keep.boxed_local());
        self.side.keeping = Keeping::UnderWay;
    }

    fn show_kept(&mut self, kept: btw::Result<btw::Kept>) {
        self.kept.extend(kept.iter().map(|kept| kept.command.clone()));
        match kept {
            Ok(kept) if self.side.keeping == Keeping::UnderWay => self.side.keeping = Keeping::Kept(kept.command),
            Ok(kept) => self.status = Some(format!("Kept. Continue it with: {}", kept.command)),
            Err(error) => (self.side.keeping, self.status) = (Keeping::No, Some(error.message)),
        }
    }

    pub fn scroll_by(&mut self, rows: isize) {
        let top = self.scroll.top.unwrap_or(self.scroll.last_top).saturating_add_signed(rows);
        self.scroll.top = (top < self.scroll.last_top).then_some(top);
        if top < self.scroll.height && self.parent.as_ref().is_some_and(|parent| parent.has_older) {
            self.wants_older.notify_one();
        }
    }
}
