# Rarotonga (MEO) was about half used, Funafuti (geo16) under a quarter, and Niue (geo8) about 94%,
# with a standing queue. The loads, the queues, the repairs and Rarotonga's rate are our choice,
# and Funafuti's accelerator is left out.
study: field
description: One coded transfer beside plain TCP, as in Rarotonga, Funafuti and Niue.
protocol: {duration_s: 600, transfer: full}
codes:
  adaptive-transfer:
    tunnel: {originals: 30, repairs: 15, min_repairs: 2, only_flows: [{port: 5201}]}
  fixed-transfer:
    tunnel: {originals: 30, repairs: 15, only_flows: [{port: 5201}]}
grid:
  - link: meo32
    queue_kb: 200
    channels: 15
    code: [uncoded, adaptive-transfer]
    repeats: 10
  - link: geo16
    queue_kb: 120
    channels: 10
    code: [uncoded, adaptive-transfer]
    repeats: 10
  - link: geo8
    queue_kb: 100
    channels: 100
    code: [uncoded, fixed-transfer]
    repeats: 10
