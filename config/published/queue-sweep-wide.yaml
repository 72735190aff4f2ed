# From the 2017 report. fast-links.yaml has meo160 and meo320.
# The reports do not give the shaper's bucket. Ours holds 16 ms of the link's rate.
study: queue-sweep-wide
description: The wider links at their recommended loads, with queues about the recommended size.
protocol: {duration_s: 600}
links:
  geo32-shaper: {rate_mbps: 32, delay_ms: 250, shaper: {burst_kb: 64, peak_mbps: 100}}
  geo64-shaper: {rate_mbps: 64, delay_ms: 250, shaper: {burst_kb: 128, peak_mbps: 1000}}
  meo64-shaper: {rate_mbps: 64, delay_ms: 60, shaper: {burst_kb: 128, peak_mbps: 1000}}
grid:
  - link: geo32-shaper
    queue_kb: [125, 250, 375]
    channels: 125
    repeats: 10
  - link: geo64-shaper
    queue_kb: [300, 600, 900]
    channels: 250
    repeats: 10
  - link: meo64-shaper
    queue_kb: [200, 400, 600]
    channels: 100
    repeats: 10
