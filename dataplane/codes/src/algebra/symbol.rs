//! A payload as it is summed: its length, its bytes, and then zeros for as long as need be.

use satbed_core::pool;

use crate::gf256::BLOCK_BYTES;

/// How much longer a repair is than the longest payload in it.
pub const LENGTH_BYTES: usize = 2;
pub const MAX_PAYLOAD_BYTES: usize = u16::MAX as usize;

/// Of a payload in parts. Padded to whole blocks, so that the kernel has no tail to do.
///
/// Its memory is the pool's, and should go back there.
pub fn frame(parts: &[&[u8]]) -> Vec<u8> {
    let bytes: usize = parts.iter().map(|part| part.len()).sum();
    let length = u16::try_from(bytes).expect("a payload is at most MAX_PAYLOAD_BYTES");
    let padded = (LENGTH_BYTES + bytes).next_multiple_of(BLOCK_BYTES);
    let mut symbol = pool::take(padded);
    symbol.extend_from_slice(&length.to_be_bytes());
    parts.iter().for_each(|part| symbol.extend_from_slice(part));
    symbol.resize(padded, 0);
    symbol
}

/// `None` if the bytes cannot have come from [`frame`].
pub fn payload(symbol: &[u8]) -> Option<&[u8]> {
    let (length, rest) = symbol.split_first_chunk()?;
    let (payload, padding) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
    padding.iter().all(|&byte| byte == 0).then_some(payload)
}

/// Without the padding.
pub fn length(symbol: &[u8]) -> usize {
    LENGTH_BYTES + usize::from(u16::from_be_bytes([symbol[0], symbol[1]]))
}
