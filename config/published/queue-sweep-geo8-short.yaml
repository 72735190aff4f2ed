# queue-sweep-geo8.yaml in minutes. It shows the shape of the results, not their values.
study: queue-sweep-geo8-short
description: A 20 MB download on an 8 Mb/s geostationary shaper.
protocol: {duration_s: 120, transfer: 20 MB}
keep_captures: none
links:
  geo8-shaper: {rate_mbps: 8, delay_ms: 250, shaper: {burst_kb: 16, peak_mbps: 100}}
grid:
  link: geo8-shaper
  queue_kb: 100
  channels: [20, 30]
