# From the 2017 report.
# The reports do not give the shaper's bucket. Ours holds 16 ms of the link's rate.
study: orbit
description: GEO against MEO at 32 Mb/s, each with its recommended queue.
protocol: {duration_s: 600}
links:
  geo32-shaper: {rate_mbps: 32, delay_ms: 250, shaper: {burst_kb: 64, peak_mbps: 100}}
  meo32-shaper: {rate_mbps: 32, delay_ms: 60, shaper: {burst_kb: 64, peak_mbps: 100}}
grid:
  - link: geo32-shaper
    queue_kb: 250
    channels: 80
    repeats: 10
  - link: meo32-shaper
    queue_kb: 200
    channels: 80
    repeats: 10
