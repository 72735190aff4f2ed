# Compare it with demand.yaml.
study: demand-hawaii
description: A gateway in Hawaii.
protocol: {duration_s: 600}
demand: {terrestrial: hawaii}
grid:
  link: geo16
  queue_kb: 120
  channels: [20, 50, 100, 200]
  repeats: 10
