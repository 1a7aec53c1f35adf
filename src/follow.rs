//! What the terminal and the page both show: a thread that is followed live, and the threads to pick from.

use std::path::Path;
use std::sync::Arc;

use btw::{Btw, History, Message, Thread};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::Notify;

const PAGE: u32 = 100;
const LISTED: u32 = 40;

/// Replaces `removed` of the messages shown, from `start` on, with `messages`.
#[derive(Debug)]
pub struct Update {
    pub thread: Thread,
    pub start: usize,
    pub removed: usize,
    pub messages: Vec<Message>,
    pub has_older: bool,
}

/// The one place where pages of a history are merged.
#[derive(Default)]
struct Timeline {
    messages: Vec<Message>,
    /// Leads to the messages before these.
    older: Option<String>,
}

/// The thread that `which` names, or else the default one of `folder`.
pub async fn choose(btw: &Btw, folder: &Path, which: Option<&str>) -> btw::Result<Thread> {
    match which {
        Some(which) => btw.find_thread(folder, which).await,
        None => btw.latest_thread(folder).await,
    }
}

/// An update for each change of the thread, and one with earlier messages each time that `wants_older` is told.
pub async fn follow(
    btw: Btw,
    id: String,
    wants_older: Arc<Notify>,
) -> btw::Result<impl Stream<Item = btw::Result<Update>>> {
    let changes = Box::pin(stream::iter([()]).chain(btw.changes(&id).await?).fuse());
    Ok(stream::unfold((changes, Timeline::default()), move |(mut changes, mut timeline)| {
        let (btw, id, wants_older) = (btw.clone(), id.clone(), wants_older.clone());
        async move {
            let update = tokio::select! {
                change = changes.next() => {
                    change?;
                    btw.history(&id, None, PAGE).await.map(|page| timeline.take_newest(page))
                }
                () = wants_older.notified(), if timeline.older.is_some() => {
                    btw.history(&id, timeline.older.as_deref(), PAGE).await.map(|page| timeline.take_older(page))
                }
            };
            Some((update, (changes, timeline)))
        }
    }))
}

/// The threads of `folder`'s repository, and those of other folders.
pub async fn threads_to_pick(btw: &Btw, folder: &Path) -> btw::Result<[Vec<Thread>; 2]> {
    let (here, mut elsewhere) = tokio::try_join!(btw.threads(Some(folder), LISTED), btw.threads(None, LISTED))?;
    elsewhere.retain(|thread| here.iter().all(|known| known.id != thread.id));
    Ok([here, elsewhere])
}

/// A message's text. That of a tool says what became of it.
pub fn shown_text(message: &Message) -> String {
    message.status.map_or_else(|| message.text.clone(), |status| status.mark(&message.text, message.note.as_deref()))
}

impl Timeline {
    /// The newest page replaces all that it reaches back to, and everything if it does not reach what is loaded.
    fn take_newest(&mut self, page: History) -> Update {
        let first = page.messages.first().map(|message| &message.id);
        let overlap =
            self.messages.iter().rposition(|loaded| Some(&loaded.id) == first).filter(|_| page.next_cursor.is_some());
        if overlap.is_none() {
            self.older = page.next_cursor;
        }
        let replaced = self.messages.split_off(overlap.unwrap_or(0));
        let unchanged = replaced.iter().zip(&page.messages).take_while(|(old, new)| old == new).count();
        let (start, messages) = (self.messages.len() + unchanged, page.messages[unchanged..].to_vec());
        self.messages.extend(page.messages);
        Update {
            thread: page.thread,
            start,
            removed: replaced.len() - unchanged,
            messages,
            has_older: self.older.is_some(),
        }
    }

    fn take_older(&mut self, mut page: History) -> Update {
        page.messages.retain(|message| self.messages.iter().take(PAGE as usize).all(|loaded| loaded.id != message.id));
        self.messages.splice(..0, page.messages.clone());
        self.older = page.next_cursor;
        Update { thread: page.thread, start: 0, removed: 0, messages: page.messages, has_older: self.older.is_some() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A message for each letter of `ids`.
    fn page(ids: &str, has_older: bool) -> History {
        let message = |id: char| Message {
            id: id.into(),
            role: btw::Role::User,
            text: id.into(),
            status: None,
            note: None,
            started_at: None,
        };
        let next_cursor = has_older.then(|| "older".into());
        History { thread: Thread::default(), working: false, messages: ids.chars().map(message).collect(), next_cursor }
    }

    #[test]
    fn updates_add_up_to_the_thread_and_touch_only_what_changed() {
        let (mut timeline, mut shown) = (Timeline::default(), Vec::new());
        let steps = [
            (page("def", true), false, "def", 3),
            (page("efg", true), false, "defg", 1),
            (page("bc", true), true, "bcdefg", 2),
            // An edit takes back the last two.
            (page("dex", true), false, "bcdex", 1),
            (page("rst", true), false, "rst", 3),
            (page("", false), false, "", 0),
        ];
        for (page, is_older, expected, drawn) in steps {
            let update = if is_older { timeline.take_older(page) } else { timeline.take_newest(page) };
            assert_eq!(update.messages.len(), drawn, "{expected}");
            shown.splice(update.start..update.start + update.removed, update.messages);
            assert_eq!(shown.iter().map(|message| message.id.as_str()).collect::<String>(), expected);
        }
    }
}
