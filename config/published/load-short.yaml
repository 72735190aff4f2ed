# load.yaml in minutes. It shows the shape of the results, not their values.
study: load-short
description: A 40 MB download under four loads, on a shaper with a 100 kB queue.
protocol: {duration_s: 90, transfer: 40 MB, transfer_delay_ms: 30}
keep_captures: none
links:
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
grid:
  link: geo16-shaper
  queue_kb: 100
  channels: [10, 20, 50, 100]
