use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use satbed_core::Packet;
use zstd::zstd_safe::CParameter;

/// Enough for the IP and TCP headers with all their options, or a tunnel's header.
const SNAP_BYTES: usize = 96;
const BATCH_BYTES: usize = 64 * 1024;
const WAITING_BATCHES: usize = 256;
const NANOSECOND_PCAP: u32 = 0xa1b2_3c4d;
const VERSION_2_4: u32 = 0x0004_0002;
const LINKTYPE_RAW: u32 = 101;

/// Writes a zstd-compressed pcap file, off the forwarding path.
pub struct Tap {
    path: PathBuf,
    batch: Vec<u8>,
    batches: SyncSender<Vec<u8>>,
    writer: JoinHandle<std::io::Result<()>>,
}

impl Tap {
    pub fn create(path: &Path) -> Result<Tap> {
        let file =
            File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        let (batches, waiting) = sync_channel::<Vec<u8>>(WAITING_BATCHES);
        let writer = std::thread::spawn(move || {
            satbed_process::give_way_in_thread();
            let mut encoder = zstd::Encoder::new(file, 1)?;
            // Packets resemble only their neighbours, and small tables stay in the cache.
            encoder.set_parameter(CParameter::WindowLog(17))?;
            encoder.set_parameter(CParameter::HashLog(10))?;
            encoder.include_checksum(true)?;
            waiting
                .iter()
                .try_for_each(|batch| encoder.write_all(&batch))?;
            encoder.finish().map(drop)
        });
        let header = [
            NANOSECOND_PCAP,
            VERSION_2_4,
            0,
            0,
            SNAP_BYTES as u32,
            LINKTYPE_RAW,
        ];
        let batch = header.into_iter().flat_map(u32::to_le_bytes).collect();
        Ok(Tap {
            path: path.to_owned(),
            batch,
            batches,
            writer,
        })
    }

    pub fn record(&mut self, wall_ns: u64, packet: &Packet) {
        let kept = &packet.bytes()[..packet.size().min(SNAP_BYTES)];
        let (seconds, nanos) = (wall_ns / 1_000_000_000, wall_ns % 1_000_000_000);
        for field in [
            seconds as u32,
            nanos as u32,
            kept.len() as u32,
            packet.size() as u32,
        ] {
            self.batch.extend_from_slice(&field.to_le_bytes());
        }
        self.batch.extend_from_slice(kept);
        if self.batch.len() >= BATCH_BYTES {
            let fresh = Vec::with_capacity(BATCH_BYTES + 2 * SNAP_BYTES);
            // A writer that has failed gives its error at `finish`.
            let _ = self.batches.send(std::mem::replace(&mut self.batch, fresh));
        }
    }

    pub fn finish(self) -> Result<()> {
        let _ = self.batches.send(self.batch);
        drop(self.batches);
        let written = self
            .writer
            .join()
            .map_err(|_| anyhow!("a capture's writer panicked"))?;
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
