//! Reads a file's lines from last to first, in constant memory.

use std::io::{self, Read, Seek, SeekFrom};

const CHUNK: u64 = 64 << 10;
/// Of a longer line, only the start is returned.
const LONGEST: usize = 2 << 20;

pub struct ReverseLines<R> {
    source: R,
    /// Where `buffer` begins in the source.
    start: u64,
    buffer: Vec<u8>,
    /// How much of `buffer` has not been returned yet.
    unread: usize,
    done: bool,
}

impl<R: Read + Seek> ReverseLines<R> {
    /// The lines before byte `end`. The first is what follows the last newline, so it is often empty.
    pub fn new(source: R, end: u64) -> Self {
        Self { source, start: end, buffer: Vec::new(), unread: 0, done: false }
    }

    /// Where the line that was returned last begins, give or take its newline.
    pub fn position(&self) -> u64 {
        self.start + self.unread as u64
    }

    pub fn next_line(&mut self) -> io::Result<Option<&[u8]>> {
        let (mut unsearched, mut overlong) = (self.unread, false);
        while !self.done {
            let newline = memchr::memrchr(b'\n', &self.buffer[..unsearched]);
            if newline.is_some() || self.start == 0 {
                let line = newline.map_or(0, |at| at + 1)..self.unread;
                (self.unread, self.done) = (newline.unwrap_or(0), newline.is_none());
                return Ok(Some(&self.buffer[line]));
            }
            overlong |= self.unread > LONGEST;
            // Doubling keeps the copying in proportion to the line's length.
            let kept = if overlong { self.unread.min(CHUNK as usize) } else { self.unread };
            unsearched = self.prepend(CHUNK.max(kept as u64), kept)?;
        }
        Ok(None)
    }

    fn prepend(&mut self, wanted: u64, kept: usize) -> io::Result<usize> {
        let length = wanted.min(self.start) as usize;
        self.start -= length as u64;
        self.buffer.resize(self.buffer.len().max(length + kept), 0);
        self.buffer.copy_within(..kept, length);
        self.source.seek(SeekFrom::Start(self.start))?;
        self.source.read_exact(&mut self.buffer[..length])?;
        self.unread = length + kept;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn backwards(bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = ReverseLines::new(Cursor::new(bytes), bytes.len() as u64);
        std::iter::from_fn(|| lines.next_line().unwrap().map(<[u8]>::to_vec)).collect()
    }

    #[test]
    fn lines_of_any_length_come_back_in_reverse() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let lengths = [0, 1, 100, CHUNK as usize - 1, CHUNK as usize, 200_000];
            let lines: Vec<_> = (0..random.u8(1..8)).map(|n| vec![b'a' + n; random.choice(lengths).unwrap()]).collect();
            assert!(backwards(&lines.join(&b'\n')).iter().rev().eq(&lines));
        }
    }

    #[test]
    fn an_overlong_line_keeps_its_start_and_its_neighbours() {
        let lines = backwards(&[b"first\nstart".as_slice(), &vec![b'x'; 5 * LONGEST], b"\nlast"].concat());
        assert_eq!((lines.len(), &lines[0][..], &lines[2][..]), (3, &b"last"[..], &b"first"[..]));
        assert!(lines[1].starts_with(b"start") && lines[1].len() < LONGEST);
    }
}
