# The single-flow study of the 2020 Auckland report. Its figures (uncoded 8.7, coded 12.0 and
# titrated 12.8 Mb/s) come from a shaper, so the grid has one beside the strict link.
study: single-flow
description: One long transfer alone on a 16 Mb/s geostationary link, uncoded and coded.
protocol:
  duration_s: 120
  ramp_s: 0
  transfer: full
demand:
  terrestrial: 80 ms
links:
  # The report does not give its token bucket's size. This one holds 16 ms of the link's rate.
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
grid:
  - link: [geo16, geo16-shaper]
    queue_kb: [120]
    channels: [0]
    code: [uncoded, coded-60-6, titrated-60-6, auto]
    repeats: 10
  - {link: geo16-shaper, queue_kb: 500, channels: 0, code: titrated-60-6, repeats: 5}
  - {link: geo16-shaper, queue_kb: 2000, channels: 0, code: uncoded, repeats: 5}
