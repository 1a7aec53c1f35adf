//! Opens a rollout, compressed or not, and the rollouts that it continues.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::record::Record;
use super::reverse_lines::ReverseLines;

const LARGEST_UNPACKED: u64 = 4 << 30;
const LONGEST_HEADER: u64 = 4 << 20;
/// Each edit of an earlier message, and each fork, adds one.
const MOST_PREDECESSORS: usize = 256;
/// Year, month and day.
const FOLDER_DEPTH: usize = 3;

pub trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

pub struct Rollout {
    source: Box<dyn Source>,
    /// Where this thread's part of the file ends.
    pub end: u64,
    /// `None` if it came from another machine.
    path: Option<PathBuf>,
    /// How many newer rollouts continue this one.
    generation: usize,
}

#[derive(Deserialize)]
struct Header {
    history_base: Option<HistoryBase>,
}

#[derive(Deserialize)]
struct HistoryBase {
    /// The id at the end of the predecessor's file name.
    thread_id: String,
    end_byte_offset: u64,
}

impl Rollout {
    /// Codex names a compressed rollout by the path that it had before.
    pub fn open(path: &Path) -> io::Result<Self> {
        let plain = if path.extension().is_some_and(|end| end == "zst") { &path.with_extension("") } else { path };
        let file = match File::open(plain) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => unpack(&plain.with_added_extension("zst"))?,
            file => file?,
        };
        Ok(Self { path: Some(plain.to_owned()), ..Self::from_source(file)? })
    }

    /// One whose predecessors are out of reach.
    pub fn from_source(mut source: impl Source + 'static) -> io::Result<Self> {
        Ok(Self { end: source.seek(SeekFrom::End(0))?, source: Box::new(source), path: None, generation: 0 })
    }

    /// The lines before byte `end`, newest first.
    pub(super) fn lines_before(&mut self, end: u64) -> ReverseLines<&mut dyn Source> {
        ReverseLines::new(&mut *self.source, end)
    }

    /// The rollout that holds the history before this one, cut where this one takes over.
    pub(super) fn predecessor(mut self) -> Option<Self> {
        let mut line = Vec::new();
        self.source.rewind().ok()?;
        BufReader::new(self.source.take(LONGEST_HEADER)).read_until(b'\n', &mut line).ok()?;
        let base = Record::parse(&line).ok()?.payload_as::<Header>()?.history_base?;

        let (path, name_end) = (self.path?, format!("{}.jsonl", base.thread_id));
        let is_store = |folder: &&Path| folder.ends_with("sessions") || folder.ends_with("archived_sessions");
        let home = path.ancestors().find(is_store)?.parent()?;
        let places = [path.parent()?.to_owned(), home.join("sessions"), home.join("archived_sessions")];
        let older = Self::open(&places.iter().find_map(|place| find(place, &name_end, FOLDER_DEPTH))?).ok()?;
        let older = Self { end: older.end.min(base.end_byte_offset), generation: self.generation + 1, ..older };
        (older.generation <= MOST_PREDECESSORS).then_some(older)
    }
}

/// Into a file without a name, so that memory does not grow with the thread.
fn unpack(path: &Path) -> io::Result<File> {
    let packed = BufReader::new(File::open(path)?);
    let decoder = ruzstd::decoding::StreamingDecoder::new(packed).map_err(io::Error::other)?;
    let mut unpacked = tempfile::tempfile()?;
    if io::copy(&mut decoder.take(LARGEST_UNPACKED), &mut unpacked)? == LARGEST_UNPACKED {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(unpacked)
}

fn find(folder: &Path, name_end: &str, depth: usize) -> Option<PathBuf> {
    folder.read_dir().ok()?.flatten().find_map(|entry| {
        if entry.file_type().ok()?.is_dir() {
            return find(&entry.path(), name_end, depth.checked_sub(1)?);
        }
        entry.file_name().to_str()?.trim_end_matches(".zst").ends_with(name_end).then(|| entry.path())
    })
}
