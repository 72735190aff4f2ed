# Each grid changes one setting of geo-sweep-1000.yaml. 4,194 kB is a stock kernel's limit on a send buffer.
study: geo-sweep-1000-trials
extends: geo-sweep-1000.yaml
description: Possible causes of the differences in the 2020 GEO sweep with a 1,000 kB queue.
testbed: virtual
keep_captures: none
grid:
  - link: geo16
    queue_kb: 1000
    channels: [0, 20, 100, 200]
    code: [uncoded, titrated-60-6, pep]
    vary: {link.drop_merged_us: [50]}
    repeats: 5
  - {link: geo16, queue_kb: 1000, channels: 200, code: [uncoded, titrated-60-6, pep], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 1000, channels: 200, code: [uncoded, titrated-60-6, pep], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 1000, channels: 200, code: [uncoded, titrated-60-6, pep], repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16, queue_kb: 1000, channels: 20, code: titrated-60-6, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 1000, channels: 20, code: titrated-60-6, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 1000, channels: 20, code: titrated-60-6, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
