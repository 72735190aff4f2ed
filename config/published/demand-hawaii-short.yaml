# demand-hawaii.yaml in minutes. It shows the shape of the results, not their values.
study: demand-hawaii-short
description: A gateway in Hawaii.
protocol: {duration_s: 90}
keep_captures: none
demand: {terrestrial: hawaii}
grid:
  link: geo16
  queue_kb: 120
  channels: 50
