# titrator.yaml in minutes. It shows the shape of the results, not their values.
study: titrator-short
description: The titrator's settings, changed one at a time from the published ones.
protocol: {duration_s: 90}
keep_captures: none
codes:
  residual-3: {tunnel: {titrator: {residual_kb: 3}}}
  residual-40: {tunnel: {titrator: {residual_kb: 40}}}
  redundancy-50: {tunnel: {titrator: {redundancy_kb: 50}}}
  expiry-100: {tunnel: {titrator: {expiry_ms: 100}}}
  margin-2: {tunnel: {titrator: {margin: 2}}}
grid:
  link: geo16
  queue_kb: 120
  channels: 50
  code: [titrated-60-6, residual-3, residual-40, redundancy-50, expiry-100, margin-2]
