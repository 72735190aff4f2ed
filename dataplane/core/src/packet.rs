use std::net::Ipv4Addr;

use etherparse::{IpNumber, Ipv4HeaderSlice, TcpHeaderSlice};

use crate::pool;

/// One IP packet, from its IP header on. Its length is what a link counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet(Vec<u8>);

/// The five-tuple. Ports are zero where the packet shows none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub source: Ipv4Addr,
    pub destination: Ipv4Addr,
    pub protocol: u8,
    pub source_port: u16,
    pub destination_port: u16,
}

impl Packet {
    #[inline]
    pub fn new(bytes: Vec<u8>) -> Packet {
        Packet(bytes)
    }

    /// In the memory of a packet that is gone, if there is one.
    pub fn copy_of(bytes: &[u8]) -> Packet {
        let mut buffer = pool::take(bytes.len());
        buffer.extend_from_slice(bytes);
        Packet(buffer)
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }

    #[inline]
    pub fn into_bytes(mut self) -> Vec<u8> {
        std::mem::take(&mut self.0)
    }

    /// The IPv4 header and what follows it; `None` for anything else.
    #[inline]
    pub fn ipv4(&self) -> Option<(Ipv4HeaderSlice<'_>, &[u8])> {
        ipv4_in(&self.0)
    }

    /// The TCP header and payload; `None` for anything else.
    pub fn tcp(&self) -> Option<(TcpHeaderSlice<'_>, &[u8])> {
        tcp_in(&self.0)
    }

    pub fn flow(&self) -> Option<Flow> {
        let (ip, payload) = self.ipv4()?;
        let has_ports = matches!(ip.protocol(), IpNumber::TCP | IpNumber::UDP)
            && ip.fragments_offset().value() == 0;
        let (source_port, destination_port) = match *payload {
            [a, b, c, d, ..] if has_ports => {
                (u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]))
            }
            _ => (0, 0),
        };
        Some(Flow {
            source: ip.source_addr(),
            destination: ip.destination_addr(),
            protocol: ip.protocol().0,
            source_port,
            destination_port,
        })
    }
}

#[inline]
fn ipv4_in(packet: &[u8]) -> Option<(Ipv4HeaderSlice<'_>, &[u8])> {
    let header = Ipv4HeaderSlice::from_slice(packet).ok()?;
    let payload = &packet[header.slice().len()..];
    Some((header, payload))
}

/// [`Packet::tcp`], for a packet that lies inside another.
pub fn tcp_in(packet: &[u8]) -> Option<(TcpHeaderSlice<'_>, &[u8])> {
    let (ip, segment) = ipv4_in(packet)?;
    if ip.protocol() != IpNumber::TCP || ip.fragments_offset().value() != 0 {
        return None;
    }
    let header = TcpHeaderSlice::from_slice(segment).ok()?;
    let payload = &segment[header.slice().len()..];
    Some((header, payload))
}

impl Drop for Packet {
    fn drop(&mut self) {
        pool::give_back(std::mem::take(&mut self.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use etherparse::PacketBuilder;

    #[test]
    fn a_segment_shows_its_flow_and_payload() {
        let mut bytes = Vec::new();
        PacketBuilder::ipv4([10, 1, 0, 1], [10, 2, 0, 1], 64)
            .tcp(7000, 40000, 1, 512)
            .write(&mut bytes, b"abc")
            .unwrap();
        let packet = Packet::new(bytes);
        let flow = packet.flow().unwrap();
        assert_eq!((flow.source_port, flow.destination_port), (7000, 40000));
        assert_eq!(packet.tcp().unwrap().1, b"abc");
    }

    #[test]
    fn bytes_that_are_not_ipv4_have_no_flow() {
        assert_eq!(Packet::new(vec![0; 100]).flow(), None);
    }
}
