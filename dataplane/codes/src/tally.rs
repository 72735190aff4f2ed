//! Counters, under the names that the link uses where they mean the same.

use satbed_core::{Count, Counters, Packet, tcp_in};

/// Packets that a queue let go, repairs aside.
#[derive(Default)]
pub struct Dropped {
    count: Count,
    header_bytes: u64,
    tcp_payload_bytes: u64,
}

impl Dropped {
    /// `inner` is what `packet` carries, or the packet itself.
    pub fn add(&mut self, packet: &Packet, inner: &[u8]) {
        self.count.add(packet);
        self.header_bytes += (packet.size() - inner.len()) as u64;
        self.tcp_payload_bytes += tcp_in(inner).map_or(0, |(_, payload)| payload.len() as u64);
    }

    pub fn report(&self, counters: &mut Counters) {
        self.count.report("dropped", counters);
        counters.insert("dropped_header_bytes".into(), self.header_bytes);
        counters.insert("dropped_tcp_payload_bytes".into(), self.tcp_payload_bytes);
    }
}

pub fn report<const N: usize>(values: [(&str, u64); N], counters: &mut Counters) {
    counters.extend(values.map(|(name, value)| (name.to_owned(), value)));
}

pub fn prefixed(prefix: &str, counters: Counters) -> impl Iterator<Item = (String, u64)> {
    let pairs = counters.into_iter();
    pairs.map(move |(name, value)| (format!("{prefix}_{name}"), value))
}
