# The 2020 report found its baselines much lower on the strict link. The 2017 PEP ran on the shaper.
# The reports do not give the shaper's bucket. Ours holds 16 ms of the link's rate.
study: shaper
description: The shaper against the strict link, without and with a PEP.
protocol: {duration_s: 600}
links:
  geo16-shaper: {rate_mbps: 16, delay_ms: 250, shaper: {burst_kb: 32, peak_mbps: 100}}
grid:
  link: [geo16, geo16-shaper]
  queue_kb: 120
  channels: [0, 20, 50, 100, 200]
  code: [uncoded, pep]
  repeats: 10
