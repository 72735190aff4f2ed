//! A window on a file's bytes, decompressed if need be, that lends records without copying.

use std::io::{Cursor, ErrorKind, Read};
use std::ops::Range;

use flate2::read::MultiGzDecoder;

use super::Fault;

/// Small enough to leave the flows in the processor's cache.
const BUFFER_BYTES: usize = 64 << 10;

pub struct Source {
    input: Box<dyn Read>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The compressed stream stopped short of its own end.
    torn: bool,
}

fn unreadable(error: std::io::Error) -> Fault {
    Fault::Bad(format!("cannot be read: {error}"))
}

impl Source {
    pub fn new(mut input: Box<dyn Read>) -> Result<Source, Fault> {
        let mut magic = Vec::new();
        input
            .by_ref()
            .take(4)
            .read_to_end(&mut magic)
            .map_err(unreadable)?;
        let whole = Cursor::new(magic.clone()).chain(input);
        let input: Box<dyn Read> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(whole)),
            // A frame, or the skippable frame with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                Box::new(zstd::Decoder::new(whole).map_err(unreadable)?)
            }
            _ => Box::new(whole),
        };
        Ok(Source {
            input,
            buffer: vec![0; BUFFER_BYTES],
            unread: 0..0,
            torn: false,
        })
    }

    #[inline]
    pub fn is_finished(&mut self) -> Result<bool, Fault> {
        match self.peek(1) {
            Ok(_) => Ok(false),
            Err(Fault::CutOff) => {
                if self.torn {
                    Err(Fault::CutOff)
                } else {
                    Ok(true)
                }
            }
            Err(fault) => Err(fault),
        }
    }

    #[inline]
    pub fn peek(&mut self, count: usize) -> Result<&[u8], Fault> {
        if self.unread.len() < count {
            self.fill(count)?;
        }
        Ok(&self.buffer[self.unread.start..][..count])
    }

    /// Gives a place for `taken`, which holds until the next call that reads.
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<Range<usize>, Fault> {
        self.peek(count)?;
        self.unread.start += count;
        Ok(self.unread.start - count..self.unread.start)
    }

    #[inline]
    pub fn taken(&self, place: Range<usize>) -> &[u8] {
        &self.buffer[place]
    }

    #[cold]
    fn fill(&mut self, count: usize) -> Result<(), Fault> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        if self.buffer.len() < count {
            self.buffer.resize(count, 0);
        }
        while self.unread.end < count {
            match self.input.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => return Err(Fault::CutOff),
                Ok(read) => self.unread.end += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    self.torn = true;
                    return Err(Fault::CutOff);
                }
                Err(error) => return Err(unreadable(error)),
            }
        }
        Ok(())
    }
}
