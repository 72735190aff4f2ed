# The published uncoded flow is slower than ours. This varies what the reports leave unsaid.
study: single-flow-causes
description: One uncoded transfer alone, with other congestion controls and a smaller bucket.
protocol: {duration_s: 120, ramp_s: 0, transfer: full}
demand: {terrestrial: 80 ms}
keep_captures: none
links:
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
  geo16-tight: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 3, peak_mbps: 100}}
grid:
  - link: geo16-shaper
    queue_kb: 120
    channels: 0
    code: [uncoded, reno, bbr]
    repeats: 5
  - link: geo16-tight
    queue_kb: 120
    channels: 0
    repeats: 5
