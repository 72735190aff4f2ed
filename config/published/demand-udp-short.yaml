# demand-udp.yaml in minutes. It shows the shape of the results, not their values.
study: demand-udp-short
description: UDP at 12% of the link, beside the channels.
protocol: {duration_s: 90}
keep_captures: none
demand: {udp: {rate_mbps: 1.92}}
grid:
  link: geo16
  queue_kb: 120
  channels: 50
