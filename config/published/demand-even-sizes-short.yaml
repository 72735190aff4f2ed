# demand-even-sizes.yaml in minutes. It shows the shape of the results, not their values.
study: demand-even-sizes-short
description: Flows of one size, the mean of the Rarotonga fit.
protocol: {duration_s: 90}
keep_captures: none
demand: {flow_sizes: 53 kB}
grid:
  link: geo16
  queue_kb: 120
  channels: 50
