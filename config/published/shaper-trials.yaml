# Each grid changes one setting of shaper.yaml. The suspected fault is in the strict link's emulator alone.
# 4,194 kB is a stock kernel's limit on a send buffer.
study: shaper-trials
extends: shaper.yaml
description: Possible causes of the differences on the shaper, and between it and the strict link.
testbed: virtual
keep_captures: none
grid:
  - {link: geo16, queue_kb: 120, channels: 50, repeats: 5, vary: {link.drop_merged_us: [50]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {link.shaper.burst_kb: [1000]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: geo16-shaper, queue_kb: 120, channels: 50, code: [uncoded, pep], repeats: 5, vary: {demand.terrestrial: [hawaii]}}
