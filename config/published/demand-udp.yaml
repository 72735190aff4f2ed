# Compare it with demand.yaml.
study: demand-udp
description: UDP at 12% of the link, beside the channels.
protocol: {duration_s: 600}
demand: {udp: {rate_mbps: 1.92}}
grid:
  link: geo16
  queue_kb: 120
  channels: [20, 50, 100, 200]
  repeats: 10
