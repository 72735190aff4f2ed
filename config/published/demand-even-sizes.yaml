# Compare it with demand.yaml.
study: demand-even-sizes
description: Flows of one size, the mean of the Rarotonga fit.
protocol: {duration_s: 600}
demand: {flow_sizes: 53 kB}
grid:
  link: geo16
  queue_kb: 120
  channels: [20, 50, 100, 200]
  repeats: 10
