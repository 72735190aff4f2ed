# From the 2017 report.
# The reports do not give the shaper's bucket. Ours holds 16 ms of the link's rate.
study: queue-sweep-geo8
description: A 20 MB download on an 8 Mb/s geostationary shaper.
protocol: {duration_s: 600, transfer: 20 MB}
links:
  geo8-shaper: {rate_mbps: 8, delay_ms: 250, shaper: {burst_kb: 16, peak_mbps: 100}}
grid:
  link: geo8-shaper
  queue_kb: [50, 100, 150]
  channels: [10, 20, 30, 50]
  repeats: 10
