# queue-sweep-meo32.yaml in minutes. It shows the shape of the results, not their values.
study: queue-sweep-meo32-short
description: An 80 MB download on a 32 Mb/s shaper in medium orbit.
protocol: {duration_s: 120, transfer: 80 MB}
keep_captures: none
links:
  meo32-shaper: {rate_mbps: 32, delay_ms: 60, shaper: {burst_kb: 64, peak_mbps: 100}}
grid:
  link: meo32-shaper
  queue_kb: 200
  channels: 50
