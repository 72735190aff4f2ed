use satbed_core::{Arrival, Chain, Departure, Direction, Observer, Packet, Time};
use serde_json::json;

use crate::rig::*;

const PACKETS: u64 = 12_000;
const GENERATION: u64 = 60;

struct Delivered(u64);

impl Observer for Delivered {
    fn departed(&mut self, _: Departure) {
        self.0 += 1;
    }
}

/// The allocations of a chain that has filled its queues and windows.
fn allocations(mut chain: Chain) -> u64 {
    let (model, mut delivered) = (segment(1, 0, MTU), Delivered(0));
    let mut send = |numbers: std::ops::Range<u64>| {
        for number in numbers {
            let arrival = Arrival {
                time: Time::from_nanos(number * MS),
                direction: Direction::Down,
                packet: Packet::copy_of(model.bytes()),
            };
            chain.handle_arrival(arrival, &mut delivered);
        }
    };
    send(0..PACKETS);
    let count = allocation_counter::measure(|| send(PACKETS..2 * PACKETS)).count_total;
    assert!(delivered.0 > 2 * PACKETS - 100);
    count
}

#[test]
fn the_link_allocates_nothing() {
    assert_eq!(allocations(Chain::new(vec![link(&json!({}))])), 0);
}

#[test]
fn a_titrated_tunnel_allocates_for_generations_and_not_for_packets() {
    let code = json!({"scheme": rlnc(GENERATION as usize, 6, json!({}))});
    let chain = Chain::new(vec![
        coder("world", &code),
        titrator(&json!({})),
        link(&json!({})),
        coder("island", &code),
    ]);
    let each = allocations(chain) / (PACKETS / GENERATION);
    assert!(each <= 8, "{each} allocations a generation");
}
