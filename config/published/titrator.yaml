# The 2020 report found that they made little difference, and does not list the values it tried.
study: titrator
description: The titrator's settings, changed one at a time from the published ones.
protocol: {duration_s: 600}
codes:
  residual-3: {tunnel: {titrator: {residual_kb: 3}}}
  residual-40: {tunnel: {titrator: {residual_kb: 40}}}
  redundancy-50: {tunnel: {titrator: {redundancy_kb: 50}}}
  expiry-100: {tunnel: {titrator: {expiry_ms: 100}}}
  margin-2: {tunnel: {titrator: {margin: 2}}}
grid:
  link: geo16
  queue_kb: 120
  channels: [20, 50, 100, 200]
  code: [titrated-60-6, residual-3, residual-40, redundancy-50, expiry-100, margin-2]
  repeats: 10
