# Compare it with demand.yaml.
study: demand-europe
description: A gateway in Europe.
protocol: {duration_s: 600}
demand: {terrestrial: europe}
grid:
  link: geo16
  queue_kb: 120
  channels: [20, 50, 100, 200]
  repeats: 10
