# field.yaml in minutes. It shows the shape of the results, not their values.
study: field-short
description: One coded transfer beside plain TCP, as in Rarotonga, Funafuti and Niue.
protocol: {duration_s: 90, transfer: full}
keep_captures: none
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
  - link: geo16
    queue_kb: 120
    channels: 10
    code: [uncoded, adaptive-transfer]
  - link: geo8
    queue_kb: 100
    channels: 100
    code: [uncoded, fixed-transfer]
