study: auto-steady
description: The cures against plain TCP, with calls and with and without QUIC, on geo16.
testbed: virtual
# The design of `auto` was chosen on another seed.
seed: 21
keep_captures: none
protocol: {duration_s: 600}
workloads:
  call: {kind: voice, users: 2}
grid:
  - link: geo16
    queue_kb: 120
    channels: [20, 50, 100]
    code: [uncoded, auto, fq-codel, bbr, pep, pep-coded]
    vary: {demand.quic_pct: [0, 40]}
    repeats: 20
  # Plain TCP with a queue as deep as that of `auto`.
  - link: geo16
    queue_kb: 1320
    channels: [20, 50, 100]
    vary: {demand.quic_pct: [0, 40]}
    repeats: 20
