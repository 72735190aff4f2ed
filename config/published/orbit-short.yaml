# orbit.yaml in minutes. It shows the shape of the results, not their values.
study: orbit-short
description: GEO against MEO at 32 Mb/s, each with its recommended queue.
protocol: {duration_s: 90}
keep_captures: none
links:
  geo32-shaper: {rate_mbps: 32, delay_ms: 250, shaper: {burst_kb: 64, peak_mbps: 100}}
  meo32-shaper: {rate_mbps: 32, delay_ms: 60, shaper: {burst_kb: 64, peak_mbps: 100}}
grid:
  - link: geo32-shaper
    queue_kb: 250
    channels: 80
  - link: meo32-shaper
    queue_kb: 200
    channels: 80
