//! The classic format: one header, then records.

use super::source::Source;
use super::{ByteOrder, Fault, MAX_RECORD_BYTES, Record};

const FILE_HEADER_BYTES: usize = 24;

pub struct Pcap {
    order: ByteOrder,
    tick_ns: i64,
    record_header_bytes: usize,
    link_type: u16,
}

fn not_a_capture(magic: &[u8]) -> Fault {
    let packer = match magic {
        [b'B', b'Z', b'h', _] => "bzip2",
        [0xfd, b'7', b'z', b'X'] => "xz",
        [0x04, 0x22, 0x4d, 0x18] => "lz4",
        [b'P', b'K', 3, 4] => "zip",
        [b'7', b'z', 0xbc, 0xaf] => "7z",
        [0x1f, 0x8b, ..] => "gzip twice",
        _ => {
            let fix = "save it as one from Wireshark, or with `tcpdump -w`";
            return Fault::Bad(format!("is not a pcap or pcapng capture; {fix}"));
        }
    };
    Fault::Bad(format!(
        "is packed with {packer}; unpack it, or use gzip or zstd"
    ))
}

impl Pcap {
    pub fn open(source: &mut Source) -> Result<Pcap, Fault> {
        let magic = source.peek(4)?;
        let order = ByteOrder {
            big_endian: magic[0] == 0xa1,
        };
        let (tick_ns, record_header_bytes) = match order.u32(magic, 0) {
            0xa1b2_c3d4 => (1_000, 16),
            0xa1b2_3c4d => (1, 16),
            // Kuznetsov's variant, which some home routers write.
            0xa1b2_cd34 => (1_000, 24),
            _ => return Err(not_a_capture(magic)),
        };
        let header = source.take(FILE_HEADER_BYTES)?;
        let header = source.taken(header);
        let version = order.u16(header, 4);
        if version != 2 {
            return Err(Fault::Bad(format!(
                "claims pcap version {version}, and only 2 exists"
            )));
        }
        // The upper half describes the frame check sequence.
        let link_type = order.u32(header, 20) as u16;
        Ok(Pcap {
            order,
            tick_ns,
            record_header_bytes,
            link_type,
        })
    }

    #[inline(always)]
    pub fn next(&self, source: &mut Source) -> Result<Option<Record>, Fault> {
        if source.is_finished()? {
            return Ok(None);
        }
        let header = source.peek(self.record_header_bytes)?;
        let field = |at| self.order.u32(header, at);
        let (seconds, ticks, captured, wire_bytes) = (field(0), field(4), field(8), field(12));
        if captured.max(wire_bytes) as usize > MAX_RECORD_BYTES {
            return Err(Fault::Bad(format!(
                "the next claims {} bytes, and the limit is {MAX_RECORD_BYTES}",
                captured.max(wire_bytes)
            )));
        }
        let whole = source.take(self.record_header_bytes + captured as usize)?;
        Ok(Some(Record {
            time_ns: Some(i64::from(seconds) * 1_000_000_000 + i64::from(ticks) * self.tick_ns),
            link_type: self.link_type,
            wire_bytes: wire_bytes.max(captured),
            place: whole.start + self.record_header_bytes..whole.end,
        }))
    }
}
