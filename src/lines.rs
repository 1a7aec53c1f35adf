//! Splits a byte stream into lines of bounded length.
//!
//! tokio-util's `LinesCodec` ends its stream at a bad line and forgets how a long one began. Here the stream goes on,
//! and the start of a long line is kept so that whoever waits for it can be told.

use std::io;

use futures_util::{Stream, StreamExt, future};
use tokio::io::AsyncRead;
use tokio_util::bytes::{Buf, Bytes, BytesMut};
use tokio_util::codec::{Decoder, FramedRead};

const HEAD: usize = 512;
/// A buffer that a long line has grown past this is given back.
const ROOMY: usize = 256 << 10;

#[derive(Debug, PartialEq)]
pub(crate) enum Line {
    Whole(Bytes),
    /// The first bytes of a line over the limit. The rest is skipped.
    TooLong(Bytes),
}

/// The lines of `reader`, until it ends or fails.
pub(crate) fn read(reader: impl AsyncRead, limit: usize) -> impl Stream<Item = Line> {
    FramedRead::with_capacity(reader, Lines::new(limit), 32 << 10).filter_map(|line| future::ready(line.ok()))
}

struct Lines {
    limit: usize,
    searched: usize,
    skipping: bool,
}

impl Lines {
    fn new(limit: usize) -> Self {
        Self { limit, searched: 0, skipping: false }
    }

    fn take(&mut self, buffer: &mut BytesMut, length: usize) -> Line {
        self.searched = 0;
        let line = buffer.split_to(length).freeze();
        if length > ROOMY && buffer.len() < length {
            *buffer = BytesMut::from(&buffer[..]);
        }
        if length > self.limit {
            Line::TooLong(Bytes::copy_from_slice(&line[..HEAD.min(self.limit)]))
        } else {
            Line::Whole(line)
        }
    }
}

impl Decoder for Lines {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        loop {
            let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| self.searched + at);
            match end {
                Some(end) if self.skipping => {
                    buffer.advance(end + 1);
                    self.skipping = false;
                }
                Some(end) => {
                    let line = self.take(buffer, end);
                    buffer.advance(1);
                    return Ok(Some(line));
                }
                None if self.skipping => {
                    buffer.clear();
                    return Ok(None);
                }
                None if buffer.len() > self.limit => {
                    self.skipping = true;
                    return Ok(Some(self.take(buffer, buffer.len())));
                }
                None => {
                    self.searched = buffer.len();
                    return Ok(None);
                }
            }
        }
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        let line = self.decode(buffer)?;
        Ok(line.or_else(|| (!buffer.is_empty()).then(|| self.take(buffer, buffer.len()))))
    }
}
