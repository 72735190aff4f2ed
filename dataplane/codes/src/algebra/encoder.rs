use std::collections::VecDeque;

use satbed_core::pool;

use super::{Coefficients, Span, symbol};
use crate::gf256::{BLOCK_BYTES, Kernel};

/// As many repairs as stay in the first-level cache while every payload is added to them.
const REPAIRS_AT_ONCE: usize = 12;

/// Numbers payloads, keeps them until told to forget, and makes repairs of them.
pub struct Encoder {
    first: u64,
    symbols: VecDeque<Vec<u8>>,
    sums: Vec<u8>,
}

impl Encoder {
    /// The first payload gets the number `first`.
    pub fn new(first: u64) -> Encoder {
        Encoder {
            first,
            symbols: VecDeque::new(),
            sums: Vec::new(),
        }
    }

    pub fn next_sequence(&self) -> u64 {
        self.first + self.symbols.len() as u64
    }

    /// Gives the payload's number. Panics beyond [`super::MAX_PAYLOAD_BYTES`].
    pub fn push(&mut self, payload: &[u8]) -> u64 {
        self.push_parts(&[payload])
    }

    /// [`Encoder::push`] of these parts, joined.
    pub fn push_parts(&mut self, parts: &[&[u8]]) -> u64 {
        self.symbols.push_back(symbol::frame(parts));
        self.next_sequence() - 1
    }

    pub fn forget_before(&mut self, sequence: u64) {
        while self.first < sequence
            && let Some(symbol) = self.symbols.pop_front()
        {
            pool::give_back(symbol);
            self.first += 1;
        }
    }

    /// One repair. Panics unless the whole span is still kept.
    pub fn repair(&mut self, span: Span, coefficients: Coefficients) -> Vec<u8> {
        let mut repair = Vec::new();
        self.repairs(span, &[coefficients], |_, sum| repair = sum.to_vec());
        repair
    }

    /// Several repairs of one span, faster than one by one. `emit` gets each with its index.
    pub fn repairs(
        &mut self,
        span: Span,
        all: &[Coefficients],
        mut emit: impl FnMut(usize, &[u8]),
    ) {
        assert!(all.iter().all(|&coefficients| span.suits(coefficients)));
        let kept = |sequence: u64| &self.symbols[(sequence - self.first) as usize];
        let lengths = span.sequences().map(|at| symbol::length(kept(at)));
        let length = lengths.max().unwrap_or(0);
        let stride = length.next_multiple_of(BLOCK_BYTES);
        let kernel = Kernel::fastest();
        for (batch, group) in all.chunks(REPAIRS_AT_ONCE).enumerate() {
            self.sums.clear();
            self.sums.resize(group.len() * stride + BLOCK_BYTES, 0);
            // Stores that straddle cache lines would halve the speed.
            let aligned = self.sums.as_ptr().addr().wrapping_neg() % BLOCK_BYTES;
            let rows = &mut self.sums[aligned..];
            let mut weights: Vec<_> = group.iter().map(|each| each.weights()).collect();
            let factors = &mut [0; REPAIRS_AT_ONCE][..group.len()];
            for sequence in span.sequences() {
                for (factor, weights) in factors.iter_mut().zip(&mut weights) {
                    *factor = weights.next().unwrap_or_default();
                }
                kernel.add_scaled_to_rows(rows, stride, factors, kept(sequence));
            }
            for (row, sum) in rows.chunks(stride).take(group.len()).enumerate() {
                emit(batch * REPAIRS_AT_ONCE + row, &sum[..length]);
            }
        }
    }
}
