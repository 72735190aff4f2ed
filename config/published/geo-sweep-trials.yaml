# Each grid changes one setting of geo-sweep.yaml. 4,194 kB is a stock kernel's limit on a send buffer.
study: geo-sweep-trials
extends: geo-sweep.yaml
description: Possible causes of the differences in the 2020 GEO sweep.
testbed: virtual
keep_captures: none
grid:
  - link: geo16
    queue_kb: 120
    channels: [0, 20, 50, 100, 200, 500]
    code: [uncoded, coded-60-6, titrated-60-6, pep]
    vary: {link.drop_merged_us: [50]}
    repeats: 5
  - {link: geo16, queue_kb: 120, channels: 0, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 120, channels: 0, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16, queue_kb: 120, channels: 0, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo16, queue_kb: 120, channels: 0, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo16, queue_kb: 120, channels: 0, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: geo16, queue_kb: 120, channels: 0, repeats: 5, vary: {protocol.transfer_delay_ms: [150]}}
  - {link: geo16, queue_kb: 120, channels: 50, code: [uncoded, coded-60-6], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 120, channels: 100, code: [uncoded, titrated-60-6, pep], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 120, channels: 200, code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 120, channels: 50, code: [uncoded, coded-60-6], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 120, channels: 100, code: [uncoded, titrated-60-6, pep], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 120, channels: 200, code: [uncoded, titrated-60-6], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 120, channels: 200, code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16, queue_kb: 120, channels: 200, code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo16, queue_kb: 120, channels: 200, code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo16, queue_kb: 120, channels: 200, code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.hystart: [false]}}
  # geo-sweep-1000-trials.yaml has the runs that are compared with these.
  - {link: geo16, queue_kb: 120, channels: 20, code: titrated-60-6, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 120, channels: 20, code: titrated-60-6, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 120, channels: 20, code: titrated-60-6, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
