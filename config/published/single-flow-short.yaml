# ../single-flow.yaml in minutes. It shows the shape of the results, not their values.
study: single-flow-short
description: One long transfer alone on a 16 Mb/s geostationary shaper, uncoded and coded.
protocol: {duration_s: 90, ramp_s: 0, transfer: full}
demand: {terrestrial: 80 ms}
keep_captures: none
links:
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
grid:
  link: geo16-shaper
  queue_kb: 120
  channels: 0
  code: [uncoded, coded-60-6, titrated-60-6]
