# shaper.yaml in minutes. It shows the shape of the results, not their values.
study: shaper-short
description: The shaper against the strict link, without and with a PEP.
protocol: {duration_s: 90}
keep_captures: none
links:
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
grid:
  - link: [geo16, geo16-shaper]
    queue_kb: 120
    channels: [0, 50, 200]
  - link: geo16-shaper
    queue_kb: 120
    channels: 50
    code: pep
