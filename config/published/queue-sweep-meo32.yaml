# From the 2017 report.
# The reports do not give the shaper's bucket. Ours holds 16 ms of the link's rate.
study: queue-sweep-meo32
description: An 80 MB download on a 32 Mb/s shaper in medium orbit.
protocol: {duration_s: 600, transfer: 80 MB}
links:
  meo32-shaper: {rate_mbps: 32, delay_ms: 60, shaper: {burst_kb: 64, peak_mbps: 100}}
grid:
  link: meo32-shaper
  queue_kb: [100, 200, 300]
  channels: [25, 50, 100]
  repeats: 10
