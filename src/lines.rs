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
const READ: usize = 32 << 10;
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
    FramedRead::with_capacity(reader, Lines::new(limit), READ).filter_map(|line| future::ready(line.ok()))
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
                None if !self.skipping && buffer.len() > self.limit => {
                    self.skipping = true;
                    return Ok(Some(self.take(buffer, buffer.len())));
                }
                None => {
                    if self.skipping {
                        buffer.clear();
                    }
                    self.searched = buffer.len();
                    // The next read is only as large as the room that is left.
                    buffer.reserve(READ);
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Feeds `input` in pieces of `step` bytes.
    fn decode(input: &[u8], limit: usize, step: usize) -> Vec<Line> {
        let (mut codec, mut buffer, mut lines) = (Lines::new(limit), BytesMut::new(), Vec::new());
        for piece in input.chunks(step) {
            buffer.extend_from_slice(piece);
            lines.extend(std::iter::from_fn(|| codec.decode(&mut buffer).unwrap()));
            assert!(buffer.len() <= limit && buffer.capacity() - buffer.len() >= READ);
        }
        lines.extend(std::iter::from_fn(|| codec.decode_eof(&mut buffer).unwrap()));
        lines
    }

    #[test]
    fn reads_stay_large_after_a_long_line() {
        let lines = decode(&[&vec![0; 3 * ROOMY][..], b"\nnext"].concat(), 2 * ROOMY, READ);
        assert_eq!(lines, [Line::TooLong(vec![0; HEAD].into()), Line::Whole("next".into())]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_do_not_depend_on_how_the_bytes_arrive(
            input in prop::collection::vec(prop_oneof![1 => Just(b'\n'), 8 => any::<u8>()], 0..200),
            limit in 1..20_usize,
            step in 1..50_usize,
        ) {
            let lines = input.split_inclusive(|byte| *byte == b'\n');
            let expected = lines.map(|line| match line.strip_suffix(b"\n").unwrap_or(line) {
                long if long.len() > limit => Line::TooLong(long[..limit].to_vec().into()),
                line => Line::Whole(line.to_vec().into()),
            });
            prop_assert_eq!(decode(&input, limit, step), expected.collect::<Vec<_>>());
        }
    }
}
