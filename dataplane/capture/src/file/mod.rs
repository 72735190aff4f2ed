//! Capture files: pcap and pcapng in either byte order, plain or compressed.

mod pcap;
mod pcapng;
mod source;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pcap::Pcap;
use pcapng::Pcapng;
use source::Source;

/// Far above the largest offloaded segment (512 KiB). Anything longer is damage.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// The year 2116. Differences and sums of such times cannot overflow.
const MAX_TIME_NS: i64 = i64::MAX / 2;

/// The file is at fault, and not the program.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct CaptureError {
    pub path: PathBuf,
    pub problem: String,
}

#[derive(Debug)]
enum Fault {
    /// The file ends inside a record.
    CutOff,
    Bad(String),
}

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// Since 1970. A pcapng simple packet has no time.
    pub time_ns: Option<i64>,
    pub link_type: u16,
    pub wire_bytes: u32,
    /// As much as was captured.
    pub bytes: &'a [u8],
}

/// A frame whose bytes are still in the source's buffer.
struct Record {
    time_ns: Option<i64>,
    link_type: u16,
    wire_bytes: u32,
    place: std::ops::Range<usize>,
}

#[derive(Clone, Copy)]
struct ByteOrder {
    big_endian: bool,
}

impl ByteOrder {
    #[inline]
    fn u16(self, bytes: &[u8], at: usize) -> u16 {
        let value = u16::from_le_bytes([bytes[at], bytes[at + 1]]);
        if self.big_endian {
            value.swap_bytes()
        } else {
            value
        }
    }

    #[inline]
    fn u32(self, bytes: &[u8], at: usize) -> u32 {
        let value = u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"));
        if self.big_endian {
            value.swap_bytes()
        } else {
            value
        }
    }
}

enum Format {
    Pcap(Pcap),
    Pcapng(Pcapng),
}

pub struct Reader {
    path: PathBuf,
    source: Source,
    format: Format,
    frames: u64,
    cut_off: bool,
}

/// Whether the file starts as a capture does, whatever its name.
pub fn is_capture(path: &Path) -> bool {
    Reader::open(path).is_ok()
}

impl Reader {
    pub fn open(path: &Path) -> Result<Reader, CaptureError> {
        let file = File::open(path).map_err(|error| CaptureError {
            path: path.to_owned(),
            problem: format!("cannot be opened: {error}"),
        })?;
        Reader::new(Box::new(file), path)
    }

    /// `path` only names the input in errors.
    pub fn new(input: Box<dyn Read>, path: &Path) -> Result<Reader, CaptureError> {
        let opened = Source::new(input).and_then(|mut source| {
            let format = if source.peek(4)? == pcapng::SECTION.to_be_bytes() {
                Format::Pcapng(Pcapng::open(&mut source)?)
            } else {
                Format::Pcap(Pcap::open(&mut source)?)
            };
            Ok((source, format))
        });
        let path = path.to_owned();
        match opened {
            Ok((source, format)) => Ok(Reader {
                path,
                source,
                format,
                frames: 0,
                cut_off: false,
            }),
            Err(Fault::Bad(problem)) => Err(CaptureError { path, problem }),
            Err(Fault::CutOff) => Err(CaptureError {
                path,
                problem: "is empty, or too short to be a capture; give a pcap or pcapng file"
                    .into(),
            }),
        }
    }

    #[inline(always)]
    pub fn next_frame(&mut self) -> Result<Option<Frame<'_>>, CaptureError> {
        let record = match &mut self.format {
            _ if self.cut_off => Ok(None),
            Format::Pcap(pcap) => pcap.next(&mut self.source),
            Format::Pcapng(pcapng) => pcapng.next(&mut self.source),
        };
        match record {
            Ok(Some(record)) => {
                self.frames += 1;
                Ok(Some(Frame {
                    time_ns: record.time_ns,
                    link_type: record.link_type,
                    wire_bytes: record.wire_bytes,
                    bytes: self.source.taken(record.place),
                }))
            }
            Ok(None) => Ok(None),
            Err(Fault::CutOff) => {
                self.cut_off = true;
                Ok(None)
            }
            Err(Fault::Bad(problem)) => Err(CaptureError {
                path: self.path.clone(),
                problem: format!(
                    "damaged after packet {}: {problem}; copy it again in binary mode, \
                     or keep what is whole with `editcap`",
                    self.frames
                ),
            }),
        }
    }

    /// The file ended in mid-record. All that was whole has been read.
    pub fn cut_off(&self) -> bool {
        self.cut_off
    }
}
