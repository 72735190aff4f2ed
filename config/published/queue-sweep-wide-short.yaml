# queue-sweep-wide.yaml in minutes. It shows the shape of the results, not their values.
study: queue-sweep-wide-short
description: The wider links at their recommended loads, with queues about the recommended size.
protocol: {duration_s: 90}
keep_captures: none
links:
  geo32-shaper: {rate_mbps: 32, delay_ms: 250, shaper: {burst_kb: 64, peak_mbps: 100}}
  geo64-shaper: {rate_mbps: 64, delay_ms: 250, shaper: {burst_kb: 128, peak_mbps: 1000}}
  meo64-shaper: {rate_mbps: 64, delay_ms: 60, shaper: {burst_kb: 128, peak_mbps: 1000}}
grid:
  - link: geo32-shaper
    queue_kb: 250
    channels: 125
  - link: geo64-shaper
    queue_kb: 600
    channels: 250
  - link: meo64-shaper
    queue_kb: 400
    channels: 100
