# queue-sweep.yaml in minutes. It shows the shape of the results, not their values.
study: queue-sweep-short
description: Queue sizes against loads, on a 16 Mb/s geostationary shaper.
protocol: {duration_s: 90, transfer: 40 MB, transfer_delay_ms: 30}
keep_captures: none
links:
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
grid:
  link: geo16-shaper
  queue_kb: [30, 100, 200, 800]
  channels: [20, 50, 100]
