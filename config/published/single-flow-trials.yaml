# Each grid changes one setting of ../single-flow.yaml. 4,194 kB is a stock kernel's limit on a send buffer.
study: single-flow-trials
extends: ../single-flow.yaml
description: Possible causes of the differences in the 2020 single-flow study.
testbed: virtual
keep_captures: none
grid:
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: &all [uncoded, coded-60-6, titrated-60-6], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {protocol.congestion_control: [reno]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {link.shaper.burst_kb: [3]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 0, code: *all, repeats: 5, vary: {demand.terrestrial: [150 ms]}}
  - {link: geo16-shaper, queue_kb: 500, channels: 0, code: titrated-60-6, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16-shaper, queue_kb: 500, channels: 0, code: titrated-60-6, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: geo16-shaper, queue_kb: 2000, channels: 0, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16-shaper, queue_kb: 2000, channels: 0, repeats: 5, vary: {protocol.hystart: [false]}}
